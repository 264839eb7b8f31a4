//! Says what `rotation` failed to check, and how far its answer goes even if it checked all that it can.

use super::carriers::Carriers;
use super::verdict::Assumptions;
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::analysis::unchecked::failed_lists;
use crate::api::text;
use crate::model::{ConfigObject, Facts, Kind, Provenance};

pub const ONLY_THIS_CLUSTER: &str = "Only the pods of this cluster were checked.";

/// Whether an object of this kind can carry the value, read it, or own a pod that does.
fn is_on_chain(kind: Kind) -> bool {
    kind.is_config_object()
        || kind.is_provider()
        || kind.is_workload()
        || matches!(kind, Kind::Pod | Kind::ReplicaSet | Kind::SecretProviderClassPodStatus)
}

/// One sentence for each thing that keeps the answer from being "safe". `namespace` is `None` for all namespaces.
pub fn unchecked(snapshot: &EvaluatedSnapshot, carriers: &Carriers, namespace: Option<&str>) -> Vec<String> {
    let store = &snapshot.store;
    let is_read = |other: &str| namespace.is_none_or(|namespace| namespace == other);
    let mut sentences = failed_lists(store, |kind, scope| is_on_chain(kind) && is_read(scope));
    let kinds = Kind::watched().filter(|kind| *kind == Kind::Pod || kind.is_provider());
    let malformed = kinds.flat_map(|kind| store.all(kind)).filter(|it| matches!(it.facts, Facts::Unreadable(_)));
    let malformed = text::list(malformed.map(|it| &it.meta.id).filter(|id| is_read(&id.namespace)));
    sentences.extend((!malformed.is_empty()).then(|| format!("{malformed}: malformed, and may use the value.")));
    if namespace.is_some() && carriers.may_be_copied(store) {
        sentences.push("Reflector may keep copies in other namespaces, which could not be listed.".into());
    }
    let unresolved = text::list(carriers.unresolved.iter().filter(|id| !carriers.providers.contains_key(id)));
    if !unresolved.is_empty() {
        sentences
            .push(format!("{unresolved}: may read the same vault entry, through a store that could not be listed."));
    }
    sentences
}

pub fn limits(
    snapshot: &EvaluatedSnapshot,
    carriers: &Carriers,
    namespace: Option<&str>,
    assumptions: Assumptions,
) -> Vec<String> {
    let objects = || carriers.objects.keys().filter_map(|id| snapshot.store.get::<ConfigObject>(id));
    let about = |subjects: String, sentence: &str| (!subjects.is_empty()).then(|| format!("{subjects}: {sentence}"));
    let has_unknown_owner = |it: &ConfigObject| matches!(it.provenance.as_deref(), Some(Provenance::UnknownOwner(_)));
    let has_vault = !carriers.providers.is_empty() || objects().any(|it| has_unknown_owner(&it));
    let scope = match namespace {
        Some(namespace) => format!("Only the pods in namespace {namespace} were checked. -A checks all namespaces."),
        None => ONLY_THIS_CLUSTER.into(),
    };
    let others = [
        (has_vault && assumptions.since.is_none())
            .then(|| "Without --since, nothing shows that the cluster has the vault's latest value.".into()),
        Some("Programs that fetch the value themselves, from the vault or the Kubernetes API, are not seen.".into()),
        about(
            text::list(carriers.namesakes.iter().filter(|id| !carriers.providers.contains_key(id))),
            "not followed, as the entry of the same name is in a vault or store with another name.",
        ),
        about(
            text::list(objects().filter(|it| it.immutable).map(|it| it.id())),
            "immutable, so a node that has cached an earlier object of that name may give it to new pods.",
        ),
    ];
    [scope].into_iter().chain(others.into_iter().flatten()).collect()
}
