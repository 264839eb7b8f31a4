//! Says whether each secret provider has delivered the new value, and whether each Secret or ConfigMap has it.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::carriers::{Carried, Carriers, Certainty, original_of};
use super::changes::{is_fetched_since, is_unchanged_since, last_change};
use super::verdict::{State, Verdict};
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::{Code, Finding, text};
use crate::decide::command::Command;
use crate::decide::mounts::live_mounts;
use crate::model::{
    ConfigObject, Id, Kind, Lookup, Provenance, ProviderState, Refresh, Relation, SecretProvider, Variant, View,
};

const MAX_DEPTH: usize = 8;
const NAME_VALUE: &str = "Name the rotated key with --key, or start from the vault entry.";

pub struct Sources(pub BTreeMap<Id, Verdict>);

impl Sources {
    pub fn of(snapshot: &EvaluatedSnapshot, carriers: &Carriers, since: Option<Timestamp>) -> Self {
        let providers = carriers
            .providers
            .iter()
            .map(|(id, is_certain)| (id.clone(), found(snapshot, id, |it| provider(snapshot, it, *is_certain, since))));
        let objects = carriers
            .objects
            .iter()
            .map(|(id, carried)| (id.clone(), found(snapshot, id, |it| config_object(snapshot, it, carried, since))));
        Self(providers.chain(objects).collect())
    }

    /// The first link on the way from the vault to `id` that is not known to have the new value.
    pub fn first_behind<'a>(&'a self, snapshot: &EvaluatedSnapshot, id: &Id) -> Option<(&'a Id, State)> {
        let original = |id: &Id| original_of(snapshot.store.get(id)?).cloned();
        let mut links = Vec::from_iter(std::iter::successors(Some(id.clone()), original).take(MAX_DEPTH));
        let writers = links.iter().flat_map(|id| snapshot.store.related(Relation::Writes, id));
        links.extend(Vec::from_iter(writers.map(|writer| writer.meta.id.clone())));
        let mut verdicts = links.iter().rev().filter_map(|id| self.0.get_key_value(id));
        verdicts.find(|(_, verdict)| !verdict.is_current()).map(|(id, verdict)| (id, verdict.state))
    }
}

fn found<'a, T: Variant>(
    snapshot: &'a EvaluatedSnapshot,
    id: &Id,
    judge: impl FnOnce(View<'a, T>) -> Verdict,
) -> Verdict {
    match snapshot.store.lookup(id) {
        Lookup::Found(object) => judge(object),
        Lookup::Absent => {
            Verdict::unknown("It does not exist.").then("Restore it. The running pods may be the only ones that work.")
        }
        Lookup::Unknown => Verdict::unknown("It could not be read."),
    }
}

/// The worst finding about `id` that says that values do not get through it.
fn fault<'a>(snapshot: &'a EvaluatedSnapshot, id: &Id, codes: &[Code]) -> Option<&'a Finding> {
    snapshot.reports.get(id)?.own_findings().find(|finding| codes.contains(&finding.code))
}

fn provider(
    snapshot: &EvaluatedSnapshot,
    provider: View<SecretProvider>,
    is_certain: bool,
    since: Option<Timestamp>,
) -> Verdict {
    let from_finding =
        |codes| fault(snapshot, provider.id(), codes).map(|it| Verdict::unknown(&it.message).then(&it.fix));
    if provider.refresh == Refresh::Polled && provider.outputs.is_empty() {
        return Verdict::current("The env injector reads the vault when a container starts.");
    }
    // After one of these, the output may not hold what the provider wrote.
    if let Some(verdict) = from_finding(&[Code::VaultSecretMismatch, Code::SecretContested, Code::SourceMissing]) {
        return verdict;
    }
    if provider.refresh == Refresh::WhileMounted {
        return class(snapshot, provider, since);
    }
    // The time in the Vault Secrets Operator's status is not that of a sync.
    let has_sync_time = matches!(provider.kind(), Kind::AzureKeyVaultSecret | Kind::ExternalSecret);
    let synced = provider.last_success.filter(|_| has_sync_time);
    let is_spec_synced = provider.synced_generation.is_none_or(|synced| synced >= provider.meta.generation);
    let failure = match &provider.state {
        _ if since.is_some() && synced >= since && provider.state != ProviderState::Retained => None,
        ProviderState::Failing { message, .. } => Some(format!("It is failing: {message}")),
        ProviderState::Refused => Some("Another provider controls its Secret.".into()),
        ProviderState::Retained => Some("The vault returned no data, so it kept the old values.".into()),
        ProviderState::Unreported if has_sync_time => Some("It has never synced.".into()),
        _ => fault(snapshot, provider.id(), &[Code::VaultSyncStale]).map(|finding| finding.message.clone()),
    };
    match (failure, since, synced) {
        (Some(failure), ..) => from_finding(&[Code::VaultSyncStale])
            .unwrap_or_else(|| Verdict::unknown(failure).then(format!("{}.", provider.controller.not_running))),
        _ if !is_spec_synced => Verdict::old("It has not synced its latest spec.").then(refresh(snapshot, provider)),
        (_, Some(since), Some(at)) if at < since => {
            Verdict::old(format!("It last synced at {}, before --since.", text::time(at)))
                .then(refresh(snapshot, provider))
        }
        (_, _, Some(at)) => Verdict::current(format!("It last synced at {}.", text::time(at))),
        (_, Some(_), None) if !is_certain => Verdict::unknown("It does not show when it last synced.").then(NAME_VALUE),
        _ => Verdict::current("It reports no failure, and does not show when it last synced."),
    }
}

fn refresh(snapshot: &EvaluatedSnapshot, provider: View<SecretProvider>) -> String {
    let annotate = |key| Command::kubectl(&snapshot.settings.clusters, "annotate", provider.meta).setting_to_now(key);
    match (provider.refresh, provider.controller.refresh_annotation.map(annotate)) {
        (Refresh::Every(_), Some(command)) => format!("Wait for its next refresh, or run `{command}`."),
        (Refresh::OnChange, Some(command)) => format!("It does not poll. To refresh it, run `{command}`."),
        (Refresh::Unscheduled, _) => "It does not refresh at regular times. Check its refresh policy.".into(),
        _ => format!("Wait for {} to sync it.", provider.controller.name),
    }
}

/// The mounts of a class are judged pod by pod, so this is about the Secrets that it syncs.
fn class(snapshot: &EvaluatedSnapshot, class: View<SecretProvider>, since: Option<Timestamp>) -> Verdict {
    let mounts = live_mounts(&snapshot.ctx(), class.id());
    let has_secret =
        class.outputs.iter().any(|it| snapshot.store.object(&it.target.within(class.namespace())).is_some());
    match (since, fault(snapshot, class.id(), &[Code::RotationUnobservable])) {
        _ if !has_secret => Verdict::current("The CSI driver reads the vault for each pod."),
        (Some(since), _) if mounts.iter().any(|mount| is_fetched_since(*mount, since)) => {
            Verdict::current("The CSI driver has read the vault since --since.")
        }
        (_, Some(finding)) => Verdict::unknown(&finding.message).then(&finding.fix),
        _ if mounts.is_empty() => Verdict::unknown("No pod mounts it, so nothing refreshes its Secret.")
            .then("Mount it in a pod that keeps running."),
        (Some(_), _) => Verdict::old("No mount has a new version since --since.").then(WAIT_FOR_DRIVER),
        (None, _) => Verdict::current("The CSI driver reads the vault for each pod."),
    }
}

const WAIT_FOR_DRIVER: &str = "Wait for the CSI driver's next rotation. That needs `enableSecretRotation: true`.";

fn config_object(
    snapshot: &EvaluatedSnapshot,
    object: View<ConfigObject>,
    carried: &Carried,
    since: Option<Timestamp>,
) -> Verdict {
    if let Some(Provenance::Copy { source, content, .. }) = object.provenance.as_deref() {
        let original = snapshot.store.get::<ConfigObject>(source).and_then(|it| it.facts.reflectable.as_deref());
        let stale = fault(snapshot, object.id(), &[Code::VaultSyncStale]);
        let next = stale.map_or("Wait for Reflector to copy it.", |finding| &finding.fix);
        match original.map(|original| original.content == *content) {
            Some(true) => {}
            Some(false) => return Verdict::old(format!("It differs from its original, {source}.")).then(next),
            None => {
                return Verdict::unknown(format!("Its original, {source}, cannot be read or allows no copy."))
                    .then(next);
            }
        }
    }
    let keys = if carried.named.is_empty() { &carried.keys } else { &carried.named };
    let Some(changed) = last_change(snapshot, object, keys) else {
        let absent = text::list(keys.iter().filter(|key| object.key(key).is_none()));
        return match absent.as_str() {
            _ if object.keys.is_empty() => Verdict::unknown("It has no keys."),
            "" => Verdict::unknown("Its managedFields do not show when it was written."),
            absent => Verdict::unknown(format!("It has no key {absent}.")),
        };
    };
    let is_unchanged = since.is_some_and(|since| changed < since || is_unchanged_since(snapshot, object, keys, since));
    match carried.certainty {
        Certainty::Certain if is_unchanged => {
            Verdict::old("It has not changed since --since.").then(await_change(snapshot, object))
        }
        Certainty::OneOfSeveral if is_unchanged => {
            Verdict::unknown("It has not changed since --since, and may share the rotated value.").then(NAME_VALUE)
        }
        _ => Verdict::current(format!("It was last written at {}.", text::time(changed))),
    }
}

fn await_change(snapshot: &EvaluatedSnapshot, object: View<ConfigObject>) -> String {
    let writers = snapshot.store.related(Relation::Writes, object.id()).map(|writer| &writer.meta.id);
    match text::list(writers.chain(original_of(object))).as_str() {
        "" => "Write the new value to it, or check that --since is earlier than that write.".into(),
        writers => format!(
            "Wait for {writers}. If that is current, check that it is not pinned to a version, and that --since is \
             earlier than the write to the vault."
        ),
    }
}
