//! `SyncLoop`: syncs succeed, and something undoes each of them.

use jiff::SignedDuration;
use serde_json::json;

use crate::api::{Code, Finding, Severity, text};
use crate::decide::argocd::generated::origin::may_be_generated;
use crate::decide::argocd::sync::reconcile_skipped;
use crate::decide::command::{Command, snippet};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{
    Application, ChangedField, FieldPath, ManagedResource, Object, Operation, OtherWriters, Relation, View,
};

/// How long after a sync the app may be Synced while the loop still counts. An autoscaler acts every 15 seconds.
const SYNCED_MOMENT: SignedDuration = SignedDuration::from_secs(60);
const MAX_FIELDS: usize = 4;

struct Loop<'a> {
    app: View<'a, Application>,
    sync: &'a Operation,
    count: u32,
    entry: &'a ManagedResource,
    writers: Option<&'a OtherWriters>,
}

pub fn check<'a>(ctx: &Context<'a>, app: View<'a, Application>, results: &mut Results) {
    if reconcile_skipped(app.meta) || app.meta.deleting {
        return;
    }
    let checks = &ctx.settings.checks;
    let reported = ctx.reports.status(app.meta).into_iter().flat_map(|status| status.own_findings());
    let mut reported = Vec::from_iter(reported.filter(|finding| finding.code == Code::SyncLoop).cloned());
    let Some((sync, count)) = app.facts.repeated_sync(checks.sync_loop_count) else {
        // The next self-heal is running. Argo CD clears the operation's state for a moment when it starts one.
        let is_healing = !app.is_idle() && app.operation.as_ref().is_none_or(|it| !it.running || it.self_heals > 0);
        return results.findings.extend(reported.into_iter().filter(|_| is_healing));
    };
    let Some(finished) = sync.finished else { return };
    let is_compared_since = app.reconciled.is_none_or(|at| at >= finished);
    let has_settled = results.timers.is_due(finished + checks.sync_settle) && is_compared_since;
    let is_recent = !results.timers.is_due(finished + checks.stuck_after);

    let undone = app.facts.undone_resources(checks.sync_loop_count);
    let gone = sync.pruned.iter().filter(|pruned| app.find_resource(pruned.sort_key()).is_none());
    for entry in undone.chain(gone).filter(|entry| has_settled && ctx.may_speak_for(app, entry)) {
        let writers = ctx.store.other_writers.get(&entry.key()).filter(|_| app.destination.local);
        let it = Loop { app, sync, count, entry, writers };
        let was_reported = reported.iter().any(|finding| finding.object == entry.key());
        // The count alone proves nothing, because it never resets: the same count results from edits over months.
        let is_looping = is_recent || (was_reported && entry.out_of_sync) || was_undone_soon(ctx, &it);
        if !is_looping {
            continue;
        }
        let found = match entry.out_of_sync {
            true if entry.requires_pruning => Some(pruned(ctx, &it)),
            true => second_app(ctx, &it).or_else(|| changed(ctx, &it)),
            false => Some(pruned(ctx, &it)).filter(|finding| finding.severity == Severity::Critical),
        };
        if let Some(finding) = found {
            reported.retain(|earlier| earlier.object != finding.object);
            results.add(finding);
        }
    }
    if sync.partial && !results.timers.is_due(finished + SYNCED_MOMENT.max(checks.sync_settle)) {
        results.findings.extend(reported);
    }
}

/// Whether a controller changed the object soon after the last sync. Without self-heal, no later sync shows that.
fn was_undone_soon(ctx: &Context, it: &Loop) -> bool {
    let limit = it.sync.finished.map(|at| at + ctx.settings.checks.stuck_after);
    let is_soon = |field: &&ChangedField| field.writer.as_ref().is_none_or(|by| !by.is_person() && by.at <= limit);
    !it.sync.partial && it.fields().iter().any(is_soon)
}

impl<'a> Loop<'a> {
    /// The fields that changed after the last sync. A change during admission counts only if nobody took a field.
    fn fields(&self) -> Vec<&'a ChangedField> {
        let all = self.writers.into_iter().flat_map(|writers| &writers.fields);
        let (taken, admitted): (Vec<_>, Vec<_>) =
            all.filter(|field| field.may_be_after(self.sync.started)).partition(|field| field.writer.is_some());
        let mut fields = if taken.is_empty() { admitted } else { taken };
        fields.truncate(MAX_FIELDS);
        fields
    }

    fn finding(&self, severity: Severity, message: String) -> Finding {
        // The count stays out of the message, which would otherwise change with each sync.
        let kind = if self.sync.partial { "self-heal" } else { "sync" };
        Finding::new(Code::SyncLoop, severity, self.entry.key(), message)
            .evidence([format!("{} of this revision so far.", text::count(self.count as usize, kind))])
    }
}

fn pruned(ctx: &Context, it: &Loop) -> Finding {
    let (app, object) = (it.app, it.entry.key());
    let id = it.entry.id().filter(|_| app.destination.local);
    let readers = id.iter().flat_map(|id| ctx.store.readers(id)).filter_map(|reader| ResolvedWorkload::of(ctx, reader));
    let readers = Vec::from_iter(readers);
    let is_missed = |reader: &ResolvedWorkload| {
        reader
            .missing(ctx)
            .iter()
            .any(|missing| missing.keys.is_empty() && id.as_ref().is_some_and(|id| missing.source == id.local()))
    };
    let severity = if readers.iter().any(is_missed) { Severity::Critical } else { Severity::Warning };
    let writer = it
        .writers
        .and_then(|writers| writers.creator.as_ref())
        .map_or("its controller".into(), |name| text::without_backticks(name));
    let is_annotated = it.writers.is_some_and(|writers| writers.tracked_by.is_some());
    let (mark, tracking) = match is_annotated {
        true => ("annotation".to_owned(), ""),
        false => (
            format!("label {}", ctx.instance_label_key(app)),
            ", or set `application.resourceTrackingMethod: annotation` in argocd-cm",
        ),
    };
    let message = format!(
        "{object} is pruned again and again: it is not in Git, but {writer} keeps creating it with the tracking {mark} \
         of {}.",
        app.id()
    );
    let protect = Command::on_resource(&ctx.settings.clusters, "annotate", &app, it.entry).map(|annotate| {
        let annotate = annotate.setting("argocd.argoproj.io/sync-options", "Prune=false");
        format!(" Until then, `{}` protects it.", annotate.arg("argocd.argoproj.io/compare-options=IgnoreExtraneous"))
    });
    let users = text::list(readers.iter().map(|reader| reader.workload.id().local()));
    it.finding(severity, message).evidence((!users.is_empty()).then(|| format!("It is used by {users}."))).fix(format!(
        "Stop {writer} from copying that mark{tracking}.{}",
        protect.filter(|_| it.entry.out_of_sync).unwrap_or_default()
    ))
}

fn second_app(ctx: &Context, it: &Loop) -> Option<Finding> {
    let (app, object) = (it.app, it.entry.key());
    let is_rival = |other: &View<Application>| {
        other.id() != app.id()
            && ctx.trusts(other.id())
            && other.destination.cluster == app.destination.cluster
            && other.find_resource(it.entry.sort_key()).is_some_and(|entry| !entry.requires_pruning)
    };
    let listing: Vec<&Object> = match it.entry.id().filter(|_| app.destination.local) {
        Some(id) => ctx.store.related(Relation::Manages, &id).collect(),
        None => ctx.store.all(app.kind()).collect(),
    };
    let known = listing.into_iter().filter_map(Object::view).find(is_rival).filter(|_| ctx.trusts(app.id()));
    let tracked =
        it.writers.and_then(|it| it.tracked_by.as_ref()).filter(|name| name.rsplit('_').next() != Some(app.name()));
    let other = known.map(|other| other.id().to_string()).or(tracked.map(|name| format!("an Application {name}")))?;
    let mut both = [app.id().to_string(), other];
    both.sort();
    let message = format!("{object} is in both {} and {}, and each sync of one undoes the other's.", both[0], both[1]);
    let fix = "Remove it from one of the two apps. First give it `argocd.argoproj.io/sync-options: Prune=false` in both, so \
               that the app that loses it does not delete it.";
    // Each app has its own count. Without it, the findings of both apps are the same.
    Some(Finding::new(Code::SyncLoop, Severity::Warning, object, message).fix(fix))
}

fn changed(ctx: &Context, it: &Loop) -> Option<Finding> {
    let (object, fields) = (it.entry.key(), it.fields());
    let by_hand =
        !fields.is_empty() && fields.iter().all(|field| field.writer.as_ref().is_some_and(|by| by.is_person()));
    // A script with kubectl looks like a person, but it comes back more often.
    if by_hand && it.count < 2 * ctx.settings.checks.sync_loop_count {
        return None;
    }
    let paths = text::list(fields.iter().map(|field| &field.path));
    let Some(writer) = fields.first().map(|field| field.writer.as_ref()) else { return unexplained(ctx, it) };
    let Some(writer) = writer else {
        let message = format!(
            "{object} is never Synced: {paths} differs from what Argo CD applies, most likely because a mutating webhook \
             changes it."
        );
        let fix = format!("Put the value that the cluster stores into Git. Or {}", ignoring(it, &fields));
        return Some(it.finding(Severity::Warning, message).fix(fix));
    };
    let scales = fields.iter().any(|field| field.path.is_replicas());
    let autoscaler = autoscaler(ctx, it)
        .filter(|_| scales && !by_hand)
        .map(|name| format!("HorizontalPodAutoscaler/{}", text::without_backticks(name)));
    let writer = match (autoscaler, &*writer.manager) {
        (Some(autoscaler), _) => autoscaler,
        (None, "kube-controller-manager") if scales => "an autoscaler".into(),
        (None, manager) => text::without_backticks(manager),
    };
    let hedge = if it.writers.is_some_and(|writers| writers.is_manifest_known) { "" } else { " probably" };
    let message = format!("{object} never stays Synced: Git and {writer}{hedge} both set {paths}.");
    let caveat = if scales { ", which scales it to 1 once" } else { "" };
    let fix =
        format!("To leave it to {writer}, remove it from the manifest in Git{caveat}. Or {}", ignoring(it, &fields));
    Some(it.finding(Severity::Warning, message).fix(fix))
}

/// If autoscalers may not be read, the app's own one with the workload's name is taken.
fn autoscaler<'a>(ctx: &Context<'a>, it: &Loop<'a>) -> Option<&'a str> {
    let entry = it.entry;
    let listed = it.app.facts.find_resource((&entry.namespace, &entry.name, "HorizontalPodAutoscaler", "autoscaling"));
    ctx.store.autoscalers.get(&entry.key()).or(listed.map(|listed| &listed.name)).map(|name| name.as_str())
}

/// Completes "Or …" with the exact rule.
fn ignoring(it: &Loop, fields: &[&ChangedField]) -> String {
    let entry = it.entry;
    let mut rule = json!({ "group": entry.group, "kind": entry.kind, "name": entry.name });
    let (mut pointers, mut expressions) = (Vec::new(), Vec::new());
    for field in fields {
        match &field.path {
            FieldPath::Pointer(pointer) => pointers.push(pointer),
            FieldPath::Jq(expression) => expressions.push(expression),
        }
    }
    // With a rule inside a list, RespectIgnoreDifferences keeps the whole live list, and later commits never arrive.
    let respect = if expressions.is_empty() { ", and RespectIgnoreDifferences=true to its sync options" } else { "" };
    for (key, paths) in [("jsonPointers", pointers), ("jqPathExpressions", expressions)] {
        if !paths.is_empty() {
            rule[key] = json!(paths);
        }
    }
    format!("add {} to the ignoreDifferences of {}{respect}.", snippet(&rule), it.app.id())
}

fn unexplained(ctx: &Context, it: &Loop) -> Option<Finding> {
    let (app, object) = (it.app, it.entry.key());
    // A Secret that differs with no other writer is a matter for `SecretRegenerated`.
    let secret = it.entry.id().filter(|_| it.entry.is_secret()).and_then(|id| ctx.store.object(&id));
    if secret.is_some_and(|secret| may_be_generated(ctx, app, &secret.meta)) {
        return None;
    }
    let evidence = match it.writers {
        Some(_) => "No other field manager has taken a field, so a webhook or a default may change it.",
        None => "Its managedFields were not read, so the field and the other writer are not known.",
    };
    let get = Command::on_resource(&ctx.settings.clusters, "get", &app, it.entry);
    let writers = get.map(|get| {
        format!(" `{}` shows who writes it.", get.text("--show-managed-fields -o jsonpath='{.metadata.managedFields}'"))
    });
    let finding =
        it.finding(Severity::Warning, format!("{object} is OutOfSync again after each sync of {}.", app.id()));
    let fix = format!("Argo CD's diff of the app shows the field.{}", writers.unwrap_or_default());
    Some(finding.related([app.id().key()]).evidence([evidence]).fix(fix))
}
