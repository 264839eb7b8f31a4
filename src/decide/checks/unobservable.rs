//! `RotationUnobservable`: a rotation in the vault would leave no trace in the cluster, so it cannot be detected.

use std::collections::BTreeSet;

use crate::api::{Code, Finding, Severity, text};
use crate::decide::context::Context;
use crate::decide::key_vault::rotation_proxy;
use crate::decide::mounts::live_mounts;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Delivery, Id, Kind, Object, SecretProvider, Workload};

/// Reports on an AzureKeyVaultSecret or SecretProviderClass that a workload uses.
pub fn check_provider(ctx: &Context, provider: &Id, results: &mut Results) {
    let readers = ctx.store.readers(provider);
    if !readers.is_empty() {
        let users = format!("Used by {}.", text::list(readers.iter().map(|reader| reader.id().local())));
        results.findings.extend(finding(ctx, provider, provider).map(|finding| finding.evidence([users])));
    }
}

/// Reports on an opted-in workload, because a rotation will not restart it as expected.
pub fn check_workload(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    if resolved.policy.is_none() {
        return;
    }
    let used = resolved.template().references.iter().filter(|reference| reference.delivery != Delivery::Setup);
    for provider in used
        .filter(|reference| !reference.source.kind.is_config_object())
        .map(|reference| &reference.source)
        .collect::<BTreeSet<_>>()
    {
        results.findings.extend(finding(ctx, &provider.within(resolved.workload.namespace()), resolved.workload.id()));
    }
}

fn finding(ctx: &Context, provider: &Id, subject: &Id) -> Option<Finding> {
    let about = |message: String| Finding::about(subject, Code::RotationUnobservable, Severity::Info, message);
    match provider.kind {
        Kind::AzureKeyVaultSecret => {
            // Skip a provider that is pinned to one version of the vault object. A version never changes.
            let vault_object = ctx.store.get::<SecretProvider>(provider)?.facts.vault_object.as_ref()?;
            if !vault_object.version.is_empty() {
                return None;
            }
            let message = format!(
                "A rotation of {provider} cannot be detected: the env injector reads the vault only when a container \
                 starts, and leaves no trace."
            );
            let fix = "Give it an output (`spec.output.secret` with a name and a dataKey), whose hash then shows each \
                 rotation. If the value must stay out of the cluster, restart the workloads that use it after a \
                 rotation.";
            rotation_proxy(ctx, provider).is_none().then(|| about(message).fix(fix))
        }
        Kind::SecretProviderClass => {
            ctx.store.object(provider)?;
            let drivers = ctx.store.all(Kind::DaemonSet).filter_map(Object::view::<Workload>);
            // Skip a driver with no pods. The driver's chart has a second DaemonSet for Windows, which usually has
            // none.
            let driver = drivers.filter(|it| it.driver_rotates == Some(false)).find(|it| it.replicas > 0)?;
            let message = format!(
                "A rotation of {provider} does not reach running pods: the CSI driver has rotation off. Before driver \
                 v1.6, not even a restart refreshes a Secret that it has synced."
            );
            let versions: BTreeSet<_> = live_mounts(ctx, provider).iter().filter_map(|mount| mount.versions).collect();
            let stale =
                "Its pods have mounted different versions, so the older pods and any synced Secret are probably stale.";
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
