//! Evaluates the apps of a repository for `check`, and compares the result with that of an earlier commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::chain::overview::{ChainSummary, overview};
use super::snapshot::{EvaluatedSnapshot, evaluation_order};
use crate::api::{Code, Finding, Location, Reason, Status, Unchecked, text};
use crate::config::{CheckSettings, Settings};
use crate::decide::context::Context;
use crate::decide::evaluate::evaluate_manifest;
use crate::model::{Id, Meta, Object, ObjectKey, Store};
use crate::render::repository::app::RepositoryApp;
use crate::render::repository::{Gap, Repository};

pub struct Report<'a> {
    pub app: &'a RepositoryApp,
    pub subject: &'a Meta,
    pub status: Status,
}

pub struct CheckResult<'a> {
    pub reports: Vec<Report<'a>>,
    /// The apps that were looked at.
    pub apps: Vec<&'a RepositoryApp>,
    pub gaps: Vec<Gap>,
}

impl<'a> CheckResult<'a> {
    /// With `base`, only the apps that have changed and the findings that are new count.
    pub fn of(repository: &'a Repository, base: Option<&Repository>, settings: &Settings, now: Timestamp) -> Self {
        let mut reports = evaluate(&repository.apps, settings, now);
        let mut apps: Vec<&RepositoryApp> = repository.apps.iter().collect();
        if let Some(base) = base {
            let earlier = evaluate(&base.apps, settings, now);
            let known: BTreeMap<_, _> = earlier
                .iter()
                .flat_map(|report| report.status.findings.iter().map(|it| (identity(report.app, it), it.severity)))
                .collect();
            apps.retain(|app| earlier_version(app, base).is_none_or(|earlier| has_changed(app, earlier)));
            for Report { app, status, .. } in &mut reports {
                let is_new = |it: &&Finding| known.get(&identity(app, it)).is_none_or(|before| it.severity > *before);
                *status = with_findings(status, status.findings.iter().filter(is_new).cloned().collect(), now);
            }
            let is_changed = |report: &Report| apps.iter().any(|app| std::ptr::eq(*app, report.app));
            reports.retain(|report| !report.status.findings.is_empty() || (is_changed(report) && is_listed(report)));
        }
        let gaps = repository.gaps.iter().cloned().chain(gaps_of(&apps, &reports)).collect();
        Self { reports, apps, gaps }
    }

    /// The chain of each app, as far as its manifests show it.
    pub fn chains(&self, settings: &Arc<Settings>, now: Timestamp) -> Vec<ChainSummary> {
        let chains = |app: &&RepositoryApp| {
            let mut store = Store::default();
            for object in objects(app) {
                store.put(object.clone());
            }
            let own = self.reports.iter().filter(|report| std::ptr::eq(report.app, *app));
            let namespaces = vec![app.application.meta.id.namespace.to_string()];
            let checks = CheckSettings { argocd_namespaces: namespaces, ..settings.checks.clone() };
            let snapshot = EvaluatedSnapshot {
                store,
                settings: Settings { checks, ..(**settings).clone() }.into(),
                now,
                coverage: None,
                reports: own.map(|report| (report.subject.id.clone(), report.status.clone())).collect(),
                manifests: objects(app).map(|object| object.meta.id.clone()).collect(),
                stored: BTreeMap::new(),
                gaps: Vec::new(),
                unconfirmed: BTreeSet::new(),
                apps_on_hub: BTreeSet::new(),
            };
            overview(&snapshot, |_| true)
        };
        self.apps.iter().flat_map(chains).collect()
    }

    /// Gives each finding the place that `locate` finds for its object.
    pub fn locate(&mut self, locate: impl Fn(&RepositoryApp, &ObjectKey) -> Option<Location>) {
        for Report { app, status, .. } in &mut self.reports {
            status
                .findings
                .iter_mut()
                .for_each(|finding| finding.location = locate(app, &finding.object).map(Box::new));
        }
    }
}

/// Notes the hooks of each app that a change alters, if it alters nothing else.
pub fn mark_changed_hooks(repository: &mut Repository, base: &Repository) {
    for app in repository.apps.iter_mut().filter(|app| app.error.is_none() && !app.always_differs) {
        let Some(earlier) = earlier_version(app, base).filter(|earlier| earlier.error.is_none()) else { continue };
        if earlier.resources == app.resources && !(app.origin.is_pinned && earlier.spec == app.spec) {
            let changed = app.hooks.iter().filter(|(_, digest)| !earlier.hooks.values().any(|it| it == *digest));
            app.facts.changed_hooks = changed.map(|(hook, _)| hook.clone()).collect();
        }
    }
}

/// Of several apps with one name, as in a repository for several Argo CDs, the one in the same file.
fn earlier_version<'a>(app: &RepositoryApp, base: &'a Repository) -> Option<&'a RepositoryApp> {
    let file = |app: &RepositoryApp| app.origin.file.clone().map(|(file, _)| file);
    let namesakes =
        base.apps.iter().filter(|it| it.application.meta.id == app.application.meta.id && it.cluster == app.cluster);
    namesakes.max_by_key(|other| (other.spec == app.spec, file(other) == file(app)))
}

/// An app that cannot be rendered may have changed.
fn has_changed(app: &RepositoryApp, earlier: &RepositoryApp) -> bool {
    let hooks = |app: &RepositoryApp| app.hooks.values().copied().collect::<BTreeSet<_>>();
    let state = |app: &RepositoryApp| {
        (app.spec, app.resources, hooks(app), app.facts.regenerated.clone(), app.facts.exports.clone())
    };
    app.error.is_some() || earlier.error.is_some() || state(app) != state(earlier)
}

/// What makes a finding the same as an earlier one. An old skew is not new after each release.
fn identity(app: &RepositoryApp, finding: &Finding) -> impl Ord + use<> {
    let message = (finding.code != Code::ImageSkew).then(|| finding.message.clone());
    (app.application.meta.id.clone(), app.cluster.clone(), finding.code, finding.object.clone(), message)
}

fn with_findings(status: &Status, findings: Vec<Finding>, now: Timestamp) -> Status {
    let unknown = status.unchecked().filter_map(|condition| {
        let reason = [Reason::NotRendered, Reason::Unreadable, Reason::CheckFailed]
            .into_iter()
            .find(|it| condition.reason == it.name())?;
        Some(Unchecked { condition: condition.type_, reason, message: condition.message.to_string() })
    });
    Status { application: status.application.clone(), ..Status::compose(None, findings, &Vec::from_iter(unknown), now) }
}

fn is_listed(report: &Report) -> bool {
    report.subject.id == report.app.application.meta.id || report.status.unchecked().next().is_some()
}

fn objects(app: &RepositoryApp) -> impl Iterator<Item = &Object> {
    app.objects.iter().chain([&app.application])
}

/// The apps of one cluster are evaluated together, as one may write what another reads. An app that has an object in
/// common with another is evaluated alone: the two are most likely for different clusters that have the same name.
fn evaluate<'a>(apps: &'a [RepositoryApp], settings: &Settings, now: Timestamp) -> Vec<Report<'a>> {
    let mut copies: BTreeMap<(&str, &Id), usize> = BTreeMap::new();
    for (app, object) in apps.iter().flat_map(|app| objects(app).map(move |object| (app, object))) {
        *copies.entry((&app.cluster, &object.meta.id)).or_default() += 1;
    }
    let mut groups: BTreeMap<(&str, Option<usize>), Vec<&RepositoryApp>> = BTreeMap::new();
    for (index, app) in apps.iter().enumerate() {
        let is_alone = objects(app).any(|object| copies[&(app.cluster.as_str(), &object.meta.id)] > 1);
        groups.entry((&app.cluster, is_alone.then_some(index))).or_default().push(app);
    }
    let mut settings = Settings { without_cluster: true, ..settings.clone() };
    let namespaces: BTreeSet<&str> = apps.iter().map(|app| app.application.meta.id.namespace.as_str()).collect();
    settings.checks.argocd_namespaces = namespaces.into_iter().map(Into::into).collect();
    groups.values().flat_map(|apps| evaluate_together(apps, &settings, now)).collect()
}

fn evaluate_together<'a>(apps: &[&'a RepositoryApp], settings: &Settings, now: Timestamp) -> Vec<Report<'a>> {
    let (mut store, mut owners) = (Store::default(), BTreeMap::new());
    for (app, object) in apps.iter().flat_map(|app| objects(app).map(move |object| (*app, object))) {
        store.put(object.clone());
        owners.insert(&object.meta.id, (app, &object.meta));
    }
    store.misplaced_annotations.extend(apps.iter().flat_map(|app| app.facts.misplaced_annotations.clone()));
    let mut statuses = BTreeMap::new();
    for subject in evaluation_order(&store) {
        let ctx = Context { store: &store, reports: &statuses, settings, now };
        let evaluation = evaluate_manifest(&ctx, subject, Some(&owners[&subject.meta.id].0.facts));
        if evaluation.needs_report || !evaluation.status.findings.is_empty() {
            statuses.insert(subject.meta.id.clone(), evaluation.status);
        }
    }
    statuses.into_iter().map(|(id, status)| Report { app: owners[&id].0, subject: owners[&id].1, status }).collect()
}

fn name_of(app: &RepositoryApp) -> String {
    if app.origin.is_implied {
        format!("The app in {:?}", app.cluster.as_str())
    } else {
        format!("Application {}", app.application.meta.id.name)
    }
}

fn gaps_of(apps: &[&RepositoryApp], reports: &[Report]) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for app in apps {
        let name = name_of(app);
        gaps.extend(app.error.iter().map(|error| Gap {
            text: format!("{name} was not rendered: {}.", error.to_string().trim_end_matches('.')),
            is_failure: app.origin.is_failure(error),
        }));
        if !app.duplicates.is_empty() {
            let text =
                format!("{name} has {} more than once. Only the last copy was checked.", text::list(&app.duplicates));
            gaps.push(Gap { text, is_failure: false });
        }
    }
    for Report { app, status, .. } in reports {
        let unknown = status.unchecked().filter(|condition| condition.reason != Reason::NotRendered.name());
        let messages: BTreeSet<&str> = unknown.map(|condition| &*condition.message).collect();
        let gap = |message| Gap { text: format!("{}: {message}", name_of(app)), is_failure: !app.origin.is_guess };
        gaps.extend(messages.into_iter().map(gap));
    }
    gaps
}
