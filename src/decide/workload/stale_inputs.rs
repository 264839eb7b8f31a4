//! Finds the Secrets and ConfigMaps that were written after a workload's containers started, from timestamps alone.

use jiff::{SignedDuration, Timestamp};

use super::resolve::ResolvedWorkload;
use crate::decide::context::Context;
use crate::model::{ConfigObject, Delivery, Pod, Reference, View};

/// Allows for clock skew on the node, and for a Secret that is applied just after its workload.
const MARGIN: SignedDuration = SignedDuration::from_secs(2);
/// Kubernetes and Istio put these in every namespace, and their clients reload them.
const ROOT_CERTIFICATES: [&str; 2] = ["kube-root-ca.crt", "istio-ca-root-cert"];

/// One container's use of a Secret or ConfigMap, and when that was last written.
pub struct DatedInput<'a> {
    pub reference: &'a Reference,
    pub object: View<'a, ConfigObject>,
    pub written: Timestamp,
    /// The pods of the current template in which the container runs since before the write.
    pub older: Vec<View<'a, Pod>>,
    /// The pods in which the container has started after the write.
    pub newer: Vec<View<'a, Pod>>,
}

pub fn dated_inputs<'a>(ctx: &Context<'a>, resolved: &ResolvedWorkload<'a>) -> Vec<DatedInput<'a>> {
    let template = resolved.template();
    let dated = |reference: &'a Reference| {
        let container = template.containers.get(usize::from(reference.container?))?;
        let object = ctx.store.get::<ConfigObject>(&reference.source.within(resolved.workload.namespace()))?;
        let written = object.written(reference.key.as_deref())?;
        let (mut older, mut newer) = (Vec::new(), Vec::new());
        for owned in resolved.live_pods() {
            let Some(status) = owned.pod.containers.iter().find(|status| status.name == container.name) else {
                continue;
            };
            match status.started {
                Some(started) if started + MARGIN <= written && status.running && owned.current => {
                    older.push(owned.pod)
                }
                Some(started) if started > written => newer.push(owned.pod),
                _ => {}
            }
        }
        Some(DatedInput { reference, object, written, older, newer })
    };
    template.references.iter().filter_map(dated).collect()
}

/// The inputs that some pod may have read before they changed.
pub fn stale_inputs<'a>(ctx: &Context<'a>, resolved: &ResolvedWorkload<'a>) -> Vec<DatedInput<'a>> {
    let has_reloader = resolved.template().containers.iter().any(|container| {
        [&container.name, &container.image].iter().any(|name| name.contains("reload") || name.contains("k8s-sidecar"))
    });
    let is_reloaded = |input: &DatedInput| {
        is_refreshed_file(resolved, input) && (has_reloader || ROOT_CERTIFICATES.contains(&input.object.name()))
    };
    let mut inputs = dated_inputs(ctx, resolved);
    inputs.retain(|input| !input.older.is_empty() && !is_reloaded(input));
    inputs
}

/// Whether the kubelet refreshes the input, and nothing says that the process reads it only once. Opting in to restarts
/// says that.
pub fn is_refreshed_file(resolved: &ResolvedWorkload, input: &DatedInput) -> bool {
    input.reference.delivery == Delivery::File && resolved.policy.is_none()
}
