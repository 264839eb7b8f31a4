//! Runs the checks that make sense for a manifest from Git, which has no status and no pods.

use super::generated::{hooks, ignore_rules, regenerated};
use super::{annotations, contested, images, misplaced, missing, restartable, skew, unchecked};
use crate::api::{Code, ConditionType, Finding, Reason, Regeneration, RegenerationEvidence, SecretHistory, Severity};
use crate::config::Repair;
use crate::decide::argocd::generated::lookup::history_key;
use crate::decide::argocd::repair::asks_for;
use crate::decide::command::first_command;
use crate::decide::context::Context;
use crate::decide::providers::expected_outputs;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Application, ConfigObject, Id, Kind, ManifestFacts, Name, Object, ObjectKey, View};

pub fn run<'a>(ctx: &Context<'a>, subject: &'a Object, facts: Option<&ManifestFacts>, results: &mut Results) {
    unchecked::check_shape(subject, results);
    annotations::check(ctx, subject, results);
    misplaced::check(ctx, subject, results);
    if let Some(secret) = subject.view::<ConfigObject>().filter(|object| object.kind() == Kind::Secret) {
        hooks::check_secret(ctx, secret, results);
    }
    if let Some(claim) = subject.view() {
        hooks::check_claim(ctx, claim, results);
    }
    if let Some(provider) = subject.view() {
        contested::check(ctx, &expected_outputs(ctx, provider), results);
    }
    if let Some(resolved) = subject.view().and_then(|workload| ResolvedWorkload::of(ctx, workload)) {
        missing::check_declared_keys(ctx, &resolved, results);
        restartable::check(ctx, &resolved, results);
        images::check(ctx, &resolved, results);
        skew::check(ctx, &resolved, results);
    }
    if subject.meta.id.kind == Kind::Pod {
        restartable::check_bare_pod(ctx, &subject.meta, results);
    }
    if let Some(app) = subject.view::<Application>() {
        let unrendered =
            ManifestFacts { not_rendered: Some("`syncproof check` renders it".into()), ..Default::default() };
        check_app(ctx, app, facts.unwrap_or(&unrendered), results);
    }
    // A command for the live object is no fix for a manifest, which may not even be deployed.
    for finding in results.findings.iter_mut().filter(|it| first_command(&it.fix).is_some()) {
        finding.fix = fix_in_git(finding.code).into();
    }
}

fn fix_in_git(code: Code) -> &'static str {
    match code {
        Code::SecretRegenerated => {
            "Keep the values in a secret manager, and point the chart at that Secret; `syncproof preflight` finds the \
             chart's values for that. If the app is already running, first recover its values with `syncproof pin`."
        }
        Code::HookSecretRecreated => {
            "Remove the hook annotations from the Secret. If the chart generates its values, keep them in a secret \
             manager instead; `syncproof preflight` finds the chart's values for that."
        }
        code => code.entry().fix,
    }
}

fn check_app(ctx: &Context, app: View<Application>, facts: &ManifestFacts, results: &mut Results) {
    ignore_rules::check(ctx, app, results);
    if let Some(why) = &facts.not_rendered {
        ignore_rules::check_unrendered(app, results);
        results.unknown(ConditionType::SyncUnsafe, Reason::NotRendered, format!("It was not rendered: {why}."));
    }
    let history = |(secret, keys): &(Id, Vec<Name>)| {
        let keys: Vec<Name> =
            keys.iter().filter(|key| !ignore_rules::keeps_value(ctx, app, secret, key)).cloned().collect();
        let regeneration =
            Regeneration { evidence: RegenerationEvidence::RendersDiffer, revision: Name::default(), keys };
        let regeneration = Some(regeneration).filter(|it| !it.keys.is_empty());
        (history_key(secret), SecretHistory { regeneration, ..SecretHistory::default() })
    };
    regenerated::check(ctx, app, &facts.regenerated.iter().map(history).collect(), results);
    results.findings.extend(facts.exports.iter().map(export));
    results.findings.extend(facts.changed_hooks.iter().map(|hook| hook_only_change(app, hook)));
}

fn export(object: &ObjectKey) -> Finding {
    let message = format!(
        "The manifest of {object} has metadata.resourceVersion, so it is an export. Once that version is out of date, \
         each apply is refused."
    );
    Finding::new(Code::LastAppliedPoisoned, Severity::Warning, object.clone(), message).fix(
        "Remove resourceVersion, uid, generation, creationTimestamp, managedFields and status from the manifest. If it \
         has been applied to a custom resource, also run `syncproof repair`.",
    )
}

fn hook_only_change(app: View<Application>, hook: &ObjectKey) -> Finding {
    let message = format!(
        "This change alters the hook {hook} and nothing that Argo CD compares, so {} will stay Synced and the hook \
         will not run.",
        app.name()
    );
    let is_repaired = asks_for(app, Repair::RunHooks);
    let severity = if is_repaired { Severity::Info } else { Severity::Warning };
    Finding::new(Code::HookPending, severity, hook.clone(), message)
        .evidence(is_repaired.then_some("The app asks for the repair run-hooks, which the operator makes if allowed."))
        .fix("Start a full sync after the merge, with `syncproof sync`. Or also change an object that is no hook.")
}
