//! Finds the Secrets and ConfigMaps that changed, or may have, after a workload's containers started.

use jiff::Timestamp;

use super::resolve::ResolvedWorkload;
use super::values::{is_well_before, read_times, value_history};
use crate::api::annotations::RELOADS_FILES;
use crate::decide::context::Context;
use crate::decide::mounts::first_fetched;
use crate::model::{ConfigObject, Delivery, Kind, Pod, Reference, ValueRead, View};

/// Kubernetes and Istio put these in every namespace, and their clients reload them.
const ROOT_CERTIFICATES: [&str; 2] = ["kube-root-ca.crt", "istio-ca-root-cert"];

/// One container's use of a Secret or ConfigMap, and when that was last written.
pub struct DatedInput<'a> {
    pub reference: &'a Reference,
    pub object: View<'a, ConfigObject>,
    pub written: Timestamp,
    /// The operator saw the value change after one of `older` had read it.
    pub was_seen: bool,
    /// The pods of the current template in which the container runs since before the write.
    pub older: Vec<View<'a, Pod>>,
    /// The pods in which the container has started after the write.
    pub newer: Vec<View<'a, Pod>>,
}

pub fn dated_inputs<'a>(ctx: &Context<'a>, resolved: &ResolvedWorkload<'a>) -> Vec<DatedInput<'a>> {
    let (template, is_uniform) = (resolved.template(), resolved.workload.kind() != Kind::PodOwner);
    let dated = |reference: &'a Reference| {
        let container = template.containers.get(usize::from(reference.container?))?;
        let object = ctx.store.get::<ConfigObject>(&reference.source.within(resolved.workload.namespace()))?;
        let (history, key) = (value_history(ctx, object), reference.key.as_deref());
        let written = history.changed(object, key)?;
        let fetched = first_fetched(ctx, object.id());
        let (mut older, mut newer, mut was_seen) = (Vec::new(), Vec::new(), false);
        for owned in resolved.live_pods().filter(|owned| is_uniform || reads(owned.pod, reference)) {
            let Some(status) = owned.pod.containers.iter().find(|status| status.name == container.name) else {
                continue;
            };
            match status.started {
                Some(started) if is_well_before(started, written) && status.running && owned.current => {
                    let read = history.read(object, key, &read_times(owned.pod, started, reference.delivery));
                    let is_suspect =
                        read == ValueRead::MaybeOld && fetched.is_none_or(|at| is_well_before(started, at));
                    older.extend((is_suspect || read == ValueRead::Old).then_some(owned.pod));
                    was_seen |= read == ValueRead::Old;
                }
                Some(started) if started > written => newer.push(owned.pod),
                _ => {}
            }
        }
        Some(DatedInput { reference, object, written, was_seen, older, newer })
    };
    template.references.iter().filter_map(dated).collect()
}

/// Whether a pod has this reference of its workload. The pods of another operator can each have their own.
fn reads(pod: View<Pod>, reference: &Reference) -> bool {
    pod.references().iter().any(|it| (&it.source, &it.key) == (&reference.source, &reference.key))
}

/// Whether the user vouches that the workload's processes read their mounted files again.
pub fn reloads_files(resolved: &ResolvedWorkload) -> bool {
    [&resolved.workload.meta.annotations, &resolved.template().annotations].iter().any(|it| it.is_true(RELOADS_FILES))
}

/// The inputs that some pod may have read before they changed.
pub fn stale_inputs<'a>(ctx: &Context<'a>, resolved: &ResolvedWorkload<'a>) -> Vec<DatedInput<'a>> {
    let has_reloader = resolved.template().containers.iter().any(|container| {
        [&container.name, &container.image].iter().any(|name| name.contains("reload") || name.contains("k8s-sidecar"))
    });
    let is_reloaded = |input: &DatedInput| {
        is_refreshed_file(resolved, input)
            && (has_reloader || reloads_files(resolved) || ROOT_CERTIFICATES.contains(&input.object.name()))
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
