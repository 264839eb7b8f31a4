//! `AnnotationInvalid`: an annotation is malformed, or has no effect on the object that has it.

use crate::api::annotations::reloader;
use crate::api::{Code, Finding, Severity, annotations as ours, text};
use crate::config::{Repair, Selection, parse_duration, parse_switch};
use crate::decide::argocd::render_stable::is_version;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::window::Window;
use crate::decide::workload::pattern::Pattern;
use crate::decide::workload::reloader::{RELOADER_KINDS, keys_for};
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Kind, Object, Relation, StringMap, Workload};

type Check = Result<(), String>;

pub fn check(ctx: &Context, subject: &Object, results: &mut Results) {
    let (meta, selection) = (&subject.meta, &ctx.settings.selection);
    let workload = subject.view::<Workload>();
    // Skip objects whose annotations are copied from another object. The annotations are checked on that object.
    let has_copied_annotations = (!meta.owners.is_empty()
        && (meta.id.kind.is_config_object() || meta.id.kind == Kind::Job))
        || ctx.store.related(Relation::Writes, &meta.id).next().is_some()
        || workload.is_some_and(|workload| workload.backup_of.is_some());
    if has_copied_annotations {
        return;
    }
    let empty = StringMap::default();
    let template = workload.map_or(&empty, |workload| &workload.facts.template.annotations);
    let on_object =
        meta.annotations.iter().map(|(key, value)| (key, value, on_object(meta.id.kind, key, value, selection)));
    let on_template = template.iter().map(|(key, value)| (key, value, on_template(key, value, selection)));
    let faults = on_object.chain(on_template).filter_map(|(key, value, check)| {
        let is_too_long = value == StringMap::TOO_LONG && (check.is_err() || is_exclusion_list(key, selection));
        let fault = match selection.keys.intended_by(key) {
            Some(intended) => format!("it is probably a misspelling of {intended}"),
            None if value == StringMap::NOT_TEXT => {
                "its value is not a string, so it cannot be applied. Quote it".into()
            }
            None if is_too_long => too_long(key, selection),
            None => check.err()?,
        };
        Some((key, value, fault))
    });
    for (key, value, fault) in faults.take(10) {
        let message = format!("The annotation {key} on {} is not used: {fault}.", meta.id);
        let evidence = (![StringMap::TOO_LONG, StringMap::NOT_TEXT, ""].contains(&value))
            .then(|| format!("{key}: {:?}", text::clip(value, 200)));
        results.add(Finding::about(&meta.id, Code::AnnotationInvalid, Severity::Warning, message).evidence(evidence));
    }
}

/// Reports a named list whose regular expressions are not run, because the namespace has too many names for them.
pub fn check_cost(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let (Some(policy), id) = (&resolved.policy, resolved.workload.id()) else { return };
    for kind in RELOADER_KINDS {
        if Pattern::are_too_costly(&policy.rule(kind).named, ctx.store, kind, &id.namespace) {
            let key = keys_for(kind, &ctx.settings.selection.keys)[1];
            let message = format!(
                "The regular expressions in the annotation {key} on {id} are not used: running them on every {kind} of \
                 the namespace would take too long."
            );
            let fix = "Begin or end each expression with plain text, or list the objects by name.";
            results.add(Finding::about(id, Code::AnnotationInvalid, Severity::Warning, message).fix(fix));
        }
    }
}

fn is_exclusion_list(key: &str, selection: &Selection) -> bool {
    RELOADER_KINDS.iter().any(|kind| keys_for(*kind, &selection.keys)[2] == key)
}

fn too_long(key: &str, selection: &Selection) -> String {
    let result = if is_exclusion_list(key, selection) { ", so no object of that kind causes a restart" } else { "" };
    format!("it is longer than the limit of {} KiB{result}", StringMap::LONGEST_VALUE / 1024)
}

fn on_object(kind: Kind, key: &str, value: &str, selection: &Selection) -> Check {
    let keys = &selection.keys;
    let restartable = kind.is_workload() || kind == Kind::Pod;
    let only =
        |allowed: bool, place: &str| if allowed { Ok(()) } else { Err(format!("it has an effect only on {place}")) };
    let workloads = || only(restartable, "workloads");
    match key {
        ours::RESTART if kind.is_batch() && value == "true" => {
            Err("only Reloader's annotations make a Job run again, and a scheduled run reads new values anyway".into())
        }
        ours::RESTART => workloads().and(one_of(value, &["true", "false", "report"])),
        ours::RESTART_STRATEGY => {
            only(restartable && !kind.is_batch(), "long-lived workloads").and(one_of(value, &["template", "evict"]))
        }
        ours::RESTART_WINDOW => workloads().and_then(|()| Window::parse(value).map(drop)),
        ours::QUIET_PERIOD => workloads().and(parse_duration(value).map(drop)),
        ours::HOLDS | ours::PAUSE | ours::RELOADS_FILES => workloads().and(one_of(value, &["true", "false"])),
        ours::RENDER_STABLE => only(kind == Kind::Application, "Applications").and_then(|()| {
            let is_valid = matches!(value, "true" | "false") || value.split(',').map(str::trim).all(is_version);
            is_valid
                .then_some(())
                .ok_or("expected true, false, or chart versions or commit IDs with commas between them".into())
        }),
        ours::ALLOW_SYNC => only(kind == Kind::Application, "Applications").and_then(|()| match value {
            "" | "true" | "false" | "*" => Err("expected the revision to let through, such as a commit ID".into()),
            _ => Ok(()),
        }),
        ours::REPAIR => only(kind == Kind::Application, "Applications").and(each::<Repair>(value, "a repair")),
        ours::MUTE => each::<Code>(value, "a finding code"),
        _ if key.starts_with(ours::PREFIX) => Err("syncproof has no such annotation".into()),
        // On another kind, Reloader's annotations are a fault only if no workload has them. `misplaced` checks that.
        _ if !restartable => Ok(()),
        reloader::ROLLOUT_STRATEGY if value == "rollout" => Ok(()),
        reloader::ROLLOUT_STRATEGY => only(
            kind == Kind::Rollout,
            &format!("Argo Rollouts; to restart without changing the spec, set {}: evict", ours::RESTART_STRATEGY),
        )
        .and(one_of(value, &["rollout", "restart"])),
        _ if key == keys.pause_period => {
            only(kind == Kind::Deployment, "Deployments").and(parse_duration(value).map(drop))
        }
        _ if key == keys.ignore || key == keys.search_match => {
            only(value != "true", "Secrets, ConfigMaps and SecretProviderClasses")
        }
        _ => {
            let Some(check) = selector(key, value, selection) else { return Ok(()) };
            check?;
            let opts_in = !value.is_empty() && parse_switch(value) != Ok(false);
            only(
                !opts_in || kind != Kind::Rollout || selection.argo_rollouts,
                "Argo Rollouts when the operator has --is-Argo-Rollouts=true",
            )
        }
    }
}

fn on_template(key: &str, value: &str, selection: &Selection) -> Check {
    if key == ours::RELOADS_FILES {
        return one_of(value, &["true", "false"]);
    }
    let keys = &selection.keys;
    let misplaced = is_exclusion_list(key, selection)
        || key == keys.pause_period
        || key == reloader::ROLLOUT_STRATEGY
        || (key.starts_with(ours::PREFIX) && key != ours::INPUTS);
    if misplaced {
        return Err("it is on the pod template, but is read only from the workload's own metadata".into());
    }
    selector(key, value, selection).unwrap_or(Ok(()))
}

/// Validates a Reloader annotation that selects which objects trigger a restart. Returns `None` for any other key.
fn selector(key: &str, value: &str, selection: &Selection) -> Option<Check> {
    let keys = &selection.keys;
    let is_key_at = |index: usize| RELOADER_KINDS.iter().any(|kind| keys_for(*kind, keys)[index] == key);
    if key == keys.auto || is_key_at(0) {
        Some(if value.is_empty() { Ok(()) } else { parse_switch(value).map(drop) })
    } else if key == keys.search {
        Some(if value.is_empty() { Ok(()) } else { one_of(value, &["true", "false"]) })
    } else {
        is_key_at(1).then(|| {
            Pattern::parse_list(value.split(',').map(str::trim)).try_for_each(|(entry, pattern)| match pattern {
                Err(error) => {
                    Err(format!("the entry {:?} {error}; the other entries still apply", text::clip(entry, 100)))
                }
                Ok(_) if entry.contains('/') => {
                    Err(format!("the entry {entry:?} matches nothing, as no name has a slash"))
                }
                Ok(_) => Ok(()),
            })
        })
    }
}

fn one_of(value: &str, words: &[&str]) -> Check {
    if words.contains(&value) { Ok(()) } else { Err(format!("expected one of {}", words.join(", "))) }
}

fn each<T: std::str::FromStr>(list: &str, what: &str) -> Check {
    let mut words = list.split(',').map(str::trim).filter(|word| !word.is_empty());
    words.try_for_each(|word| word.parse::<T>().map(drop).map_err(|_| format!("{word:?} is not {what}")))
}
