//! What the cluster shows about an app, as far as it bears on the plan of `pin`.

use std::collections::{BTreeMap, BTreeSet};

use super::app_chart::AppChart;
use super::secrets_to_pin::SecretsToPin;
use crate::api::{Code, Finding, Status, text};
use crate::decide::argocd::interlock::loses_volume;
use crate::decide::argocd::render_stable::value_once_synced;
use crate::decide::checks::generated::ignore_rules::keeps_value;
use crate::decide::context::Context;
use crate::decide::providers::providers_of;
use crate::helm::preflight::issues::{IssueKind, RenderIssue};
use crate::model::{Application, Id, Kind, LocalId, Name, ObjectKey, Tool, View};

const REGENERATES: [Code; 2] = [Code::SecretRegenerated, Code::HookSecretRecreated];
const WAS_REPLACED: [Code; 2] = [Code::CredentialNewerThanVolume, Code::CertificateAuthorityReplaced];

pub struct ClusterFacts {
    /// A sentence for each thing in the cluster that makes a sync unsafe, or that contradicts the plan.
    pub obstacles: Vec<String>,
    /// The Secrets whose values a sync has replaced already, each with the finding that says so.
    pub replaced: BTreeMap<ObjectKey, Code>,
    /// The old Secrets that workloads outside the app read, each with those workloads.
    pub shared: BTreeMap<ObjectKey, Vec<LocalId>>,
    /// The live Secrets and claims that stay in use after the chart stops rendering them.
    pub handed_over: BTreeMap<ObjectKey, HandedOver>,
    /// The issues that the cure leaves, and that an ignore rule makes harmless.
    pub ignored: BTreeSet<RenderIssue>,
    /// The Secrets that a secret provider of the app writes.
    pub provided: BTreeSet<ObjectKey>,
    /// The value for `syncproof.dev/render-stable`.
    pub render_stable: String,
}

pub struct HandedOver {
    /// A secret provider writes it already.
    pub has_owner: bool,
    /// It has the annotations that keep Argo CD from pruning it.
    pub is_protected: bool,
    /// The label by which Argo CD may track it.
    pub instance_label: Option<Name>,
}

impl ClusterFacts {
    pub fn read(ctx: &Context, app: View<Application>, chart: Option<&AppChart>, wanted: &SecretsToPin) -> Self {
        let id = |object: &ObjectKey| {
            let kind = if object.is_claim() { Kind::PersistentVolumeClaim } else { Kind::Secret };
            Id::new(kind, &object.namespace, &object.name)
        };
        let outside_readers = |secret: &ObjectKey| {
            let readers = ctx.store.readers(&id(secret));
            let others = readers.iter().filter(|it| app.resource(it.id()).is_none() && it.meta.owners.is_empty());
            let others: Vec<_> = others.map(|reader| reader.id().local()).collect();
            (!others.is_empty()).then(|| (secret.clone(), others))
        };
        let (mut obstacles, mut handed_over, mut ignored) =
            (unsafe_state(ctx, app, chart), BTreeMap::new(), BTreeSet::new());
        obstacles.extend(unexplained(ctx, app, chart, wanted));
        if let Some(AppChart { analysis, cure, .. }) = chart {
            let issued = cure.issued(analysis);
            let stays = |name: &&ObjectKey| name.is_claim() || cure.kept_names.contains(name) || issued.contains(name);
            for name in cure.dropped(analysis).filter(stays) {
                let Some(meta) = ctx.store.object(&id(name)).map(|object| &object.meta) else {
                    let missing =
                        format!("{} does not exist, and with the values below nothing creates it.", name.local());
                    obstacles.extend(name.is_claim().then_some(missing));
                    continue;
                };
                let instance_label = ctx.instance_label(meta).map(|(key, _)| key.into());
                let is_protected = ["Prune=false", "Delete=false"].iter().all(|option| meta.has_sync_option(option))
                    && meta.annotations.list("argocd.argoproj.io/compare-options").any(|it| it == "IgnoreExtraneous");
                let has_owner = !meta.owners.is_empty();
                handed_over.insert(name.clone(), HandedOver { has_owner, is_protected, instance_label });
            }
            let is_ignored = |issue: &&RenderIssue| {
                issue.generated_key().is_some_and(|key| keeps_value(ctx, app, &id(&issue.object), key))
            };
            ignored.extend(cure.remaining.iter().filter(is_ignored).cloned());
        }
        let is_provided = |secret: &&ObjectKey| {
            providers_of(ctx, &id(secret)).any(|it| app.resource(it.id()).is_some_and(|entry| !entry.requires_pruning))
        };
        Self {
            provided: wanted.secrets.keys().filter(is_provided).cloned().collect(),
            obstacles,
            replaced: findings(ctx, app, &WAS_REPLACED).map(|it| (it.object.clone(), it.code)).collect(),
            shared: wanted.candidates().filter_map(|(secret, _)| outside_readers(secret)).collect(),
            handed_over,
            ignored,
            render_stable: value_once_synced(ctx, app),
        }
    }
}

/// The warnings about the app's Secrets that have one of these codes.
fn findings<'a>(ctx: &Context<'a>, app: View<Application>, codes: &[Code]) -> impl Iterator<Item = &'a Finding> {
    let all = ctx.reports.status(app.meta).into_iter().flat_map(|status: &Status| status.findings.iter());
    all.filter(|finding| codes.contains(&finding.code) && finding.alerts() && finding.object.is_secret())
}

fn unsafe_state(ctx: &Context, app: View<Application>, chart: Option<&AppChart>) -> Vec<String> {
    let namespace = &app.destination.namespace;
    let is_unread = |kind: &Kind| !ctx.store.is_known(*kind, namespace);
    let unread = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::PersistentVolumeClaim];
    let unread = text::list(unread.into_iter().filter(is_unread).map(|kind| kind.endpoint().plural));
    let mut obstacles = Vec::new();
    if !unread.is_empty() {
        obstacles.push(format!(
            "The {unread} in {namespace} could not be listed, so it is not known what a sync would break."
        ));
    }
    // A sync does not lose a claim that the chosen values stop from being a hook.
    let is_cured = |claim: ObjectKey| {
        let issue = RenderIssue { object: claim, kind: IssueKind::Hook };
        chart.is_some_and(|chart| chart.analysis.issues.contains(&issue) && chart.cure.stops(&issue))
    };
    let mut managed = ctx.managed(app);
    managed.retain(|(entry, _)| !is_cured(entry.key()));
    if let Some(interlock) = loses_volume(ctx, &managed) {
        obstacles.push(format!("As things are, {}. {}", interlock.why, interlock.fix));
    }
    obstacles
}

/// Guards against any difference between this render and Argo CD's: the plan must account for what the cluster shows.
fn unexplained(
    ctx: &Context,
    app: View<Application>,
    chart: Option<&AppChart>,
    wanted: &SecretsToPin,
) -> Option<String> {
    let issues = || chart.into_iter().flat_map(|chart| &chart.analysis.issues);
    let is_planned = |secret: &ObjectKey| {
        wanted.candidates().any(|(old, _)| old == secret) || issues().any(|issue| issue.object == *secret)
    };
    let found = findings(ctx, app, &REGENERATES).chain(findings(ctx, app, &WAS_REPLACED));
    let mut shown: BTreeMap<ObjectKey, String> = BTreeMap::new();
    for finding in found.filter(|finding| !is_planned(&finding.object)) {
        shown
            .entry(finding.object.clone())
            .or_insert_with(|| format!("{} on {}", finding.code, finding.object.local()));
    }
    if let Some(chart) = chart.filter(|_| !issues().any(|it| it.kind == IssueKind::Renamed && it.object.is_secret())) {
        let is_only_source = app.sources.iter().filter(|source| source.tool != Tool::None).count() <= 1;
        let listed = app.resources.iter().filter(|it| it.is_secret() && !it.hook && !it.requires_pruning);
        for secret in listed.filter(|entry| is_only_source || entry.out_of_sync).map(|entry| entry.key()) {
            if !chart.analysis.baseline.contains_key(&secret) && !is_planned(&secret) {
                shown.entry(secret.clone()).or_insert_with(|| format!("that Argo CD renders {}", secret.local()));
            }
        }
    }
    let advice = match chart {
        Some(_) => {
            "If you have committed the fix already, finish its steps. Otherwise check that --chart and the values \
             are those that Argo CD uses."
        }
        None => "Pass --chart, or name each Secret with --secret.",
    };
    (!shown.is_empty()).then(|| {
        format!("The cluster shows {}, which this plan does not account for. {advice}", text::list(shown.values()))
    })
}
