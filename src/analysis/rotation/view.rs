//! The answer of `rotation` as data. It is printed as text or as JSON.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::carriers::{Carriers, Keys};
use super::limits::{ONLY_THIS_CLUSTER, limits, unchecked};
use super::next_step::next_step;
use super::readers::{Judge, Use, describe, owner, uses};
use super::sources::Sources;
use super::verdict::{Assumptions, State, Verdict};
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::model::{Name, ObjectKey};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rotation {
    pub safe_to_revoke: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// The secret providers, then the Secrets and ConfigMaps.
    pub sources: Vec<Source>,
    /// One for each container. The readers of one owner are together, and the worst owner is first.
    pub readers: Vec<Reader>,
    /// What could not be checked. Any entry makes it unsafe to revoke.
    pub unchecked: Vec<String>,
    /// How far the answer goes.
    pub limits: Vec<String>,
    /// An operator is about to report on the latest write, which may change the answer.
    #[serde(skip)]
    pub awaits_operator: bool,
}

#[derive(Serialize)]
pub struct Source {
    /// The kubeconfig context, if several clusters were checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Name>,
    pub object: ObjectKey,
    /// Absent if all keys carry the value.
    #[serde(skip_serializing_if = "Keys::is_empty")]
    pub keys: Keys,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Serialize)]
pub struct Reader {
    /// The kubeconfig context, if several clusters were checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Name>,
    /// The workload or other controller. For a bare pod, the pod itself.
    pub owner: ObjectKey,
    pub namespace: Name,
    pub pod: Name,
    pub container: Name,
    /// Phrases such as "Secret/db: key password in the environment".
    pub reads: BTreeSet<String>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl Rotation {
    /// `namespace` is the one that the snapshot covers, or `None` for all.
    pub fn of(
        snapshot: &EvaluatedSnapshot,
        carriers: &Carriers,
        namespace: Option<&str>,
        assumptions: Assumptions,
    ) -> Self {
        let verdicts = Sources::of(snapshot, carriers, assumptions.since);
        let readers = readers(snapshot, carriers, &verdicts, assumptions);
        let source = |id| {
            let keys = carriers.objects.get(id).map(|carried| carried.keys.clone()).unwrap_or_default();
            Some(Source { cluster: None, object: id.key(), keys, verdict: verdicts.0.get(id)?.clone() })
        };
        let sources = Vec::from_iter(carriers.providers.keys().chain(carriers.objects.keys()).filter_map(source));
        let unchecked = unchecked(snapshot, carriers, namespace);
        let mut all = sources.iter().map(|it| &it.verdict).chain(readers.iter().map(|it| &it.verdict));
        let mut objects = carriers.objects.keys().filter_map(|id| snapshot.store.get(id));
        Self {
            safe_to_revoke: unchecked.is_empty() && all.all(Verdict::is_current),
            awaits_operator: objects.any(|object| snapshot.will_operator_see(object)),
            since: assumptions.since,
            limits: limits(snapshot, carriers, namespace, assumptions),
            sources,
            readers,
            unchecked,
        }
    }

    /// The answer for several clusters. `unchecked` is about those that gave none.
    pub fn across(answers: Vec<(Name, Self)>, unchecked: Vec<String>) -> Self {
        let is_general = |limit: &&String| answers.iter().all(|(_, answer)| answer.limits.contains(limit));
        let general = Vec::from_iter(answers.iter().take(1).flat_map(|(_, it)| &it.limits).filter(is_general).cloned());
        let clusters = Vec::from_iter(answers.iter().map(|(cluster, _)| cluster.as_str())).join(", ");
        let limits = [format!("Only these clusters were checked: {clusters}.")].into_iter();
        let limits = limits.chain(general.iter().filter(|it| *it != ONLY_THIS_CLUSTER).cloned()).collect();
        let mut all = Self { safe_to_revoke: unchecked.is_empty(), unchecked, limits, ..Self::default() };
        for (cluster, answer) in answers {
            let labelled = |sentence: String| format!("Cluster {cluster}: {sentence}");
            all.safe_to_revoke &= answer.safe_to_revoke;
            all.awaits_operator |= answer.awaits_operator;
            all.since = answer.since;
            all.sources.extend(answer.sources.into_iter().map(|it| Source { cluster: Some(cluster.clone()), ..it }));
            all.readers.extend(answer.readers.into_iter().map(|it| Reader { cluster: Some(cluster.clone()), ..it }));
            all.unchecked.extend(answer.unchecked.into_iter().map(labelled));
            all.limits.extend(answer.limits.into_iter().filter(|it| !general.contains(it)).map(labelled));
        }
        all
    }

    pub fn count(&self, state: State) -> usize {
        self.readers.iter().filter(|reader| reader.verdict.state == state).count()
    }
}

fn readers(
    snapshot: &EvaluatedSnapshot,
    carriers: &Carriers,
    sources: &Sources,
    assumptions: Assumptions,
) -> Vec<Reader> {
    let judge = Judge::new(snapshot, carriers, assumptions);
    let behind: BTreeMap<_, _> =
        sources.0.keys().filter_map(|id| Some((id, sources.first_behind(snapshot, id)?))).collect();
    let verdict = |it: Use| {
        let own = judge.verdict(it);
        // A restart cannot help before the new value has arrived. The CSI driver fetches it anew for each pod.
        match behind.get(&it.source()).filter(|_| it.reference.source.kind.is_config_object()) {
            Some((link, state)) if own.state >= *state => own.then(format!("First get the new value through {link}.")),
            Some((link, state)) => Verdict { state: *state, ..Verdict::current(format!("{link} is {state}.")) }
                .then(format!("First get the new value through {link}.")),
            None => own,
        }
    };
    let mut by_owner: BTreeMap<ObjectKey, Vec<(Use, Verdict)>> = BTreeMap::new();
    for it in uses(&snapshot.store, carriers) {
        by_owner.entry(owner(&snapshot.store, it.pod)).or_default().push((it, verdict(it)));
    }
    let mut groups = Vec::from_iter(by_owner.into_iter().map(|(owner, uses)| of_owner(snapshot, &owner, uses)));
    groups.sort_by_key(|readers| Reverse(readers.iter().map(|reader| reader.verdict.state).max()));
    groups.into_iter().flatten().collect()
}

/// Merges the uses of each container into its worst, and adds the owner's next step.
fn of_owner(snapshot: &EvaluatedSnapshot, owner: &ObjectKey, mut uses: Vec<(Use, Verdict)>) -> Vec<Reader> {
    let needs_restart = |verdict: &Verdict| !verdict.is_current() && verdict.next.is_none();
    let stale = Vec::from_iter(uses.iter().filter(|(_, verdict)| needs_restart(verdict)).map(|(it, _)| *it));
    let restart = (!stale.is_empty()).then(|| next_step(snapshot, &stale));
    // Of two equal verdicts, the one that must be dealt with before any restart is shown.
    uses.sort_by_key(|(it, verdict)| {
        (it.pod.name(), &it.container.name, Reverse((verdict.state, verdict.next.is_some())))
    });
    let containers =
        uses.chunk_by(|(a, _), (b, _)| (a.pod.name(), &a.container.name) == (b.pod.name(), &b.container.name));
    let reader = |uses: &[(Use, Verdict)]| {
        let (first, verdict) = uses.first()?;
        let awaited = uses.iter().find_map(|(_, verdict)| verdict.next.clone());
        Some(Reader {
            cluster: None,
            owner: owner.clone(),
            namespace: first.pod.namespace().into(),
            pod: first.pod.name().into(),
            container: first.container.name.clone(),
            reads: uses.iter().map(|(it, _)| format!("{}: {}", it.reference.source, describe(it.reference))).collect(),
            verdict: Verdict {
                next: awaited.or_else(|| restart.clone().filter(|_| needs_restart(verdict))),
                ..verdict.clone()
            },
        })
    };
    containers.filter_map(reader).collect()
}
