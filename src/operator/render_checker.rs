//! Checks each Application's render through Argo CD's API, one app at a time, and stores the result in its report.
//!
//! This runs beside the controller, which never waits for it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::cluster::ClusterRuntime;
use crate::api::RenderCheck;
use crate::client::argocd::{AppName, ArgoCdClient, ArgoCdError};
use crate::client::request::get;
use crate::client::urls::ObjectUrl;
use crate::decide::action::WriteTarget;
use crate::decide::argocd::render_check::{Due, due, hooks_that_ran, stored_check};
use crate::decide::argocd::sync::last_full_sync;
use crate::decide::reconcile::ReportStore;
use crate::model::{Application, Id, Kind, Object, ObjectKey, SyncTarget, View};
use crate::render::argocd_server::{ServerRenders, private_revisions};
use crate::render::comparison::{LastHooks, revisions_in_hooks};
use crate::render::ignored::IgnoredFields;
use crate::render::live::LiveObject;

const POLL: Duration = Duration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_secs(15);
const LONGEST_RETRY: Duration = Duration::from_secs(15 * 60);
/// Argo CD stores a new comparison a moment before it writes the Application.
const STATUS_DELAY: Duration = Duration::from_secs(2);
/// The most objects that one finding names.
const MAX_DIFFERENCES: usize = 12;

/// The last attempt for one app.
struct Attempt {
    target: SyncTarget,
    reconciled: Option<Timestamp>,
    ended: Instant,
    failures: u32,
}

/// A copy of what one check needs from the store.
struct Job {
    subject: WriteTarget,
    /// Its ignore rules include those of `argocd-cm`.
    app: Application,
    due: Due,
    revisions: [Vec<String>; 2],
    earlier: RenderCheck,
    /// The hooks that still exist.
    hooks: Vec<Id>,
}

pub async fn run(cluster: Arc<ClusterRuntime>, client: ArgoCdClient) {
    let mut attempts: HashMap<Id, Attempt> = HashMap::new();
    loop {
        let Some(job) = next_job(&cluster, &mut attempts) else {
            sleep(POLL).await;
            continue;
        };
        let outcome = check(&cluster, &client, &job).await;
        let (id, target) = (job.subject.id.clone(), job.app.compared.clone());
        let earlier_failures = attempts.get(&id).filter(|it| it.target == target).map_or(0, |it| it.failures);
        let has_failed = outcome.is_err();
        let is_stored = store(&cluster, &job, outcome);
        // If the app changed meanwhile, it is tried again after the same delay as for a failure.
        let failures = if has_failed || !is_stored { earlier_failures + 1 } else { 0 };
        attempts.insert(id, Attempt { target, reconciled: job.app.reconciled, ended: Instant::now(), failures });
    }
}

/// The app that is due and has waited longest.
fn next_job(cluster: &ClusterRuntime, attempts: &mut HashMap<Id, Attempt>) -> Option<Job> {
    let state = cluster.state.lock();
    if !cluster.is_active() || state.is_syncing() {
        return None;
    }
    let (ctx, random) = (state.ctx(&cluster.settings), getrandom::u64().unwrap_or_default());
    attempts.retain(|app, _| ctx.store.object(app).is_some());
    let is_ready =
        |app: &View<Application>, due: Due| match attempts.get(app.id()).filter(|it| it.target == app.compared) {
            Some(last) if last.failures > 0 => {
                last.ended.elapsed() >= FIRST_RETRY.saturating_mul(1 << (last.failures - 1).min(10)).min(LONGEST_RETRY)
            }
            Some(last) if due == Due::CachedRender => last.reconciled != app.reconciled,
            Some(last) => last.ended.elapsed() >= FIRST_RETRY,
            None => true,
        };
    let apps = ctx.store.all(Kind::Application).filter_map(Object::view::<Application>);
    let apps = apps.filter(|app| state.reports.is_kept_by_us(app.meta));
    let ready = apps.filter_map(|app| Some((app, due(&ctx, app)?))).filter(|(app, due)| is_ready(app, *due));
    let mut ready: Vec<_> = ready.collect();
    ready.sort_by_key(|(app, _)| attempts.get(app.id()).map(|last| last.ended));
    ready.into_iter().find_map(|(app, due)| {
        let revisions = private_revisions(&app, random)?;
        // Argo CD masks the values of Secrets, so those cannot be compared.
        let hooks = ctx.managed(app).into_iter().filter(|(entry, _)| entry.hook && !entry.is_secret());
        Some(Job {
            subject: app.meta.into(),
            app: Application { ignore_rules: ctx.ignore_rules(app).cloned().collect(), ..app.facts.clone() },
            due,
            revisions,
            earlier: stored_check(&ctx, app).cloned().unwrap_or_default(),
            hooks: hooks.map(|(_, hook)| hook.meta.id.clone()).collect(),
        })
    })
}

async fn check(cluster: &ClusterRuntime, client: &ArgoCdClient, job: &Job) -> Result<RenderCheck, ArgoCdError> {
    let (app, key) = (&job.app, &cluster.parser.key);
    let server = ServerRenders { client, key, name: AppName { id: &job.subject.id, project: &app.project }, app };
    let cached = server.cached().await?;
    if job.due == Due::CachedRender && job.earlier.cached == Some(cached.digest) {
        return Ok(RenderCheck { failure: None, ..job.earlier.clone() });
    }
    let last_sync = last_full_sync(app);
    let commits = revisions_in_hooks(app, last_sync.as_ref().map(|sync| sync.target));
    let mut fresh = server.fresh(&job.revisions[0], &commits).await?;
    // Only a second render shows which fields differ each time. It is not needed if nothing differs at all.
    if fresh.hooks().next().is_some() || !server.differences(&fresh, &cached).is_empty() {
        fresh.mark_unstable(&server.fresh(&job.revisions[1], &commits).await?);
    }
    let (mut stale, hooks) = (server.differences(&fresh, &cached), fresh.hook_digests());
    let is_synced = last_sync.as_ref().is_some_and(|sync| sync.target.matches(&app.compared));
    let ran = hooks_that_ran(app, &job.earlier).or_else(|| (is_synced && stale.is_empty()).then(|| hooks.clone()));
    let live = &live_hooks(cluster, &job.hooks, &commits).await;
    let mut compared =
        LastHooks { key, app, digests: ran.as_deref(), render: None, live, revisions: &commits }.compare(&fresh);
    stale.truncate(MAX_DIFFERENCES);
    compared.pending.truncate(MAX_DIFFERENCES);
    if !stale.is_empty() {
        sleep(STATUS_DELAY).await;
    }
    Ok(RenderCheck {
        revisions: app.compared.revisions.clone(),
        sources: app.compared.sources,
        last_sync: last_sync.and_then(|sync| sync.finished),
        hooks,
        ran,
        pending: compared.pending,
        has_unknown_hooks: !compared.unknown.is_empty(),
        cached: (!stale.is_empty()).then_some(cached.digest),
        stale,
        failure: None,
    })
}

/// The store has too little of a hook to compare it, so each is read again.
async fn live_hooks(cluster: &ClusterRuntime, ids: &[Id], commits: &[String]) -> BTreeMap<ObjectKey, LiveObject> {
    let mut live = BTreeMap::new();
    for id in ids {
        if let Ok(response) = get(&cluster.client, ObjectUrl::of(id)).await {
            let hook =
                LiveObject::new(&cluster.parser.key, &id.key(), &response.value(), &IgnoredFields::default(), commits);
            live.insert(id.key(), hook);
        }
    }
    live
}

/// Returns false, and stores nothing, if the app was synced, refreshed or changed during the check.
fn store(cluster: &ClusterRuntime, job: &Job, outcome: Result<RenderCheck, ArgoCdError>) -> bool {
    let (state, id) = (&mut *cluster.state.lock(), &job.subject.id);
    let is_unchanged = |app: View<Application>| {
        (&app.compared, &app.operation, &app.resources, app.sources_digest, app.is_idle())
            == (&job.app.compared, &job.app.operation, &job.app.resources, job.app.sources_digest, true)
    };
    if !cluster.is_active() || !state.store.get(id).is_some_and(is_unchanged) {
        return false;
    }
    let check = outcome.unwrap_or_else(|error| {
        if job.earlier.failure.is_none() {
            tracing::warn!(subject = %id, %error, "cannot check the render; retrying");
        }
        RenderCheck { failure: Some(error.to_string()), ..job.earlier.clone() }
    });
    let key_id = state.store.key_id.clone();
    state
        .reports
        .update_state(&job.subject, |internal| (internal.render, internal.key_id) = (Some(check.into()), key_id));
    cluster.queue.add(id.clone());
    true
}
