//! Groups findings by their cause.
//!
//! A finding is the effect of another if the catalogue allows that, and the two have an object in common. Findings that
//! are no effect have the same cause if their code and their first related object are the same.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::api::{Code, Finding, Severity, Status, text};
use crate::model::ObjectKey;

#[derive(Clone, Serialize)]
pub struct Problem<'a> {
    /// The severity of the worst finding among the cause and its effects.
    pub severity: Severity,
    pub cause: Group<'a>,
    /// In the order of the chain from Git to the pod.
    pub effects: Vec<Group<'a>>,
}

/// Findings of one code, worst first. Never empty.
#[derive(Clone, Serialize)]
pub struct Group<'a> {
    pub code: Code,
    /// Such as "LastAppliedPoisoned: 40 objects in 40 apps".
    pub title: String,
    #[serde(rename = "findings")]
    pub occurrences: Vec<Occurrence<'a>>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Occurrence<'a> {
    #[serde(flatten)]
    pub finding: &'a Finding,
    /// The app that manages the subject. Empty if there is none.
    #[serde(rename = "application", skip_serializing_if = "str::is_empty")]
    pub app: &'a str,
}

/// Groups the reports' findings into problems, sorted worst first and then by position in the chain from Git to pod.
pub fn group<'a>(statuses: impl IntoIterator<Item = &'a Status>) -> Vec<Problem<'a>> {
    let occurrences =
        |status: &'a Status| status.own_findings().map(|finding| Occurrence { finding, app: &status.application });
    // Objects of one name in two clusters have nothing to do with each other.
    let mut by_cluster: BTreeMap<&str, Vec<Occurrence>> = BTreeMap::new();
    for occurrence in statuses.into_iter().flat_map(occurrences) {
        by_cluster.entry(&occurrence.finding.cluster).or_default().push(occurrence);
    }
    let mut problems = Vec::from_iter(by_cluster.into_values().flat_map(group_within_cluster));
    problems.sort_by_key(|problem| (Reverse(problem.severity), problem.cause.code));
    problems
}

fn group_within_cluster(mut all: Vec<Occurrence>) -> Vec<Problem> {
    all.sort_by(|a, b| a.finding.rank().cmp(&b.finding.rank()));
    // Several reports can have the same finding, such as one about a ClusterSecretStore. It belongs to no one app.
    all.dedup_by(|copy, kept| {
        let is_copy = copy.finding.rank() == kept.finding.rank();
        kept.app = if is_copy && copy.app != kept.app { "" } else { kept.app };
        is_copy
    });

    let causes = direct_causes(&all);
    let mut by_cause: BTreeMap<(Code, &ObjectKey), [Vec<Occurrence>; 2]> = BTreeMap::new();
    for (index, occurrence) in all.iter().enumerate() {
        // The limit ends a cycle, which two copies of each other can form.
        let chain = std::iter::successors(Some(index), |effect| causes[*effect]).take(MAX_DEPTH + 1);
        let root = chain.enumerate().last().filter(|(depth, _)| *depth < MAX_DEPTH).map_or(index, |(_, root)| root);
        let cause = all[root].finding;
        let [roots, effects] =
            by_cause.entry((cause.code, cause.related.first().unwrap_or(&cause.object))).or_default();
        if root == index { roots } else { effects }.push(*occurrence);
    }
    by_cause.into_values().filter_map(|[causes, effects]| Problem::new(causes, effects)).collect()
}

const MAX_DEPTH: usize = 12;

/// For each finding, the index of the finding that explains it.
fn direct_causes<'a>(all: &[Occurrence<'a>]) -> Vec<Option<usize>> {
    let (mut about, mut involving) = (HashMap::new(), HashMap::new());
    for (index, &Occurrence { finding, .. }) in all.iter().enumerate() {
        about.entry((finding.code, &finding.object)).or_insert(index);
        if finding.may_have_effects() {
            for object in finding.related.iter().chain([&finding.object]) {
                involving.entry((finding.code, object)).or_insert(index);
            }
        }
    }
    let cause_of = |effect: &'a Finding| {
        // An ignore rule that is only info is not about Secrets.
        if effect.code == Code::IgnoreRuleIneffective && !effect.alerts() {
            return None;
        }
        effect.code.entry().caused_by.iter().find_map(|code| match *code == effect.code {
            // Within one code, the effect must name its cause. An ExternalSecret names its store, for example.
            true => effect.related.iter().find_map(|object| about.get(&(*code, object))),
            false => [&effect.object].into_iter().chain(&effect.related).find_map(|it| involving.get(&(*code, it))),
        })
    };
    all.iter().map(|occurrence| cause_of(occurrence.finding).copied()).collect()
}

impl<'a> Problem<'a> {
    /// `None` if there is no cause. The findings must be sorted worst first.
    pub fn new(causes: Vec<Occurrence<'a>>, mut effects: Vec<Occurrence<'a>>) -> Option<Self> {
        let worst = [causes.first()?].into_iter().chain(&effects);
        let severity = worst.map(|occurrence| occurrence.finding.severity).max()?;
        effects.sort_by_key(|effect| effect.finding.code);
        let effects = effects.chunk_by(|a, b| a.finding.code == b.finding.code).map(|it| Group::new(it.to_vec()));
        Some(Self { severity, cause: Group::new(causes), effects: effects.collect() })
    }

    /// The findings of the cause, and then those of the effects.
    pub fn occurrences(&self) -> impl Iterator<Item = &Occurrence<'a>> {
        [&self.cause].into_iter().chain(&self.effects).flat_map(|group| &group.occurrences)
    }

    /// The part of the problem that `is_wanted` selects. A cause is kept in any case, if one of its effects is.
    pub fn limited_to(&self, is_wanted: impl Fn(&Finding) -> bool) -> Option<Self> {
        let select = |groups: &[Group<'a>]| -> Vec<Occurrence<'a>> {
            groups.iter().flat_map(|group| &group.occurrences).filter(|it| is_wanted(it.finding)).copied().collect()
        };
        match (select(std::slice::from_ref(&self.cause)), select(&self.effects)) {
            (causes, effects) if causes.is_empty() && !effects.is_empty() => {
                Self::new(self.cause.occurrences.clone(), effects)
            }
            (causes, effects) => Self::new(causes, effects),
        }
    }
}

impl<'a> Group<'a> {
    /// `occurrences` must not be empty.
    pub fn new(occurrences: Vec<Occurrence<'a>>) -> Self {
        let code = occurrences[0].finding.code;
        let clusters: BTreeSet<&str> = occurrences.iter().map(|it| it.finding.cluster.as_str()).collect();
        let place = match Vec::from_iter(clusters)[..] {
            [""] => String::new(),
            [only] => format!(", in cluster {only}"),
            ref several => format!(", in clusters {}", text::list(several)),
        };
        Self { code, title: format!("{code}: {}{place}", extent(&occurrences)), occurrences }
    }

    /// The fix, if all findings in the group have the same fix.
    pub fn common_fix(&self) -> Option<&'a str> {
        let first = self.occurrences.first()?.finding;
        self.occurrences.iter().all(|occurrence| occurrence.finding.fix == first.fix).then_some(&first.fix)
    }

    pub fn objects(&self) -> BTreeSet<&'a ObjectKey> {
        self.occurrences.iter().map(|occurrence| &occurrence.finding.object).collect()
    }
}

/// Such as "40 objects in 40 apps".
fn extent(occurrences: &[Occurrence]) -> String {
    let objects: BTreeSet<_> = occurrences.iter().map(|occurrence| &occurrence.finding.object).collect();
    let apps: BTreeSet<&str> =
        occurrences.iter().map(|occurrence| occurrence.app).filter(|app| !app.is_empty()).collect();
    let are_apps = objects.iter().all(|object| object.kind == "Application");
    let what = match objects.first() {
        Some(only) if objects.len() == 1 => only.to_string(),
        _ => text::count(objects.len(), if are_apps { "app" } else { "object" }),
    };
    let all_managed = occurrences.iter().all(|occurrence| !occurrence.app.is_empty());
    match apps.first() {
        Some(only) if apps.len() == 1 && all_managed && !are_apps => format!("{what} in app {only}"),
        Some(_) if !are_apps => {
            let some = if all_managed { "" } else { ", some" };
            format!("{what}{some} in {}", text::count(apps.len(), "app"))
        }
        _ => what,
    }
}
