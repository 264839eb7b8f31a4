//! What must be true before a rollout counts as done. No I/O and no clock.

use std::collections::BTreeSet;

use super::{Expected, images};
use crate::api::{Code, Finding, text};
use crate::cli::look::Look;
use crate::inputs::{Command, Consumer, short_revision};
use crate::model::{
    Application, Coverage, Id, Kind, Member, Pod, REFRESH, Render, SyncPhase, SyncState, View, Workload,
};

pub struct Claim {
    pub holds: bool,
    /// What is so, or what is missing.
    pub text: String,
}

#[derive(Default)]
pub struct Proof {
    pub claims: Vec<Claim>,
    /// The operator vouches for some pods, and may not have written down a change of this very moment.
    pub rests_on_reports: bool,
}

impl Proof {
    /// `refreshed` is what the app showed after our hard refresh. The error is something that waiting cannot cure.
    pub fn of<'a>(
        look: &'a Look,
        app: View<'a, Application>,
        expected: &Expected,
        refreshed: Option<&Render>,
    ) -> Result<Self, String> {
        let mut proof = Self::default();
        proof.settle(sync_faults(app, expected), format!("Argo CD says Synced at {}.", revisions(&app.compared)));
        proof.render(look, app, expected, refreshed);

        let (consumers, pods) = proof.gather(look, app)?;
        for consumer in consumers.iter().filter(|consumer| !consumer.workload.kind().is_batch()) {
            let ready = text::count(consumer.pods.len(), "ready pod");
            proof.settle(
                rollout_fault(consumer),
                format!("{} has {ready} and no old one.", consumer.workload.id().local()),
            );
        }
        for pod in &pods {
            let name = pod.id().local();
            proof.settle((!pod.ready).then(|| format!("{name} is not ready.")), format!("{name} is ready."));
        }
        for image in &expected.images {
            proof.claims.extend(images::claims(image, &expected.images, &consumers, &pods));
        }

        let findings = |codes: &'static [Code]| {
            let statuses = consumers.iter().filter_map(|consumer| look.reports.get(consumer.workload.id()));
            statuses.flat_map(|status| status.own_findings()).filter(move |finding| codes.contains(&finding.code))
        };
        let skew = findings(&[Code::ImageSkew, Code::ReplicaDigestsDiverge]).filter(|finding| finding.alerts());
        let faults: Vec<_> = skew.map(|finding| finding.message.clone()).chain(job_faults(look, &consumers)).collect();
        if !faults.is_empty() || consumers.iter().any(|consumer| consumer.workload.kind().is_batch()) {
            proof.settle(faults, "No Job or CronJob lags.".into());
        }
        if !expected.ignore_config {
            let stale = findings(&[Code::PodsRunOldConfig, Code::RestartHeld]).map(old_config).collect();
            proof.config(look, &consumers, stale)?;
        }
        Ok(proof)
    }

    pub fn holds(&self) -> bool {
        self.missing().next().is_none()
    }

    pub fn missing(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| !claim.holds)
    }

    fn lacks(&mut self, text: String) {
        self.claims.push(Claim { holds: false, text });
    }

    fn settle(&mut self, faults: impl IntoIterator<Item = String>, otherwise: String) {
        let before = self.claims.len();
        faults.into_iter().for_each(|fault| self.lacks(fault));
        if self.claims.len() == before {
            self.claims.push(Claim { holds: true, text: otherwise });
        }
    }

    /// Argo CD's own `status.sync.revision` is never proof.
    fn render(&mut self, look: &Look, app: View<Application>, expected: &Expected, refreshed: Option<&Render>) {
        let (render, revision) = (&app.compared, revisions(&app.compared));
        let synced = match &app.operation {
            Some(last)
                if last.render == *render && last.phase == SyncPhase::Succeeded && !last.dry_run && !last.partial =>
            {
                true
            }
            _ => app.history.last().is_some_and(|deployed| deployed.render == *render),
        };
        if !expected.is_in(render) || render.revisions.is_empty() {
            // The claim about the sync has said so.
        } else if refreshed == Some(render) {
            self.settle(None, format!("A hard refresh rendered {revision} anew."));
        } else if synced {
            self.settle(None, format!("A full sync deployed {revision}."));
        } else if !expected.images.iter().any(|image| images::tells_versions_apart(image)) {
            self.lacks(format!(
                "No full sync has deployed {revision}, so the render may be stale. Pass --image with the tag of one \
                 build or --hard-refresh, or run `{}`.",
                Command::syncproof(&look.settings, "sync", app)
            ));
        }
    }

    /// The app's workloads and its bare pods.
    fn gather<'a>(
        &mut self,
        look: &'a Look,
        app: View<'a, Application>,
    ) -> Result<(Vec<Consumer<'a>>, Vec<View<'a, Pod>>), String> {
        let (scene, before) = (look.scene(), self.claims.len());
        let linked: BTreeSet<&Id> = scene.managed(app).into_iter().map(|(_, object)| &object.meta.id).collect();
        let (mut consumers, mut pods) = (Vec::new(), Vec::new());
        for (entry, id) in app.resources.iter().filter_map(|entry| Some((entry, entry.id()?))) {
            let through: &[Kind] = match id.kind {
                Kind::Deployment | Kind::Rollout => &[Kind::ReplicaSet, Kind::Pod],
                Kind::CronJob => &[Kind::Job],
                Kind::Job | Kind::Pod => &[],
                kind if kind.is_workload() => &[Kind::Pod],
                _ => continue,
            };
            for kind in [id.kind].iter().chain(through) {
                self.needs(look, *kind, &id.namespace, "")?;
            }
            let consumer = look.model.get::<Workload>(&id).and_then(|workload| Consumer::gather(&scene, workload));
            match (look.model.object(&id), consumer, look.model.get::<Pod>(&id)) {
                // Hooks and finished Jobs are deleted in their normal course.
                (None, ..)
                    if entry.hook
                        || id.kind == Kind::Job
                        || !look.model.coverage.get(id.kind, &id.namespace).is_known() => {}
                (None, ..) => self.lacks(format!("{id} does not exist.")),
                _ if !linked.contains(&id) => {
                    return Err(format!(
                        "{} lists {id}, which does not name it in return. If Argo CD runs in that namespace, add it to \
                         --argocd-namespaces",
                        app.id()
                    ));
                }
                (_, Some(consumer), _) => consumers.push(consumer),
                (_, _, Some(pod)) => pods.extend((!pod.finished).then_some(pod)),
                _ => self.lacks(format!("{id} has no pod template that can be read.")),
            }
        }
        if consumers.is_empty() && pods.is_empty() && self.claims.len() == before {
            self.lacks("The app lists no workload, so no pod can prove anything.".into());
        }
        Ok((consumers, pods))
    }

    fn needs(&mut self, look: &Look, kind: Kind, namespace: &str, remedy: &str) -> Result<(), String> {
        let what = format!("{} in namespace {namespace}", kind.endpoint().plural);
        match look.model.coverage.get(kind, namespace) {
            Coverage::Forbidden => return Err(format!("there is no proof without permission to list {what}{remedy}")),
            coverage if coverage.is_known() => {}
            _ => self.lacks(format!("The {what} could not be listed.")),
        }
        Ok(())
    }

    fn config(&mut self, look: &Look, consumers: &[Consumer], mut faults: Vec<String>) -> Result<(), String> {
        let before = self.claims.len();
        for consumer in consumers.iter().filter(|consumer| !consumer.workload.kind().is_batch()) {
            let id = consumer.workload.id();
            let kinds: BTreeSet<Kind> = consumer.template().references.iter().map(|to| to.source.kind).collect();
            for kind in kinds.into_iter().filter(|kind| kind.is_source()) {
                self.needs(look, kind, &id.namespace, ". Pass --ignore-config to do without")?;
            }
            let gone = consumer.missing(&look.scene());
            faults.extend(gone.iter().map(|source| format!("{} needs {source}, which is absent.", id.local())));
            let memory = look.stored.get(id).and_then(|status| status.internal.workload.as_ref());
            self.rests_on_reports |= memory.is_some();
            if memory.is_some_and(|memory| memory.pending.is_some() || memory.rollout.is_some()) {
                faults.push(format!("{} has not finished restarting for a changed source.", id.local()));
            }
        }
        if !faults.is_empty() || self.claims.len() == before {
            self.settle(faults, "No pod runs old configuration.".into());
        }
        Ok(())
    }
}

fn revisions(render: &Render) -> String {
    text::list(render.revisions.iter().map(|revision| short_revision(revision)))
}

fn sync_faults(app: View<Application>, expected: &Expected) -> Option<String> {
    let failed = app.operation.as_ref().filter(|last| last.failed() && !last.dry_run && last.render == app.compared);
    Some(if let Some(error) = app.condition("ComparisonError") {
        format!("Argo CD cannot compare the app: {}", error.message)
    } else if app.compared.revisions.is_empty() || app.compared.sources != app.sources_digest {
        "Argo CD has not compared the app's present sources yet.".into()
    } else if !expected.is_in(&app.compared) {
        let wanted = text::list(expected.revisions.iter().map(|revision| short_revision(revision)));
        format!("Argo CD is at {}, and not at {wanted}.", revisions(&app.compared))
    } else if app.meta.annotations.get(REFRESH).is_some() {
        "A refresh is under way.".into()
    } else if !app.is_idle() {
        "A sync is under way.".into()
    } else if let Some(last) = failed {
        format!("The sync of {} failed: {}", revisions(&last.render), last.message)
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

fn rollout_fault(consumer: &Consumer) -> Option<String> {
    let (workload, name) = (consumer.workload, consumer.workload.id().local());
    if workload.meta.deleting {
        return Some(format!("{name} is being deleted."));
    }
    if !consumer.is_observed() {
        return Some(format!("The controller of {name} has not seen its latest spec."));
    }
    let (new, old): (Vec<&Member>, Vec<&Member>) =
        consumer.pods.iter().partition(|it| it.current && !it.pod.meta.deleting);
    let ready = new.iter().filter(|member| member.pod.ready).count();
    let wanted = new.len().max(workload.replicas as usize);
    let mut faults = Vec::new();
    if ready < wanted {
        let reasons = new.iter().flat_map(|member| {
            let waiting = member.pod.facts.containers.iter().map(|process| process.waiting.as_str());
            waiting.chain(member.pod.unschedulable.as_ref().map(|_| "Unschedulable"))
        });
        let reasons = text::list(reasons.filter(|reason| !reason.is_empty()).collect::<BTreeSet<_>>());
        let why = if reasons.is_empty() { reasons } else { format!(" ({reasons})") };
        faults.push(format!("{ready} of {wanted} new pods ready{why}"));
    }
    if !old.is_empty() {
        faults.push(format!("{} left", text::count(old.len(), "old pod")));
    }
    // A paused Deployment makes no new revision, so its old pods pass for current.
    if faults.is_empty() && workload.kind() != Kind::DaemonSet && workload.progress.updated < workload.replicas {
        let paused = if workload.paused { ", and is paused" } else { "" };
        faults.push(format!("{} of {} pods updated{paused}", workload.progress.updated, workload.replicas));
    }
    (!faults.is_empty()).then(|| format!("{name} has {}.", faults.join(", and ")))
}

fn job_faults(look: &Look, consumers: &[Consumer]) -> Vec<String> {
    let is_running = |job: &View<Workload>| job.kind() == Kind::Job && job.progress.finished.is_none() && !job.paused;
    let images =
        |workload: View<Workload>| workload.template.containers.iter().map(|it| it.image.clone()).collect::<Vec<_>>();
    let mut faults = Vec::new();
    for workload in consumers.iter().map(|consumer| consumer.workload) {
        if is_running(&workload) {
            faults.push(format!("{} has not finished.", workload.id().local()));
        }
        if workload.progress.failed {
            faults.push(format!("{} has failed.", workload.id().local()));
        }
        let runs = look.model.children(workload.meta).filter_map(|child| child.view::<Workload>()).filter(is_running);
        let old_runs = runs.filter(|run| images(*run) != images(workload));
        faults.extend(
            old_runs.map(|run| format!("{} still runs the old image of {}.", run.id().local(), workload.id().local())),
        );
    }
    faults
}

fn old_config(finding: &Finding) -> String {
    let is_guess = finding.code == Code::PodsRunOldConfig && finding.message.contains("probably");
    let way_out = if is_guess { " If only a label changed, pass --ignore-config." } else { "" };
    format!("{}{way_out}", finding.message)
}
