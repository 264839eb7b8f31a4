//! The checks, which turn the store and the current time into findings. They do no I/O and do not read the clock.

mod abandoned;
mod annotations;
mod comparisons;
mod contested;
mod copies;
mod flapping;
pub mod generated;
mod images;
mod last_applied;
pub mod manifests;
mod misplaced;
mod missing;
mod old_config;
mod overrides;
mod providers;
mod refusals;
pub mod renders;
mod restartable;
mod rollout;
pub mod skew;
mod stores;
mod surge;
mod sync_loops;
mod syncs;
mod unchecked;
mod unobservable;
mod vault_errors;
mod vault_hash;
mod vault_sync;

use super::context::Context;
use super::results::Results;
use super::workload::resolve::ResolvedWorkload;
use crate::api::Code;
use crate::model::{Application, ConfigObject, Kind, Object, SecretProvider};

/// Runs the checks on one subject. `resolved` is set if the subject is a workload whose pod template was found.
pub fn run<'a>(ctx: &Context<'a>, subject: &'a Object, resolved: Option<&ResolvedWorkload<'a>>, results: &mut Results) {
    unchecked::check(ctx, subject, resolved, results);
    annotations::check(ctx, subject, results);
    if let Some(resolved) = resolved.filter(|it| it.workload.kind() == Kind::PodOwner) {
        // Their own operator rolls these pods out, and only it knows what they should be.
        return old_config::check(ctx, resolved, results);
    }
    misplaced::check(ctx, subject, results);
    generated::check(ctx, subject, results);

    if let Some(provider) = subject.view::<SecretProvider>() {
        providers::check(ctx, provider, results);
    }
    if let Some(config_object) = subject.view::<ConfigObject>() {
        flapping::check(ctx, config_object, results);
        copies::check(ctx, config_object, results);
    }
    if let Some(resolved) = resolved {
        missing::check_workload(ctx, resolved, results);
        abandoned::check(ctx, resolved, results);
        annotations::check_cost(ctx, resolved, results);
        old_config::check(ctx, resolved, results);
        restartable::check(ctx, resolved, results);
        unobservable::check_workload(ctx, resolved, results);
        images::check(ctx, resolved, results);
        skew::check(ctx, resolved, results);
        surge::check(ctx, resolved, results);
        rollout::check(ctx, resolved, results);
    }
    if subject.meta.id.kind == Kind::Pod {
        restartable::check_bare_pod(ctx, &subject.meta, results);
    }
    if let Some(app) = subject.view::<Application>() {
        unchecked::check_app(ctx, app, results);
        last_applied::check_app(ctx, app, results);
        refusals::check(ctx, app, results);
        syncs::check(ctx, app, results);
        sync_loops::check(ctx, app, results);
        overrides::check(ctx, app, results);
        comparisons::check(ctx, app, results);
        renders::check(ctx, app, results);
        skew::check_deleted_hooks(ctx, app, results);
    }
    let vault_is_stale = results.findings.iter().any(|finding| finding.code == Code::VaultSyncStale);
    last_applied::check(ctx, subject, vault_is_stale, results);
}
