//! Chooses how to replace the pods of a workload.

use super::context::RestartContext;
use crate::api::annotations::RESTART_STRATEGY;
use crate::api::{Code, Finding, RestartMethod, Severity};
use crate::config::MarkerStyle;
use crate::decide::workload::manual_restart::rollout_obstacle;
use crate::decide::workload::surge::{full_topology, is_surge_unschedulable};
use crate::model::Kind;

/// Why no method can restart the workload.
pub enum Obstacle {
    /// A new pod template would not replace the pods. The `NotRestartable` check reports that.
    UpdateStrategy,
    /// The next sync would remove the marker, and the pods may not be evicted instead. The text gives the cause.
    SyncWipesMarker(&'static str),
}

pub fn choose_method(restart: &RestartContext) -> Result<RestartMethod, Obstacle> {
    let (ctx, resolved, policy) = (restart.ctx, restart.resolved, restart.policy);
    if policy.method != RestartMethod::Template {
        return Ok(policy.method);
    }
    if rollout_obstacle(ctx, resolved).is_some() {
        return Err(Obstacle::UpdateStrategy);
    }
    let ready = resolved.live_pods().filter(|owned| owned.pod.ready).count();
    let can_evict = why_not_evict(restart).is_none();
    match sync_wipes_marker(restart) {
        _ if policy.method_chosen => Ok(RestartMethod::Template),
        None if can_evict
            && ready >= resolved.workload.replicas as usize
            && is_surge_unschedulable(ctx, resolved.workload) =>
        {
            Ok(RestartMethod::Evict)
        }
        None => Ok(RestartMethod::Template),
        Some(_) if resolved.workload.kind() == Kind::Rollout => Ok(RestartMethod::RestartAt),
        Some(_) if can_evict => Ok(RestartMethod::Evict),
        Some(cause) => Err(Obstacle::SyncWipesMarker(cause)),
    }
}

/// Why ready pods may not be evicted in place of a rollout, as a clause for a message.
pub fn why_not_evict(restart: &RestartContext) -> Option<&'static str> {
    if !restart.ctx.settings.restarts.evict_fallback {
        Some("--evict-fallback is off")
    } else if restart.resolved.workload.forbids_unavailable {
        Some("an eviction would break its `maxUnavailable: 0`")
    } else if restart.resolved.live_pods().filter(|owned| owned.pod.ready).count() < 2 {
        Some("evicting with fewer than two ready replicas would take it down")
    } else if full_topology(restart.ctx, restart.resolved.workload).is_some_and(|full| !full.fits_all_replicas) {
        Some("too few nodes are schedulable to replace an evicted pod")
    } else {
        None
    }
}

fn sync_wipes_marker(restart: &RestartContext) -> Option<&'static str> {
    const REPLACE: &str = "Replace=true";
    let (ctx, owner) = (restart.ctx, restart.resolved.template_owner);
    ctx.app_name(owner.meta)?;
    let app_replaces =
        ctx.apps_of(owner.meta).iter().any(|app| app.sync_options.iter().any(|option| option == REPLACE));
    // Argo CD ignores `Replace=false` on a resource.
    if owner.meta.has_sync_option(REPLACE) || app_replaces {
        return Some(REPLACE);
    }
    let is_annotation = ctx.settings.restarts.reload_strategy != MarkerStyle::EnvVars;
    (is_annotation && owner.apply_wipes_annotations).then_some("its manifest has empty pod-template annotations")
}

impl Obstacle {
    pub fn finding(&self, restart: &RestartContext) -> Option<Finding> {
        let Self::SyncWipesMarker(cause) = self else { return None };
        let id = restart.resolved.workload.id();
        let why_not = why_not_evict(restart).unwrap_or_default();
        let message =
            format!("{id} cannot be restarted safely: the next sync would wipe the marker ({cause}), and {why_not}.");
        let fix = format!(
            "Set {RESTART_STRATEGY} in Git: \"template\" accepts a second rollout at the next sync, and \"evict\" \
             accepts a moment without the evicted pod."
        );
        Some(restart.finding(Code::NotRestartable, Severity::Warning, message).fix(fix))
    }
}
