//! `SourceMissing`: what a workload requires, or a source promises, is absent.

use compact_str::format_compact;

use super::Verdict;
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::{Consumer, Missing, Promise, Scene, classes_behind, is_scheduled_run, mounted_versions};
use crate::model::{Delivery, Kind, Lookup, Name, Relation, Source, View, Workload};

/// More would only repeat the news, and each has a timer in the report.
const MAX_SOURCES: usize = 20;

pub fn check_workload(scene: &Scene, consumer: &Consumer, verdict: &mut Verdict) {
    let workload = consumer.workload;
    if !needs_its_sources(workload) {
        return;
    }
    let mut absent = consumer.missing(scene);
    absent.extend(absent_vault_objects(scene, consumer));
    absent.sort_by(|a, b| a.source.cmp(&b.source));
    absent.dedup_by(|a, b| a.source == b.source);
    for missing in absent.iter().filter(|missing| !awaits_first_mount(scene, consumer, missing)).take(MAX_SOURCES) {
        let grace = scene.settings.judging.missing_grace;
        if !verdict.lasted(format_compact!("missing {}", missing.source), grace, workload.meta.created) {
            continue;
        }
        let blocked = consumer.live_pods().filter(|member| !member.pod.ready).count();
        let (severity, effect) = match blocked {
            0 => (Severity::Warning, "a new pod could not start".to_owned()),
            blocked => (Severity::Critical, format!("{} not ready", text::count(blocked, "pod"))),
        };
        let writers = scene.model.related(Relation::Writes, &missing.source.within(workload.namespace()));
        let message = format!("{} requires {missing}, which does not exist: {effect}.", workload.id());
        let evidence = writers.map(|writer| format!("{} should write it.", writer.meta.id));
        verdict.add(Finding::about(workload.id(), Code::SourceMissing, severity, message).evidence(evidence));
    }
}

fn needs_its_sources(workload: View<Workload>) -> bool {
    let idle = workload.replicas == 0
        || workload.progress.finished.is_some()
        || (workload.kind().is_batch() && workload.paused);
    !(idle || is_scheduled_run(workload.meta) || workload.meta.deleting)
}

/// The injected AzureKeyVaultSecrets and the mounted SecretProviderClasses that do not exist.
fn absent_vault_objects(scene: &Scene, consumer: &Consumer) -> Vec<Missing> {
    let namespace = consumer.workload.namespace();
    let references = consumer.template().references.iter();
    let used =
        references.filter(|to| !to.source.kind.is_source() && to.delivery != Delivery::Setup).map(|to| &to.source);
    used.filter(|source| matches!(scene.model.lookup::<Source>(&source.within(namespace)), Lookup::Absent))
        .map(|source| Missing { source: source.clone(), keys: Vec::new() })
        .collect()
}

/// Run it after the checks that can name the cause.
pub fn check_promise(scene: &Scene, promise: &Promise, verdict: &mut Verdict) {
    let causes = [Code::VaultSyncStale, Code::SecretContested];
    if !promise.due || verdict.findings.iter().any(|finding| finding.alerts() && causes.contains(&finding.code)) {
        return;
    }
    let keys: Vec<Name> = match scene.model.lookup::<Source>(&promise.target) {
        Lookup::Absent => Vec::new(),
        Lookup::Found(target) if promise.keys.iter().any(|key| target.key(key).is_none()) => {
            promise.keys.iter().filter(|key| target.key(key).is_none()).cloned().collect()
        }
        _ => return,
    };
    let (source, missing) = (&promise.source.meta, Missing { source: promise.target.local(), keys });
    if !verdict.lasted(
        format_compact!("missing {}", missing.source),
        scene.settings.judging.missing_grace,
        source.created,
    ) {
        return;
    }
    // A workload that cannot start without it raises the alert.
    let is_required =
        scene.model.readers(&promise.target).into_iter().filter(|it| needs_its_sources(*it)).any(|reader| {
            let mut references =
                reader.template.references.iter().filter(|to| to.source == missing.source && !to.optional);
            references
                .any(|to| missing.keys.is_empty() || to.key.as_ref().is_some_and(|key| missing.keys.contains(key)))
        });
    let severity = if is_required { Severity::Info } else { Severity::Warning };
    let (evidence, fix) = match (source.id.kind, missing.keys.is_empty()) {
        (Kind::AzureKeyVaultSecret, _) => (
            "akv2k8s raises no Event when a write to the cluster fails.",
            "Read the log of the akv2k8s controller. The usual causes are a changed Secret type, a foreign Secret of \
             that name, and a quota.",
        ),
        (Kind::ExternalSecret, _) => (
            "It reads Ready, which it also does when it skips a remote key or has no Secret to merge into.",
            "Check that each remote key exists. With creationPolicy Merge, something else must create the Secret.",
        ),
        (_, true) => (
            "A running pod mounts the class.",
            "Set `syncSecret.enabled: true` in the values of the driver's chart, and check that each objectName in \
             secretObjects is the name of a mounted file.",
        ),
        (_, false) => (
            "Before v1.6, the driver changes an existing Secret only when it rotates.",
            "Check that the objectName is the name of a mounted file, and turn rotation on or give the Secret a new \
             name. Do not restart its users: only their old pods work.",
        ),
    };
    let message = format!("{} promises {missing}, which does not exist.", source.id);
    verdict.add(Finding::about(&source.id, Code::SourceMissing, severity, message).evidence([evidence]).fix(fix));
}

/// The CSI driver creates a synced Secret only once a pod has mounted the volume.
fn awaits_first_mount(scene: &Scene, consumer: &Consumer, missing: &Missing) -> bool {
    let classes = classes_behind(scene, &missing.source.within(consumer.workload.namespace()));
    missing.keys.is_empty()
        && !classes.is_empty()
        && classes.iter().all(|class| mounted_versions(scene, consumer, class.name()).is_empty())
}
