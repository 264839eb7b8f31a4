//! `RotationUnobservable`: neither healthy nor broken.

use std::collections::BTreeSet;

use crate::api::{Code, Finding, Severity, text};
use crate::decide::context::Context;
use crate::decide::key_vault::rotation_proxy;
use crate::decide::providers::live_mounts;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Delivery, Id, Kind, Object, SecretProvider, Workload};

/// On an AzureKeyVaultSecret or a SecretProviderClass that something uses.
pub fn check_provider(ctx: &Context, source: &Id, results: &mut Results) {
    let readers = ctx.store.readers(source);
    if !readers.is_empty() {
        let users = format!("Used by {}.", text::list(readers.iter().map(|reader| reader.id().local())));
        results.findings.extend(finding(ctx, source, source).map(|finding| finding.evidence([users])));
    }
}

/// On a workload that has opted in, and so expects a restart that will not come.
pub fn check_workload(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let used =
        resolved.template().references.iter().filter(|to| resolved.policy.is_some() && to.delivery != Delivery::Setup);
    for source in used.filter(|to| !to.source.kind.is_config_object()).map(|to| &to.source).collect::<BTreeSet<_>>() {
        results.findings.extend(finding(ctx, &source.within(resolved.workload.namespace()), resolved.workload.id()));
    }
}

fn finding(ctx: &Context, source: &Id, subject: &Id) -> Option<Finding> {
    let about = |message: String| Finding::about(subject, Code::RotationUnobservable, Severity::Info, message);
    match source.kind {
        Kind::AzureKeyVaultSecret => {
            // One version of an object never changes.
            ctx.store
                .get::<SecretProvider>(source)?
                .vault_object
                .as_ref()
                .filter(|object| object.version.is_empty())?;
            let message = format!(
                "A rotation of {source} cannot be seen: the env injector reads the vault only when a container starts, \
                 and leaves no trace."
            );
            let fix = "Give it an output (`spec.output.secret` with a name and a dataKey), whose hash then shows each \
                       rotation. If the value must stay out of the cluster, restart its users after a rotation.";
            rotation_proxy(ctx, source).is_none().then(|| about(message).fix(fix))
        }
        Kind::SecretProviderClass => {
            ctx.store.object(source)?;
            let drivers = ctx.store.all(Kind::DaemonSet).filter_map(Object::view::<Workload>);
            // The driver's chart has a second DaemonSet for Windows, which mostly runs nowhere.
            let driver = drivers.filter(|it| it.driver_rotates == Some(false)).find(|it| it.replicas > 0)?;
            let message = format!(
                "A rotation of {source} does not reach running pods: the CSI driver has rotation off. Before driver \
                 v1.6, not even a restart refreshes a Secret that it has synced."
            );
            let versions: BTreeSet<_> = live_mounts(ctx, source).iter().filter_map(|mount| mount.versions).collect();
            let stale =
                "Its pods have mounted different versions, so the older ones and any synced Secret are probably stale.";
            let fix = "Set `enableSecretRotation: true` in the values of the driver's chart. On AKS, pass \
                       `--enable-secret-rotation` to `az aks addon update`.";
            let finding = about(message)
                .evidence([format!("{} runs without --enable-secret-rotation.", driver.id())])
                .evidence((versions.len() > 1).then_some(stale));
            Some(finding.fix(fix))
        }
        _ => None,
    }
}
