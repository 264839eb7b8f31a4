//! Whether a workload has opted in, and on what terms.

use jiff::SignedDuration;

use super::reloader::{Rule, SOURCE_KINDS};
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
    /// It has `syncproof.dev/restart`, so it does not rely on Reloader's annotations or flags.
    pub own: bool,
    /// In the order of [`SOURCE_KINDS`].
    rules: [Rule<'a>; 3],
    pub method: RestartMethod,
    /// The method was asked for, and is not to be second-guessed.
    pub method_chosen: bool,
    pub quiet_period: SignedDuration,
    /// Reloader's `pause-period`, counted from the first change.
    pub delay: Option<SignedDuration>,
    pub honours_holds: bool,
    annotations: &'a StringMap,
}

impl<'a> RestartPolicy<'a> {
    /// `None` unless it has opted in. `template` holds the annotations of its pod template.
    pub fn of(ctx: &Context, workload: &'a Meta, template: &'a StringMap) -> Option<Self> {
        let (kind, annotations, selection) = (workload.id.kind, &workload.annotations, &ctx.settings.selection);
        // A Job that a CronJob made inherits the annotations meant for that CronJob.
        let scheduled = workload.is_scheduled_job();
        let word = annotations.get(annotations::RESTART);
        if word == Some("false") || scheduled {
            return None;
        }
        let own = word.is_some() && !kind.is_batch();
        let blanket = selection.auto_reload_all && !kind.is_batch() && kind != Kind::Pod;
        let rules = SOURCE_KINDS.map(|source| {
            let mut rule = Rule::new(source, annotations, template, &selection.keys, blanket);
            if kind == Kind::Rollout && !selection.argo_rollouts {
                rule = Rule { excluded: rule.excluded, ..Rule::default() };
            }
            rule.auto |= own;
            let enabled = source != Kind::SecretProviderClass || selection.enable_csi_integration;
            if enabled && !selection.ignores(source) { rule } else { Rule::default() }
        });
        let duration = |key: &str| annotations.get(key).and_then(|text| parse_duration(text).ok());
        let strategy = annotations.get(annotations::RESTART_STRATEGY);
        rules.iter().any(Rule::selects_anything).then(|| RestartPolicy {
            // A word that we do not know might have meant "never".
            report_only: word.is_some_and(|word| word != "true"),
            own,
            rules,
            method: match (kind, strategy) {
                (Kind::CronJob, _) => RestartMethod::RunJob,
                (Kind::Job, _) => RestartMethod::RecreateJob,
                (_, Some("evict")) => RestartMethod::Evict,
                (Kind::Rollout, _) if annotations.get(reloader::ROLLOUT_STRATEGY) == Some("restart") => {
                    RestartMethod::RestartAt
                }
                _ => RestartMethod::Template,
            },
            method_chosen: matches!(strategy, Some("template" | "evict")),
            quiet_period: duration(annotations::QUIET_PERIOD).unwrap_or(ctx.settings.restarts.quiet_period),
            delay: duration(&selection.keys.pause_period).filter(|_| kind == Kind::Deployment),
            honours_holds: annotations.get(annotations::HOLDS) != Some("false"),
            annotations,
        })
    }

    /// The rule for a kind of source. An injected vault value follows the rule for Secrets.
    pub fn rule(&self, kind: Kind) -> &Rule<'a> {
        &self.rules[SOURCE_KINDS.iter().position(|source| *source == kind).unwrap_or(0)]
    }

    pub fn window(&self) -> Option<Result<Window, String>> {
        self.annotations.get(annotations::RESTART_WINDOW).map(Window::parse)
    }
}
