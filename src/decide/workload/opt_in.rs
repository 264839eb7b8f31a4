//! Reads a workload's restart policy from its annotations and the flags.

use jiff::SignedDuration;

use super::reloader::{RELOADER_KINDS, Rule};
use crate::api::annotations::reloader;
use crate::api::{RestartMethod, annotations};
use crate::config::parse_duration;
use crate::decide::context::Context;
use crate::decide::window::Window;
use crate::model::{Kind, Meta, StringMap};

#[derive(Debug)]
pub struct RestartPolicy<'a> {
    /// Changes are tracked and reported, and never acted on.
    pub report_only: bool,
    /// The workload has `syncproof.dev/restart`, so it does not rely on Reloader's annotations or flags.
    pub has_own_annotation: bool,
    /// In the order of [`RELOADER_KINDS`].
    rules: [Rule<'a>; 3],
    pub method: RestartMethod,
    /// `syncproof.dev/restart-strategy` names the method, so there is no fallback to another method.
    pub method_chosen: bool,
    pub quiet_period: SignedDuration,
    /// Reloader's `pause-period`, counted from the first change.
    pub delay: Option<SignedDuration>,
    pub honours_holds: bool,
    annotations: &'a StringMap,
}

impl<'a> RestartPolicy<'a> {
    /// `None` unless the workload has opted in. `template` holds the annotations of its pod template.
    pub fn of(ctx: &Context, workload: &'a Meta, template: &'a StringMap) -> Option<Self> {
        let (kind, annotations, selection) = (workload.id.kind, &workload.annotations, &ctx.settings.selection);
        // A Job that a CronJob created never opts in, because it inherits annotations that are meant for the CronJob.
        let scheduled = workload.is_scheduled_job();
        let value = annotations.get(annotations::RESTART);
        if value == Some("false") || scheduled {
            return None;
        }
        let has_own_annotation = value.is_some() && !kind.is_batch();
        let auto_reload_all =
            selection.auto_reload_all && !kind.is_batch() && !matches!(kind, Kind::Pod | Kind::PodOwner);
        let rules = RELOADER_KINDS.map(|source| {
            let mut rule = Rule::new(source, annotations, template, &selection.keys, auto_reload_all);
            if kind == Kind::Rollout && !selection.argo_rollouts {
                rule = Rule { excluded: rule.excluded, ..Rule::default() };
            }
            rule.auto |= has_own_annotation;
            let enabled = source != Kind::SecretProviderClass || selection.enable_csi_integration;
            // Any object may be among exclusions that are too long to read.
            let is_readable = rule.excluded != [StringMap::TOO_LONG];
            if enabled && is_readable && !selection.ignores(source) { rule } else { Rule::default() }
        });
        let duration = |key: &str| annotations.get(key).and_then(|text| parse_duration(text).ok());
        let strategy = annotations.get(annotations::RESTART_STRATEGY);
        rules.iter().any(Rule::selects_anything).then(|| RestartPolicy {
            // Any value but "true" means report only, because an unknown value might have been meant as "never".
            report_only: value.is_some_and(|value| value != "true"),
            has_own_annotation,
            rules,
            method: match (kind, strategy) {
                (Kind::CronJob, _) => RestartMethod::RunJob,
                (Kind::Job, _) => RestartMethod::RecreateJob,
                (Kind::PodOwner, _) | (_, Some("evict")) => RestartMethod::Evict,
                (Kind::Rollout, _) if annotations.get(reloader::ROLLOUT_STRATEGY) == Some("restart") => {
                    RestartMethod::RestartAt
                }
                _ => RestartMethod::Template,
            },
            method_chosen: matches!(strategy, Some("template" | "evict")),
            quiet_period: duration(annotations::QUIET_PERIOD).unwrap_or(ctx.settings.restarts.quiet_period),
            delay: if kind == Kind::Deployment { duration(&selection.keys.pause_period) } else { None },
            honours_holds: annotations.get(annotations::HOLDS) != Some("false"),
            annotations,
        })
    }

    /// The rule for objects of `kind`. An injected vault value follows the rule for Secrets.
    pub fn rule(&self, kind: Kind) -> &Rule<'a> {
        &self.rules[RELOADER_KINDS.iter().position(|source| *source == kind).unwrap_or(0)]
    }

    pub fn window(&self) -> Option<Result<Window, String>> {
        self.annotations.get(annotations::RESTART_WINDOW).map(Window::parse)
    }
}
