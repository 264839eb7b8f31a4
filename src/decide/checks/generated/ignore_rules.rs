//! `IgnoreRuleIneffective`: an `ignoreDifferences` rule does not have its intended effect.

use crate::api::{Code, Finding, Severity, text};
use crate::decide::argocd::generated::evidence::matches_rule;
use crate::decide::argocd::generated::lookup::history_of;
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::matches_glob;
use crate::model::{Application, ConfigObject, Id, IgnoreRule, Key, Kind, ManagedResource, View};

const RESPECT: &str = "RespectIgnoreDifferences=true";
const NOT_RESPECTED: &str =
    "An ignore rule changes only the comparison. Without RespectIgnoreDifferences=true it does not change the sync.";
const SERVER_METADATA: [&str; 5] = ["resourceVersion", "uid", "generation", "creationTimestamp", "selfLink"];

struct RuleFault {
    /// Completes "The rule …".
    what: String,
    evidence: &'static str,
    fix: String,
    on_secrets: bool,
}

pub fn check(ctx: &Context, app: View<Application>, results: &mut Results) {
    check_system_rules(ctx, app, results);
    if app.ignore_rules.is_empty() {
        return;
    }
    let live = ctx.managed(app);
    let secret_of =
        |entry: &ManagedResource| live.iter().find(|(listed, _)| *listed == entry)?.1.view::<ConfigObject>();
    for (index, rule) in app.ignore_rules.iter().enumerate() {
        let matched: Vec<&ManagedResource> = app.resources.iter().filter(|entry| matches_rule(rule, entry)).collect();
        let faults = [
            matches_nothing(rule, &matched),
            targets_hook(ctx, app, rule, &matched),
            sync_writes_data(ctx, app, rule, &matched, &secret_of),
            targets_server_metadata(ctx, app, rule, &matched),
        ];
        for fault in faults.into_iter().flatten() {
            let severity = if fault.on_secrets { Severity::Warning } else { Severity::Info };
            let message = format!("The rule spec.ignoreDifferences[{index}] of {} {}.", app.id(), fault.what);
            let finding = Finding::about(app.id(), Code::IgnoreRuleIneffective, severity, message);
            results.add(finding.evidence([fault.evidence]).fix(fault.fix));
        }
    }
}

/// Reports a rule in `argocd-cm` only for Secrets that are known to regenerate, because it applies to every app.
fn check_system_rules(ctx: &Context, app: View<Application>, results: &mut Results) {
    let regenerated = |entry: &ManagedResource| {
        let id = entry.id()?;
        history_of(ctx, app, &id)?.regeneration.as_ref().and(ctx.store.get(&id))
    };
    for rule in ctx.system_ignore_rules(app).iter().filter(|rule| !data_keys(rule).is_empty()) {
        let matched: Vec<_> =
            app.resources.iter().filter(|it| matches_rule(rule, it) && regenerated(it).is_some()).collect();
        if let Some(fault) = sync_writes_data(ctx, app, rule, &matched, &regenerated) {
            let message = format!("An ignoreDifferences rule in argocd-cm {}, for {}.", fault.what, app.id());
            let finding = Finding::about(app.id(), Code::IgnoreRuleIneffective, Severity::Warning, message);
            results.add(finding.evidence([fault.evidence]).fix(fault.fix));
        }
    }
}

/// Reports the rules on Secret data of an app whose objects are not known.
pub fn check_unrendered(app: View<Application>, results: &mut Results) {
    let is_on_data =
        |rule: &IgnoreRule| rule.kind == "Secret" && matches_glob(&rule.group, "") && !data_keys(rule).is_empty();
    for (index, rule) in app.ignore_rules.iter().enumerate().filter(|(_, rule)| is_on_data(rule) && !is_respected(&app))
    {
        // One named Secret may be empty in Git, and filled by a controller.
        let severity = if rule.name.is_empty() { Severity::Warning } else { Severity::Info };
        let message = format!(
            "The rule spec.ignoreDifferences[{index}] of {} hides Secret data, but each sync still writes whatever \
             data is rendered.",
            app.id()
        );
        results.add(Finding::about(app.id(), Code::IgnoreRuleIneffective, severity, message).evidence([NOT_RESPECTED]));
    }
}

/// Whether a rule makes each sync leave this key of a Secret as it is in the cluster.
pub fn keeps_value(ctx: &Context, app: View<Application>, secret: &Id, key: &str) -> bool {
    let (Some(entry), Some(secret)) = (app.resource(secret), ctx.store.get::<ConfigObject>(secret)) else {
        return false;
    };
    let mut rules = ctx.ignore_rules(app).filter(|rule| matches_rule(rule, entry) && covers_key(rule, key));
    !entry.hook && rules.any(|rule| applies_to_syncs(&app, rule, secret))
}

fn is_respected(app: &Application) -> bool {
    app.sync_options.iter().any(|option| option == RESPECT)
}

fn applies_to_syncs(app: &Application, rule: &IgnoreRule, secret: View<ConfigObject>) -> bool {
    is_respected(app) && (!secret.from_string_data || rule.paths().any(|path| path == ("stringData", None)))
}

fn covers_key(rule: &IgnoreRule, key: &str) -> bool {
    data_keys(rule).iter().any(|name| name.is_none_or(|name| name == key))
}

/// The Secret keys that the rule covers. A `None` entry means all keys.
fn data_keys(rule: &IgnoreRule) -> Vec<Option<&str>> {
    rule.paths().filter(|(field, _)| matches!(*field, "data" | "stringData")).map(|(_, key)| key).collect()
}

fn names(entries: &[&ManagedResource]) -> String {
    text::list(entries.iter().map(|entry| format!("{}/{}", entry.kind, entry.name)))
}

/// Reports a rule that can never match. A valid rule for an object that this app lacks is not reported, because such
/// rules are common in shared templates.
fn matches_nothing(rule: &IgnoreRule, matched: &[&ManagedResource]) -> Option<RuleFault> {
    let mut built_in = Kind::watched().filter(|kind| !kind.endpoint().custom);
    // A group with a dot is taken to be a custom group, whose kinds may have the same names as built-in kinds.
    let intended_kind = if rule.group.contains('.') {
        None
    } else {
        built_in.find(|kind| kind.name().eq_ignore_ascii_case(&rule.kind))
    };
    let (flaw, fix) = match intended_kind {
        _ if rule.kind.is_empty() => ("it has no kind".to_owned(), "Give it a kind.".to_owned()),
        _ if rule.paths().next().is_none() && rule.managers.is_empty() => {
            ("it names no field".into(), "Give it jsonPointers, jqPathExpressions or managedFieldsManagers.".into())
        }
        Some(kind)
            if matched.is_empty()
                && (rule.kind != kind.name() || !matches_glob(&rule.group, kind.endpoint().group)) =>
        {
            (
                format!("there is no kind {:?} in the group {:?}", rule.kind.as_str(), rule.group.as_str()),
                format!("Write `kind: {kind}` and `group: {:?}`, or remove the rule.", kind.endpoint().group),
            )
        }
        _ => return None,
    };
    Some(RuleFault {
        what: format!("can match nothing: {flaw}"),
        evidence: "Argo CD accepts such a rule without a warning.",
        fix,
        on_secrets: intended_kind == Some(Kind::Secret),
    })
}

fn targets_hook(
    ctx: &Context,
    app: View<Application>,
    rule: &IgnoreRule,
    matched: &[&ManagedResource],
) -> Option<RuleFault> {
    let for_data = !data_keys(rule).is_empty();
    // A rule that also matches ordinary objects is presumably meant for those. Report its hooks only if they are
    // Secrets whose data the rule is meant to preserve.
    let only_hooks = !rule.kind.contains('*') && matched.iter().all(|entry| entry.hook);
    let hooks: Vec<_> =
        matched.iter().copied().filter(|entry| entry.hook && (only_hooks || (for_data && entry.is_secret()))).collect();
    let on_secrets = hooks.iter().any(|entry| entry.is_secret());
    (!hooks.is_empty()).then(|| RuleFault {
        what: format!(
            "has no effect on {}: a hook is never compared, and each full sync writes it as rendered",
            names(&hooks)
        ),
        evidence: "RespectIgnoreDifferences does not apply to hooks either.",
        fix: if on_secrets { take_out_of_render(ctx, app) } else { "Remove the rule.".into() },
        on_secrets,
    })
}

fn sync_writes_data<'a>(
    ctx: &Context,
    app: View<Application>,
    rule: &IgnoreRule,
    matched: &[&ManagedResource],
    secret_of: &dyn Fn(&ManagedResource) -> Option<View<'a, ConfigObject>>,
) -> Option<RuleFault> {
    let (keys, respected) = (data_keys(rule), is_respected(&app));
    let is_written = |entry: &ManagedResource| {
        let Some(secret) = secret_of(entry) else { return !respected && !app.destination.local };
        let generated = history_of(ctx, app, secret.id()).is_some_and(|history| history.regeneration.is_some());
        // Skip keys that a controller added and Git does not have. A sync does not change those keys.
        let is_rendered = |key: &Key| generated || key.applied || !secret.is_edited(&key.name);
        let mut covered = secret.keys.iter().filter(|key| covers_key(rule, &key.name));
        covered.any(is_rendered) && !applies_to_syncs(&app, rule, secret)
    };
    let candidates =
        matched.iter().copied().filter(|entry| entry.is_secret() && !entry.hook && !entry.requires_pruning);
    let written: Vec<_> = candidates.filter(|entry| !keys.is_empty() && is_written(entry)).collect();
    let (effect, evidence) = match respected {
        false => ("each sync still writes", NOT_RESPECTED),
        true => (
            "a sync may still overwrite or drop",
            "The manifest has stringData, and RespectIgnoreDifferences=true copies the live values only into data.",
        ),
    };
    (!written.is_empty()).then(|| RuleFault {
        what: format!("hides data of {} that {effect}", names(&written)),
        evidence,
        fix: take_out_of_render(ctx, app),
        // A Secret in another cluster cannot be read. It may be empty in Git and filled by a controller, so report only
        // Info.
        on_secrets: app.destination.local,
    })
}

fn targets_server_metadata(
    ctx: &Context,
    app: View<Application>,
    rule: &IgnoreRule,
    matched: &[&ManagedResource],
) -> Option<RuleFault> {
    let fields = rule.paths().filter(|(field, _)| *field == "metadata").filter_map(|(_, field)| field);
    let fields: Vec<_> = fields.filter(|field| SERVER_METADATA.contains(field)).collect();
    let repair = Command::new(&ctx.settings.clusters, Cluster::of(&app), "syncproof repair");
    let namespace = matched.first().map_or(&app.destination.namespace, |entry| &entry.namespace);
    let is_one_namespace = !namespace.is_empty() && matched.iter().all(|entry| entry.namespace == namespace);
    let repair = if is_one_namespace { repair.namespace(namespace) } else { repair.text("-A") };
    (!fields.is_empty()).then(|| RuleFault {
        what: format!(
            "hides {}, which the API server sets, and cannot fix a sync that fails on such a field",
            text::list(fields)
        ),
        evidence: "Such fields differ when the last-applied annotation, or Git, holds an exported object.",
        fix: format!("Remove the rule and any such field in Git. `{repair}` cleans the annotations."),
        on_secrets: rule.kind == "Secret",
    })
}

fn take_out_of_render(ctx: &Context, app: View<Application>) -> String {
    format!(
        "Take the Secret out of the render, then remove the rule. `{}` prepares that.",
        Command::syncproof(ctx.settings, "pin", app)
    )
}
