//! Describes what a scan could not check, so that a lack of findings is not mistaken for health.

use std::collections::{BTreeMap, BTreeSet};

use super::snapshot::EvaluatedSnapshot;
use crate::api::{Reason, Status, text};
use crate::model::{CacheStatus, Facts, Id, Kind, Object, Provenance, Store};

/// Returns one sentence for each thing that could not be checked.
pub fn describe(
    snapshot: &EvaluatedSnapshot,
    reports: &[(&Id, &Status)],
    covers: impl Fn(&Id) -> bool,
    from_files: bool,
) -> Vec<String> {
    let (store, manifests) = (&snapshot.store, &snapshot.manifests);
    let mut objects = store.namespaces().flat_map(|it| Kind::watched().flat_map(move |kind| store.objects(kind, it)));
    let mut sentences = match from_files {
        true if !manifests.is_empty() && objects.all(|object| manifests.contains(&object.meta.id)) => Vec::new(),
        true => absent_from_dump(store),
        false => failed_lists(store, |_, _| true),
    };
    if !manifests.is_empty() {
        sentences.push(format!(
            "The files have {} with no status, as in Git. What only a cluster knows was not checked for those, and \
             nothing was rendered. For files from Git, run `syncproof check`.",
            text::count(manifests.len(), "manifest")
        ));
    }

    let on_hub = text::list(snapshot.apps_on_hub.iter().filter(|app| store.object(app).is_none()));
    if !on_hub.is_empty() {
        sentences.push(format!(
            "{on_hub}: On a hub. Name that with --context, and this cluster with --destination-context."
        ));
    }

    let mut subjects: BTreeMap<&str, BTreeSet<&Id>> = BTreeMap::new();
    for (id, status) in reports {
        // Skip these reasons: `sentences` already names the kinds that could not be listed.
        let left_out = [Reason::Forbidden, Reason::Unavailable].map(Reason::name);
        if manifests.contains(id) {
            continue;
        }
        for gap in status.unchecked().filter(|gap| !left_out.contains(&gap.reason.as_str())) {
            let message = match gap.reason.as_str() {
                reason if reason == Reason::RemoteCluster.name() && !from_files => {
                    "The objects are in another cluster; name it with --destination-context."
                }
                reason if reason == Reason::NotWatched.name() && from_files => {
                    "Not all of the objects concerned are in the dump."
                }
                _ => &gap.message,
            };
            subjects.entry(message).or_default().insert(id);
        }
    }
    sentences.extend(subjects.iter().map(|(message, ids)| format!("{}: {message}", text::list(ids))));
    let kinds = Kind::watched().filter(|kind| kind.is_config_object() || kind.is_provider());
    let live = kinds.flat_map(|kind| store.all(kind)).filter(|object| !manifests.contains(&object.meta.id));
    sentences.extend(unknown_sources(store, live.filter(|object| covers(&object.meta.id))));
    sentences
}

/// One sentence for each reason why it is not known whether some of `objects` have the latest values.
pub fn unknown_sources<'a>(store: &Store, objects: impl Iterator<Item = &'a Object>) -> Vec<String> {
    let reason = |object: &Object| match &object.facts {
        Facts::ConfigObject(facts) => match facts.provenance.as_deref()? {
            Provenance::UnknownOwner(kind) => {
                Some(format!("The owner is a {kind}, a kind that syncproof does not know."))
            }
            Provenance::Copy { source, .. } => (!store.is_known(source.kind, &source.namespace))
                .then(|| format!("The source of this copy is in namespace {}, which was not read.", source.namespace)),
        },
        Facts::SecretProvider(provider) if !provider.is_freshness_known() => {
            Some(format!("Freshness is unknown, as the status stays healthy if {} stops.", provider.controller.name))
        }
        _ => None,
    };
    let mut by_reason: BTreeMap<String, Vec<&Id>> = BTreeMap::new();
    for object in objects {
        if let Some(reason) = reason(object) {
            by_reason.entry(reason).or_default().push(&object.meta.id);
        }
    }
    by_reason.iter().map(|(reason, ids)| format!("{}: {reason}", text::list(ids))).collect()
}

/// One sentence for each group of kinds that `is_needed` and that could not be listed.
pub fn failed_lists(store: &Store, is_needed: impl Fn(Kind, &str) -> bool) -> Vec<String> {
    let mut places: BTreeMap<(&str, Kind), Vec<&str>> = BTreeMap::new();
    for (kind, scope, cache_status) in store.cache_status.iter().filter(|(kind, scope, _)| is_needed(*kind, scope)) {
        let cause = match cache_status {
            CacheStatus::Forbidden => "Not allowed to list",
            CacheStatus::Unavailable => "The API server failed to list",
            _ => continue,
        };
        places.entry((cause, kind)).or_default().push(scope);
    }
    let mut kinds: BTreeMap<(&str, Vec<&str>), Vec<&str>> = BTreeMap::new();
    for ((cause, kind), scopes) in places {
        kinds.entry((cause, scopes)).or_default().push(kind.endpoint().plural);
    }
    let sentence = |((cause, scopes), kinds): ((&str, Vec<&str>), Vec<&str>)| {
        let place = if scopes == [""] { String::new() } else { format!(" in {}", text::list(scopes)) };
        format!("{cause} {}{place}.", kinds.join(", "))
    };
    kinds.into_iter().map(sentence).collect()
}

fn absent_from_dump(store: &Store) -> Vec<String> {
    let present: BTreeSet<Kind> = store.cache_status.iter().map(|(kind, ..)| kind).collect();
    let absent: Vec<_> =
        Kind::watched().filter(|kind| !present.contains(kind)).map(|kind| kind.endpoint().plural).collect();
    let mut sentences = Vec::new();
    if !absent.is_empty() {
        sentences.push(format!("The dump has no {}.", absent.join(", ")));
    }
    let config_objects =
        |namespace| [Kind::Secret, Kind::ConfigMap].into_iter().flat_map(move |kind| store.objects(kind, namespace));
    let mut config_objects = store.namespaces().flat_map(config_objects).peekable();
    if config_objects.peek().is_some() && config_objects.all(|object| object.meta.writers.is_empty()) {
        sentences.push(
            "The dump does not show who wrote each key, or when. kubectl includes that only with \
             --show-managed-fields."
                .into(),
        );
    }
    sentences
}
