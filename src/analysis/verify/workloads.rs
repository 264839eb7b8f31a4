//! The claims about an app's workloads and their pods.

use std::collections::BTreeSet;

use super::claim::{Claim, ClaimName};
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::{Code, Finding, Reason, Status, VerifyClaim, text};
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::decide::workload::rollout::RolloutStatus;
use crate::decide::workload::stale_inputs::{is_refreshed_file, stale_inputs};
use crate::model::{Application, CacheStatus, Id, Kind, Pod, ProviderState, Refresh, SecretProvider, View, Workload};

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

pub struct Workloads<'a> {
    snapshot: &'a EvaluatedSnapshot,
    app: View<'a, Application>,
    pub all: Vec<ResolvedWorkload<'a>>,
    pub bare_pods: Vec<View<'a, Pod>>,
    /// Why a workload that the app lists is not among them.
    faults: Vec<Claim>,
}

impl<'a> Workloads<'a> {
    pub fn of(snapshot: &'a EvaluatedSnapshot, app: View<'a, Application>) -> Result<Self, Unprovable> {
        let ctx = snapshot.ctx();
        let linked: BTreeSet<&Id> = ctx.managed(app).into_iter().map(|(_, object)| &object.meta.id).collect();
        let (mut all, mut bare_pods, mut faults) = (Vec::new(), Vec::new(), Vec::new());
        for (entry, id) in
            app.resources.iter().filter(|it| !it.is_skipped).filter_map(|entry| Some((entry, entry.id()?)))
        {
            let child_kinds: &[Kind] = match id.kind {
                Kind::Deployment | Kind::Rollout => &[Kind::ReplicaSet, Kind::Pod],
                Kind::CronJob => &[Kind::Job],
                Kind::Job | Kind::Pod => &[],
                kind if kind.is_workload() => &[Kind::Pod],
                _ => continue,
            };
            for kind in [id.kind].iter().chain(child_kinds) {
                faults.extend(not_listed(snapshot, *kind, &id.namespace, "")?);
            }
            let resolved =
                snapshot.store.get::<Workload>(&id).and_then(|workload| ResolvedWorkload::of(&ctx, workload));
            match (snapshot.store.object(&id), resolved, snapshot.store.get::<Pod>(&id)) {
                // It is normal for hooks and finished Jobs to be deleted.
                (None, ..)
                    if entry.hook || id.kind == Kind::Job || !snapshot.store.is_known(id.kind, &id.namespace) => {}
                (None, ..) => faults.push(format!("{id} does not exist.")),
                _ if !linked.contains(&id) => {
                    return Err(Unprovable::NotManaged { app: app.id().clone(), object: id });
                }
                (_, Some(resolved), _) => all.push(resolved),
                (_, _, Some(pod)) if pod.finished => {}
                (_, _, Some(pod)) => bare_pods.push(pod),
                _ => faults.push(format!("{id} has no pod template that can be read.")),
            }
        }
        let faults = faults.into_iter().map(|fault| ClaimName::Rollout.fails(fault)).collect();
        Ok(Self { snapshot, app, all, bare_pods, faults })
    }

    pub fn long_lived(&self) -> impl Iterator<Item = &ResolvedWorkload<'a>> {
        self.all.iter().filter(|resolved| !resolved.workload.kind().is_batch())
    }

    /// The pods that should keep running.
    pub fn pods(&self) -> impl Iterator<Item = View<'a, Pod>> {
        let owned = self.long_lived().flat_map(|resolved| resolved.live_pods()).map(|owned| owned.pod);
        owned.chain(self.bare_pods.iter().copied())
    }

    fn statuses(&self) -> impl Iterator<Item = &'a Status> {
        self.all.iter().filter_map(|resolved| self.snapshot.reports.get(resolved.workload.id()))
    }

    /// The findings about the workloads, and the app's own, that make `claim` fail.
    fn findings(&self, claim: VerifyClaim) -> impl Iterator<Item = &'a Finding> {
        let statuses = self.statuses().chain(self.snapshot.reports.get(self.app.id()));
        statuses.flat_map(Status::own_findings).filter(move |it| it.code.entry().blocks_verify == Some(claim))
    }

    pub fn rollouts(&self) -> Vec<Claim> {
        let (name, mut claims) = (ClaimName::Rollout, self.faults.clone());
        for resolved in self.long_lived() {
            let ready = text::count(resolved.pods.len(), "ready pod");
            claims.push(match rollout_fault(resolved) {
                Some(fault) => name.fails(fault),
                None => name.holds(format!("{} has {ready} and no old pods.", resolved.workload.id().local())),
            });
        }
        for pod in &self.bare_pods {
            let id = pod.id().local();
            claims.push(if pod.ready {
                name.holds(format!("{id} is ready."))
            } else {
                name.fails(format!("{id} is not ready."))
            });
        }
        let children =
            self.app.resources.iter().filter(|entry| entry.id().is_some_and(|id| id.kind == Kind::Application));
        let children = text::list(children.filter(|entry| entry.name != self.app.name()));
        if !children.is_empty() {
            claims.push(
                name.unchecked(format!("The pods of {children} were not checked. Run `syncproof verify` on each."))
                    .final_if(true),
            );
        }
        let failed_checks =
            self.statuses().flat_map(Status::unchecked).filter(|it| it.reason == Reason::CheckFailed.name());
        let messages: BTreeSet<&str> = failed_checks.map(|condition| &*condition.message).collect();
        claims.extend(messages.into_iter().map(|message| ClaimName::Checks.fails(message)));
        name.holds_unless(claims, "The app lists no workload that keeps running.")
    }

    /// `is_reported` says whether an image claim already names a finding's object.
    pub fn jobs(&self, is_reported: impl Fn(&Finding) -> bool) -> Vec<Claim> {
        let name = ClaimName::Jobs;
        let (reported, skew): (Vec<_>, Vec<_>) =
            self.findings(VerifyClaim::Images).filter(|it| it.alerts()).partition(|it| is_reported(it));
        let skew = skew.into_iter().map(|it| name.fails(&it.message).final_if(it.code == Code::ImageSkew));
        let faults: Vec<Claim> = skew.chain(self.all.iter().flat_map(|it| self.job_faults(it.workload))).collect();
        let has_jobs = self.all.iter().any(|resolved| resolved.workload.kind().is_batch());
        if has_jobs && reported.is_empty() {
            name.holds_unless(faults, "No Job or CronJob is out of date.")
        } else {
            faults
        }
    }

    fn job_faults(&self, workload: View<Workload>) -> Vec<Claim> {
        let is_running = |job: &View<Workload>| job.kind() == Kind::Job && job.status.finished.is_none() && !job.paused;
        let images = |workload: View<Workload>| {
            workload.template.containers.iter().map(|it| it.image.clone()).collect::<Vec<_>>()
        };
        let (name, id, mut faults) = (ClaimName::Jobs, workload.id().local(), Vec::new());
        if is_running(&workload) {
            faults.push(name.fails(format!("{id} has not finished.")));
        }
        if workload.status.failed {
            faults.push(name.fails(format!("{id} has failed.")).final_if(true));
        }
        let runs = self.snapshot.store.children(workload.meta).filter_map(|child| child.view::<Workload>());
        let old_runs = runs.filter(is_running).filter(|run| images(*run) != images(workload));
        faults
            .extend(old_runs.map(|run| name.fails(format!("{} still runs the old image of {id}.", run.id().local()))));
        faults
    }

    /// Whether a workload seems to run old configuration, while its report has no restart for that.
    pub fn awaits_operator(&self) -> bool {
        let state = |finding: &Finding| self.snapshot.stored.get(&finding.object.id()?)?.internal.workload.as_ref();
        self.findings(VerifyClaim::Config).filter_map(state).any(|state| !state.is_restarting())
    }

    /// Whether the finding says only that files changed which the kubelet refreshes. The process may well reload them.
    fn is_about_files(&self, finding: &Finding) -> bool {
        let resolved = self.all.iter().find(|resolved| resolved.workload.id().key() == finding.object);
        resolved.filter(|_| finding.code == Code::PodsRunOldConfig && !finding.alerts()).is_some_and(|resolved| {
            let stale = stale_inputs(&self.snapshot.ctx(), resolved);
            !stale.is_empty() && stale.iter().all(|input| is_refreshed_file(resolved, input))
        })
    }

    /// The app's secret providers that have not acted on what Git says now.
    fn failing_sources(&self) -> Vec<String> {
        let managed = self.snapshot.ctx().managed(self.app);
        let providers = managed.into_iter().filter_map(|(_, object)| object.view::<SecretProvider>());
        let fault = |provider: View<SecretProvider>| match &provider.state {
            ProviderState::Failing { message, .. } if provider.refresh == Refresh::OnChange => {
                Some(format!("{} is failing: {message}", provider.id().local()))
            }
            _ => None,
        };
        providers.filter_map(fault).collect()
    }

    pub fn config(&self) -> Result<Vec<Claim>, Unprovable> {
        let snapshot = self.snapshot;
        let (caveats, old): (Vec<_>, Vec<_>) =
            self.findings(VerifyClaim::Config).partition(|it| self.is_about_files(it));
        let mut faults: Vec<String> = old.into_iter().map(|it| old_config(snapshot, it)).collect();
        faults.extend(self.failing_sources());
        for resolved in self.long_lived() {
            let id = resolved.workload.id();
            let kinds: BTreeSet<Kind> = resolved.template().references.iter().map(|to| to.source.kind).collect();
            for kind in kinds.into_iter().filter(|kind| kind.is_config_object()) {
                faults.extend(not_listed(snapshot, kind, &id.namespace, ". Pass --ignore-config to skip this check")?);
            }
            let missing = resolved.missing(&snapshot.ctx());
            faults.extend(missing.iter().map(|source| format!("{} needs {source}, which is absent.", id.local())));
            let state = snapshot.stored.get(id).and_then(|status| status.internal.workload.as_ref());
            if state.is_some_and(|state| state.is_restarting()) {
                faults.push(format!("{} has not finished restarting after a configuration change.", id.local()));
            }
        }
        let mut claims: Vec<Claim> = faults.into_iter().map(|fault| ClaimName::Config.fails(fault)).collect();
        claims.extend(caveats.iter().map(|finding| ClaimName::Config.unchecked(&finding.message)));
        let ids = self.long_lived().map(|resolved| resolved.workload.id());
        let unconfirmed = text::list(ids.filter(|id| snapshot.unconfirmed.contains(id)).map(Id::local));
        if claims.is_empty() && !unconfirmed.is_empty() {
            claims.push(ClaimName::Config.unchecked(format!(
                "Only the operator's report says that no value changed since the pods of {unconfirmed} started. To \
                 check that it is up to date, allow listing Leases in the operator's namespace, or upgrade the operator."
            )));
        }
        Ok(ClaimName::Config.holds_unless(claims, "No pod runs old configuration."))
    }
}

/// The fault, if `kind` could not be listed.
fn not_listed(
    snapshot: &EvaluatedSnapshot,
    kind: Kind,
    namespace: &str,
    remedy: &'static str,
) -> Result<Option<String>, Unprovable> {
    let what = format!("{} in namespace {namespace}", kind.endpoint().plural);
    match snapshot.store.cache_status.get(kind, namespace) {
        CacheStatus::Forbidden => Err(Unprovable::Forbidden { what, remedy }),
        status => Ok((!status.is_known()).then(|| format!("The {what} could not be listed."))),
    }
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

fn old_config(snapshot: &EvaluatedSnapshot, finding: &Finding) -> String {
    let state = finding.object.id().and_then(|id| snapshot.stored.get(&id)?.internal.workload.as_ref());
    // Unless the operator is tracking a restart, the finding relies on managedFields times, which a label edit also
    // updates.
    let hint = match state {
        _ if finding.code != Code::PodsRunOldConfig => "",
        Some(state) if state.is_restarting() => "",
        Some(_) => " The operator's report does not settle that. If only a label changed, pass --ignore-config.",
        None => " If only a label changed, pass --ignore-config.",
    };
    format!("{}{hint}", finding.message)
}
