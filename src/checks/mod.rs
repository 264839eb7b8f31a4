//! Model and time in, findings out. No I/O and no clock.

mod annotations;
pub mod chart;
mod comparisons;
mod contested;
mod coverage;
mod earlier;
mod flapping;
mod generated;
mod images;
mod last_applied;
mod missing;
mod old_config;
mod restartable;
mod rollout;
mod skew;
mod sources;
mod surge;
mod syncs;
mod unobservable;
mod vault_hash;
mod vault_sync;
mod verdict;

pub use generated::{auto_sync_off, follow_secrets, interlock, loses_volume, mark_render_stable};
pub use restartable::{obstacle, restart_by_hand, switch_to_evictions};
pub use verdict::Verdict;

use crate::api::Code;
use crate::inputs::{Consumer, Scene};
use crate::model::{Application, Kind, Object, Source};

/// Runs every check on one subject. `consumer` is given for workloads.
pub fn run(scene: &Scene, subject: &Object, consumer: Option<&Consumer>, verdict: &mut Verdict) {
    coverage::check(scene, subject, consumer, verdict);
    annotations::check(scene, subject, verdict);
    generated::check(scene, subject, verdict);
    sources::check(scene, subject, verdict);

    if let Some(source) = subject.view::<Source>() {
        flapping::check(scene, source, verdict);
    }
    if let Some(consumer) = consumer {
        missing::check_workload(scene, consumer, verdict);
        old_config::check(scene, consumer, verdict);
        restartable::check(scene, consumer, verdict);
        unobservable::check_workload(scene, consumer, verdict);
        images::check(scene, consumer, verdict);
        skew::check(scene, consumer, verdict);
        surge::check(scene, consumer, verdict);
        rollout::check(scene, consumer, verdict);
    }
    if subject.meta.id.kind == Kind::Pod {
        restartable::check_bare_pod(scene, &subject.meta, verdict);
    }
    if let Some(app) = subject.view::<Application>() {
        coverage::check_app(scene, app, verdict);
        last_applied::check_app(scene, app, verdict);
        syncs::check(scene, app, verdict);
        comparisons::check(scene, app, verdict);
    }
    let vault_is_stale = verdict.findings.iter().any(|finding| finding.code == Code::VaultSyncStale);
    last_applied::check(scene, subject, vault_is_stale, verdict);
}
