//! Checks everything that must be true before a rollout counts as done. Does no I/O and does not read the clock.

use std::collections::BTreeSet;

use super::claim::Claim;
use super::expected::Expected;
use super::images;
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::{Code, Finding, Reason, Status, VerifyClaim, text};
use crate::decide::argocd::sync::{last_full_sync, revisions, short_revision};
use crate::decide::command::Command;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::decide::workload::rollout::RolloutStatus;
use crate::model::{Application, CacheStatus, Id, Kind, Pod, REFRESH, SyncState, SyncTarget, View, Workload};

#[derive(Default)]
pub struct Proof {
    pub claims: Vec<Claim>,
    /// Some claims rely on the operator's reports, which may not include a very recent change yet.
    pub relies_on_reports: bool,
}

/// A reason why `verify` cannot succeed, however long it waits.
#[derive(Debug, thiserror::Error)]
pub enum Unprovable {
    #[error("cannot verify without permission to list {what}{remedy}")]
    Forbidden { what: String, remedy: &'static str },
    #[error(
        "{app} lists {object}, but that object's tracking metadata does not name the app. If Argo CD runs in the \
         app's namespace, add that namespace to --argocd-namespaces"
    )]
    NotManaged { app: Id, object: Id },
}

impl Proof {
    /// `refreshed` is the revision and Git source that the app showed after `--hard-refresh`.
    pub fn of<'a>(
        snapshot: &'a EvaluatedSnapshot,
        app: View<'a, Application>,
        expected: &Expected,
        refreshed: Option<&SyncTarget>,
    ) -> Result<Self, Unprovable> {
        let mut proof = Self::default();
        proof.add_claims(sync_fault(app, expected), format!("Argo CD says Synced at {}.", revisions(&app.compared)));
        proof.check_render(snapshot, app, expected, refreshed);

        let (workloads, pods) = proof.collect_workloads(snapshot, app)?;
        for resolved in workloads.iter().filter(|resolved| !resolved.workload.kind().is_batch()) {
            let ready = text::count(resolved.pods.len(), "ready pod");
            proof.add_claims(
                rollout_fault(resolved),
                format!("{} has {ready} and no old pods.", resolved.workload.id().local()),
            );
        }
        for pod in &pods {
            let name = pod.id().local();
            proof.add_claims((!pod.ready).then(|| format!("{name} is not ready.")), format!("{name} is ready."));
        }
        for image in &expected.images {
            proof.claims.extend(images::claims(image, &expected.images, &workloads, &pods));
        }

        let statuses = || workloads.iter().filter_map(|resolved| snapshot.reports.get(resolved.workload.id()));
        let findings = |claim: VerifyClaim| {
            let blocks = move |finding: &&Finding| finding.code.entry().blocks_verify == Some(claim);
            statuses().flat_map(|status| status.own_findings()).filter(blocks)
        };
        let failed_checks = statuses().flat_map(Status::unchecked).filter(|it| it.reason == Reason::CheckFailed.name());
        for message in failed_checks.map(|condition| &*condition.message).collect::<BTreeSet<_>>() {
            proof.fail(message.into());
        }
        let skew = findings(VerifyClaim::Images).filter(|finding| finding.alerts());
        let faults: Vec<_> =
            skew.map(|finding| finding.message.clone()).chain(job_faults(snapshot, &workloads)).collect();
        if !faults.is_empty() || workloads.iter().any(|resolved| resolved.workload.kind().is_batch()) {
            proof.add_claims(faults, "No Job or CronJob is out of date.".into());
        }
        if !expected.ignore_config {
            let stale = findings(VerifyClaim::Config).map(|finding| old_config(snapshot, finding)).collect();
            proof.check_config(snapshot, &workloads, stale)?;
        }
        Ok(proof)
    }

    pub fn holds(&self) -> bool {
        self.missing().next().is_none()
    }

    pub fn missing(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| !claim.holds)
    }

    fn fail(&mut self, text: String) {
        self.claims.push(Claim { holds: false, text });
    }

    /// Adds a failed claim for each fault. If there are no faults, adds `otherwise` as a claim that holds.
    fn add_claims(&mut self, faults: impl IntoIterator<Item = String>, otherwise: String) {
        let before = self.claims.len();
        for fault in faults {
            self.fail(fault);
        }
        if self.claims.len() == before {
            self.claims.push(Claim { holds: true, text: otherwise });
        }
    }

    /// Checks that the render is not stale. That takes a hard refresh, a full sync, or an expected image that
    /// identifies one build. Argo CD's `status.sync.revision` alone is never proof.
    fn check_render(
        &mut self,
        snapshot: &EvaluatedSnapshot,
        app: View<Application>,
        expected: &Expected,
        refreshed: Option<&SyncTarget>,
    ) {
        let (target, revision) = (&app.compared, revisions(&app.compared));
        let synced = last_full_sync(&app).is_some_and(|sync| sync.target == target);
        if !expected.is_in(target) || target.revisions.is_empty() {
            // `sync_fault` has already reported this.
        } else if refreshed == Some(target) {
            self.add_claims(None, format!("A hard refresh rendered {revision} again."));
        } else if synced {
            self.add_claims(None, format!("A full sync deployed {revision}."));
        } else if !expected.images.iter().any(|image| images::identifies_build(image)) {
            self.fail(format!(
                "No full sync has deployed {revision}, so the render may be stale. Pass --image with a tag that \
                 identifies one build, pass --hard-refresh, or run `{}`.",
                Command::syncproof(&snapshot.settings, "sync", app)
            ));
        }
    }

    /// The app's workloads and its bare pods.
    fn collect_workloads<'a>(
        &mut self,
        snapshot: &'a EvaluatedSnapshot,
        app: View<'a, Application>,
    ) -> Result<(Vec<ResolvedWorkload<'a>>, Vec<View<'a, Pod>>), Unprovable> {
        let (ctx, before) = (snapshot.ctx(), self.claims.len());
        let linked: BTreeSet<&Id> = ctx.managed(app).into_iter().map(|(_, object)| &object.meta.id).collect();
        let (mut workloads, mut pods) = (Vec::new(), Vec::new());
        for (entry, id) in app.resources.iter().filter_map(|entry| Some((entry, entry.id()?))) {
            let child_kinds: &[Kind] = match id.kind {
                Kind::Deployment | Kind::Rollout => &[Kind::ReplicaSet, Kind::Pod],
                Kind::CronJob => &[Kind::Job],
                Kind::Job | Kind::Pod => &[],
                kind if kind.is_workload() => &[Kind::Pod],
                _ => continue,
            };
            for kind in [id.kind].iter().chain(child_kinds) {
                self.require_listed(snapshot, *kind, &id.namespace, "")?;
            }
            let resolved =
                snapshot.store.get::<Workload>(&id).and_then(|workload| ResolvedWorkload::of(&ctx, workload));
            match (snapshot.store.object(&id), resolved, snapshot.store.get::<Pod>(&id)) {
                // It is normal for hooks and finished Jobs to be deleted.
                (None, ..)
                    if entry.hook || id.kind == Kind::Job || !snapshot.store.is_known(id.kind, &id.namespace) => {}
                (None, ..) => self.fail(format!("{id} does not exist.")),
                _ if !linked.contains(&id) => {
                    return Err(Unprovable::NotManaged { app: app.id().clone(), object: id });
                }
                (_, Some(resolved), _) => workloads.push(resolved),
                (_, _, Some(pod)) if pod.finished => {}
                (_, _, Some(pod)) => pods.push(pod),
                _ => self.fail(format!("{id} has no pod template that can be read.")),
            }
        }
        if workloads.is_empty() && pods.is_empty() && self.claims.len() == before {
            self.fail("The app lists no workload, so there are no pods to check.".into());
        }
        Ok((workloads, pods))
    }

    fn require_listed(
        &mut self,
        snapshot: &EvaluatedSnapshot,
        kind: Kind,
        namespace: &str,
        remedy: &'static str,
    ) -> Result<(), Unprovable> {
        let what = format!("{} in namespace {namespace}", kind.endpoint().plural);
        match snapshot.store.cache_status.get(kind, namespace) {
            CacheStatus::Forbidden => {
                return Err(Unprovable::Forbidden { what, remedy });
            }
            cache_status if cache_status.is_known() => {}
            _ => self.fail(format!("The {what} could not be listed.")),
        }
        Ok(())
    }

    fn check_config(
        &mut self,
        snapshot: &EvaluatedSnapshot,
        workloads: &[ResolvedWorkload],
        mut faults: Vec<String>,
    ) -> Result<(), Unprovable> {
        let before = self.claims.len();
        for resolved in workloads.iter().filter(|resolved| !resolved.workload.kind().is_batch()) {
            let id = resolved.workload.id();
            let kinds: BTreeSet<Kind> = resolved.template().references.iter().map(|to| to.source.kind).collect();
            for kind in kinds.into_iter().filter(|kind| kind.is_config_object()) {
                self.require_listed(snapshot, kind, &id.namespace, ". Pass --ignore-config to skip this check")?;
            }
            let missing = resolved.missing(&snapshot.ctx());
            faults.extend(missing.iter().map(|source| format!("{} needs {source}, which is absent.", id.local())));
            let state = snapshot.stored.get(id).and_then(|status| status.internal.workload.as_ref());
            self.relies_on_reports |= state.is_some();
            if state.is_some_and(|state| state.is_restarting()) {
                faults.push(format!("{} has not finished restarting after a configuration change.", id.local()));
            }
        }
        if !faults.is_empty() || self.claims.len() == before {
            self.add_claims(faults, "No pod runs old configuration.".into());
        }
        Ok(())
    }
}

fn sync_fault(app: View<Application>, expected: &Expected) -> Option<String> {
    let failed = app.operation.as_ref().filter(|last| last.failed() && !last.dry_run && last.target == app.compared);
    Some(if let Some(error) = app.comparison_error() {
        format!("Argo CD cannot compare the app: {}", error.message)
    } else if app.compared.revisions.is_empty() || app.compared.sources != app.sources_digest {
        "Argo CD has not compared the app's current Git sources yet.".into()
    } else if !expected.is_in(&app.compared) {
        let wanted = text::list(expected.revisions.iter().map(|revision| short_revision(revision)));
        format!("Argo CD is at {}, not at {wanted}.", revisions(&app.compared))
    } else if app.meta.annotations.get(REFRESH).is_some() {
        "A refresh is under way.".into()
    } else if !app.is_idle() {
        "A sync is under way.".into()
    } else if let Some(last) = failed {
        format!("The sync of {} failed: {}", revisions(&last.target), last.message)
    } else if app.sync != SyncState::Synced {
        let differing = app.resources.iter().filter(|entry| entry.out_of_sync);
        match text::list(differing.map(|entry| format!("{}/{}", entry.kind, entry.name))).as_str() {
            "" => format!("The app is {}.", app.sync),
            differing => format!("The app is {}: {differing}.", app.sync),
        }
    } else {
        return None;
    })
}

fn rollout_fault(resolved: &ResolvedWorkload) -> Option<String> {
    let (workload, name) = (resolved.workload, resolved.workload.id().local());
    if workload.meta.deleting {
        return Some(format!("{name} is being deleted."));
    }
    if !resolved.is_observed() {
        return Some(format!("The controller of {name} has not seen its latest spec."));
    }
    // Count a terminating pod as old. It still serves, and may have old configuration even if its template is current.
    let rollout =
        RolloutStatus::new(resolved, |owned| owned.pod.meta.deleting || !resolved.has_current_template(owned));
    // Proof also needs the pods beyond `replicas` to be ready.
    let (ready, wanted) = (rollout.ready(), rollout.wanted.max(rollout.new.len()));
    let mut faults = Vec::new();
    if ready < wanted {
        let reasons = rollout.new.iter().flat_map(|owned| {
            let waiting = owned.pod.facts.containers.iter().map(|container| container.waiting.as_str());
            waiting.chain(owned.pod.unschedulable.as_ref().map(|_| "Unschedulable"))
        });
        let reasons = text::list(reasons.filter(|reason| !reason.is_empty()).collect::<BTreeSet<_>>());
        let why = if reasons.is_empty() { reasons } else { format!(" ({reasons})") };
        faults.push(format!("{ready} of {wanted} new pods ready{why}"));
    }
    if !rollout.old.is_empty() {
        faults.push(format!("{} left", text::count(rollout.old.len(), "old pod")));
    }
    // Also check the updated count. A paused Deployment creates no new revision, so its old pods look current.
    if rollout.is_finished() && workload.kind() != Kind::DaemonSet && workload.status.updated < workload.replicas {
        let paused = if workload.paused { ", and is paused" } else { "" };
        faults.push(format!("{} of {} pods updated{paused}", workload.status.updated, workload.replicas));
    }
    (!faults.is_empty()).then(|| format!("{name} has {}.", faults.join(", and ")))
}

fn job_faults(snapshot: &EvaluatedSnapshot, workloads: &[ResolvedWorkload]) -> Vec<String> {
    let is_running = |job: &View<Workload>| job.kind() == Kind::Job && job.status.finished.is_none() && !job.paused;
    let images =
        |workload: View<Workload>| workload.template.containers.iter().map(|it| it.image.clone()).collect::<Vec<_>>();
    let mut faults = Vec::new();
    for workload in workloads.iter().map(|resolved| resolved.workload) {
        if is_running(&workload) {
            faults.push(format!("{} has not finished.", workload.id().local()));
        }
        if workload.status.failed {
            faults.push(format!("{} has failed.", workload.id().local()));
        }
        let runs =
            snapshot.store.children(workload.meta).filter_map(|child| child.view::<Workload>()).filter(is_running);
        let old_runs = runs.filter(|run| images(*run) != images(workload));
        faults.extend(
            old_runs.map(|run| format!("{} still runs the old image of {}.", run.id().local(), workload.id().local())),
        );
    }
    faults
}

fn old_config(snapshot: &EvaluatedSnapshot, finding: &Finding) -> String {
    // Unless the operator is tracking a restart, the finding relies on managedFields times, which a label edit also
    // updates.
    let state = finding.object.id().and_then(|id| snapshot.stored.get(&id)?.internal.workload.as_ref());
    let is_guess = finding.code == Code::PodsRunOldConfig && !state.is_some_and(|state| state.is_restarting());
    let hint = if is_guess { " If only a label changed, pass --ignore-config." } else { "" };
    format!("{}{hint}", finding.message)
}
