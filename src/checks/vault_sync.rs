//! `VaultSyncStale`: values have stopped arriving from a vault.

use jiff::{SignedDuration, Timestamp};

use super::Verdict;
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::{Cluster, Command, Scene, everywhere};
use crate::model::{
    Creation, ExternalSecret, Id, KeyVaultSecret, Kind, LocalId, Lookup, Meta, Object, Readiness, Refresh, Relation,
    Source, View, Warning,
};

/// Nothing tells one stale object that the others have recovered.
const RECOVERY_POLL: SignedDuration = SignedDuration::from_secs(60);

pub fn check_key_vault(scene: &Scene, source: View<KeyVaultSecret>, verdict: &mut Verdict) {
    // Without an output akv2k8s never looks at it. Its first output starts the wait.
    let since = source.heartbeat.unwrap_or_else(|| last_edit(source.meta));
    let reported = source.heartbeat.is_none() && scene.earlier_finding(source.meta, Code::VaultSyncStale).is_some();
    if source.outputs.is_empty() || !(reported || verdict.reached(overdue_at(scene, since, poll(scene)))) {
        return;
    }
    let (id, object) = (source.id(), &source.object);
    let targets = || source.outputs.iter().map(|output| &output.target);
    let owned = targets().find(|target| {
        let output = scene.model.object(&target.within(source.namespace()));
        output.is_some_and(|output| output.meta.owners.iter().any(|owner| owner.uid == source.meta.uid))
    });
    let warning = latest_warning(scene, id, source.heartbeat).filter(|warning| warning.reason != "ErrResourceExists");
    let look = |command| Command::new(&scene.settings.clusters, Cluster::Destination, command);
    let (message, fix) = match (source.heartbeat, owned.filter(|_| warning.is_none())) {
        (Some(heartbeat), _) if stopped_together(scene, source.meta, heartbeat, verdict) => (
            format!("{id} has not been polled since {}, and all others stopped with it.", text::time(heartbeat)),
            format!(
                "Look at the akv2k8s controller, its identity and its route to Azure, not at this object: `{}`.",
                look("kubectl get pods -A -l app.kubernetes.io/name=akv2k8s")
            ),
        ),
        (Some(heartbeat), _) => (
            format!(
                "{id} has not been polled successfully since {}, so rotations do not arrive.",
                text::time(heartbeat)
            ),
            format!(
                "Check that the object exists in the vault and that akv2k8s may read it. {}",
                read_events(scene, id)
            ),
        ),
        (None, Some(target)) => (
            format!("The status of {id} is not being written, although akv2k8s has created {target}."),
            format!(
                "The CRD must have the status subresource, and the controller the right to update it. `{}` shows the \
                 former.",
                look("kubectl get crd azurekeyvaultsecrets.spv.no -o jsonpath='{.spec.versions[*].subresources}'")
            ),
        ),
        (None, None) => (
            format!("{id} has never synced."),
            format!(
                "Check the names of the vault and the object, and that akv2k8s watches this namespace. {}",
                read_events(scene, id)
            ),
        ),
    };
    let origin = format!("It reads {} from vault {}.", object.name, object.vault);
    verdict.add(stale(scene, id, message, warning, targets()).evidence([origin]).fix(fix));
}

pub fn check_external(scene: &Scene, source: View<ExternalSecret>, verdict: &mut Verdict) {
    let id = source.id();
    let refresh = || {
        let annotate = Command::kubectl(&scene.settings.clusters, "annotate", source.meta);
        format!("Then `{}` asks for a refresh.", annotate.setting("force-sync", "$(date +%s)"))
    };
    let mut is_late = |since, interval| verdict.reached(overdue_at(scene, since, interval));
    let unanswered = source.synced_generation.is_some_and(|synced| synced < source.meta.generation);
    let controller = "Check that the External Secrets controller runs, and that it serves the class of the store.";
    let (message, fix) = match (&source.state, source.refresh, source.refreshed) {
        (Readiness::Failing { since, message }, ..) if is_late(*since, SignedDuration::ZERO) => (
            format!("{id} is failing: {message}."),
            format!("Correct what its controller reports. {} {}", read_events(scene, id), refresh()),
        ),
        (Readiness::Retained, ..) => (
            format!("{id} reads Ready, but its provider gave no data, so any old value is kept."),
            format!("Restore the entries at the provider, or correct their names. {}", refresh()),
        ),
        (Readiness::Unreported, ..) if is_late(source.meta.created, SignedDuration::ZERO) => {
            (format!("{id} has never synced, and no controller has written its status."), controller.to_owned())
        }
        (Readiness::Synced, Refresh::Every(interval), Some(refreshed)) if is_late(refreshed, interval) => {
            let others = match stopped_together(scene, source.meta, refreshed + interval, verdict) {
                true => ", and no other has been refreshed since it came due",
                false => "",
            };
            let (refreshed, interval) = (text::time(refreshed), text::duration(interval));
            let message = format!("{id} is due every {interval}, but was last refreshed at {refreshed}{others}.");
            (message, controller.to_owned())
        }
        (Readiness::Synced, Refresh::OnChange, _)
            if unanswered && is_late(last_edit(source.meta), SignedDuration::ZERO) =>
        {
            (format!("{id} has not been refreshed since its spec changed."), controller.to_owned())
        }
        _ => return,
    };
    let targets = source.target.iter().filter(|_| source.creation != Creation::None);
    verdict.add(stale(scene, id, message, latest_warning(scene, id, source.refreshed), targets).fix(fix));
}

fn stale<'a>(
    scene: &Scene,
    id: &Id,
    message: String,
    warning: Option<View<Warning>>,
    targets: impl Iterator<Item = &'a LocalId>,
) -> Finding {
    let is_absent =
        |target: &&LocalId| matches!(scene.model.lookup::<Source>(&target.within(&id.namespace)), Lookup::Absent);
    Finding::about(id, Code::VaultSyncStale, Severity::Warning, message)
        .evidence(warning.map(|warning| format!("Event {}: {}", warning.reason, warning.message)))
        .evidence(targets.filter(is_absent).map(|target| format!("{target} does not exist.")))
}

fn poll(scene: &Scene) -> SignedDuration {
    scene.settings.judging.vault_poll_period
}

fn overdue_at(scene: &Scene, since: Timestamp, interval: SignedDuration) -> Timestamp {
    since + interval + scene.settings.judging.vault_grace
}

fn last_edit(source: &Meta) -> Timestamp {
    source.writers.iter().filter_map(|writer| writer.at).max().unwrap_or(source.created)
}

/// The newest by creation, since two Events that both repeat would otherwise take turns in the report.
pub fn latest_warning<'a>(scene: &Scene<'a>, about: &Id, since: Option<Timestamp>) -> Option<View<'a, Warning>> {
    let warnings = scene.model.related(Relation::Describes, about).filter_map(Object::view::<Warning>);
    warnings.filter(|warning| Some(warning.at) >= since).max_by_key(|warning| warning.meta.created)
}

/// Whether others of its kind are overdue too, and none has been served much later than `stopped`.
fn stopped_together(scene: &Scene, source: &Meta, stopped: Timestamp, verdict: &mut Verdict) -> bool {
    verdict.reached(scene.now + RECOVERY_POLL);
    let margin = scene.settings.judging.vault_grace / 2;
    let mut any_overdue = false;
    for (served, interval) in
        everywhere(scene, source.id.kind).filter(|it| it.meta.id != source.id).filter_map(|it| schedule(scene, it))
    {
        if served > stopped + margin {
            return false;
        }
        // What had been failing long before is another fault.
        any_overdue |= served + interval < scene.now && served + interval + margin >= stopped;
    }
    any_overdue
}

/// When a source that polls was last served, and how often it should be.
fn schedule(scene: &Scene, source: &Object) -> Option<(Timestamp, SignedDuration)> {
    if source.meta.id.kind == Kind::AzureKeyVaultSecret {
        return Some((source.view::<KeyVaultSecret>().filter(|it| !it.outputs.is_empty())?.heartbeat?, poll(scene)));
    }
    let external = source.view::<ExternalSecret>()?;
    let Refresh::Every(interval) = external.refresh else { return None };
    Some((external.refreshed?, interval))
}

fn read_events(scene: &Scene, id: &Id) -> String {
    let selector = format!("involvedObject.kind={},involvedObject.name={}", id.kind, id.name);
    let events =
        Command::new(&scene.settings.clusters, Cluster::Destination, "kubectl get events").namespace(&id.namespace);
    format!("`{}` has the controller's full words.", events.text("--field-selector").arg(selector))
}
