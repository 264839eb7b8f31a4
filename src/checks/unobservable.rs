//! `RotationUnobservable`: neither healthy nor broken.

use std::collections::BTreeSet;

use super::Verdict;
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::{Consumer, Scene, everywhere, live_mounts, rotation_proxy};
use crate::model::{Delivery, Id, KeyVaultSecret, Kind, Object, Workload};

/// On an AzureKeyVaultSecret or a SecretProviderClass that something uses.
pub fn check_source(scene: &Scene, source: &Id, verdict: &mut Verdict) {
    let readers = scene.model.readers(source);
    if !readers.is_empty() {
        let users = format!("Used by {}.", text::list(readers.iter().map(|reader| reader.id().local())));
        verdict.findings.extend(finding(scene, source, source).map(|finding| finding.evidence([users])));
    }
}

/// On a workload that has opted in, and so expects a restart that will not come.
pub fn check_workload(scene: &Scene, consumer: &Consumer, verdict: &mut Verdict) {
    let used =
        consumer.template().references.iter().filter(|to| consumer.policy.is_some() && to.delivery != Delivery::Setup);
    for source in used.filter(|to| !to.source.kind.is_source()).map(|to| &to.source).collect::<BTreeSet<_>>() {
        verdict.findings.extend(finding(scene, &source.within(consumer.workload.namespace()), consumer.workload.id()));
    }
}

fn finding(scene: &Scene, source: &Id, subject: &Id) -> Option<Finding> {
    let about = |message: String| Finding::about(subject, Code::RotationUnobservable, Severity::Info, message);
    match source.kind {
        Kind::AzureKeyVaultSecret => {
            // One version of an object never changes.
            scene.model.get::<KeyVaultSecret>(source).filter(|it| it.object.version.is_empty())?;
            let message = format!(
                "A rotation of {source} cannot be seen: the env injector reads the vault only when a container starts, \
                 and leaves no trace."
            );
            let fix = "Give it an output (`spec.output.secret` with a name and a dataKey), whose hash then shows each \
                       rotation. If the value must stay out of the cluster, restart its users after a rotation.";
            rotation_proxy(scene, source).is_none().then(|| about(message).fix(fix))
        }
        Kind::SecretProviderClass => {
            scene.model.object(source)?;
            let drivers = everywhere(scene, Kind::DaemonSet).filter_map(Object::view::<Workload>);
            // The driver's chart has a second DaemonSet for Windows, which mostly runs nowhere.
            let driver = drivers.filter(|it| it.driver_rotates == Some(false)).find(|it| it.replicas > 0)?;
            let message = format!(
                "A rotation of {source} does not reach running pods: the CSI driver has rotation off. Before driver \
                 v1.6, not even a restart refreshes a Secret that it has synced."
            );
            let versions: BTreeSet<_> = live_mounts(scene, source).iter().filter_map(|mount| mount.versions).collect();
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
