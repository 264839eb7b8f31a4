//! Gathers a workload's pod template, restart policy and pods, for its checks and its restart.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::opt_in::RestartPolicy;
use crate::api::annotations::RESTART;
use crate::api::{InputId, text};
use crate::decide::context::Context;
use crate::model::{ConfigObject, Kind, LocalId, Lookup, Name, OwnedPod, Pod, Template, View, Workload};

pub struct ResolvedWorkload<'a> {
    pub workload: View<'a, Workload>,
    /// The workload that holds the pod template: `workload` itself, or the Deployment behind a Rollout's `workloadRef`.
    pub template_owner: View<'a, Workload>,
    /// `None` unless the workload has opted in.
    pub policy: Option<RestartPolicy<'a>>,
    pub pods: Vec<OwnedPod<'a>>,
    /// When a CronJob's newest Job was created.
    pub latest_run: Option<Timestamp>,
}

/// A Secret or ConfigMap, or some of its keys, that pods require and that does not exist.
pub struct Missing {
    pub source: LocalId,
    /// Empty if the whole object is absent.
    pub keys: Vec<Name>,
}

impl<'a> ResolvedWorkload<'a> {
    /// `None` while the Deployment behind a `workloadRef` is absent.
    pub fn of(ctx: &Context<'a>, workload: View<'a, Workload>) -> Option<Self> {
        let template_owner = ctx.store.template_owner(workload)?;
        let policy = RestartPolicy::of(ctx, workload.meta, &template_owner.facts.template.annotations);
        let latest_run = match workload.kind() {
            Kind::CronJob => ctx.store.children(workload.meta).map(|job| job.meta.created).max(),
            _ => None,
        };
        Some(Self { workload, template_owner, policy, pods: ctx.store.pods(workload), latest_run })
    }

    pub fn template(&self) -> &'a Template {
        &self.template_owner.facts.template
    }

    /// The pods that are not terminating.
    pub fn live_pods(&self) -> impl Iterator<Item = &OwnedPod<'a>> {
        self.pods.iter().filter(|owned| !owned.pod.meta.deleting)
    }

    /// Whether a restart for `inputs` replaces `pod`. The pods of another operator opt in one by one, and each may read
    /// other objects. Empty `inputs` stand for any input.
    pub fn is_affected(&self, pod: View<Pod>, inputs: &[InputId]) -> bool {
        let reads = |input: &InputId| pod.references().iter().any(|reference| input.overlaps(reference));
        self.workload.kind() != Kind::PodOwner
            || (pod.meta.annotations.get(RESTART) == self.workload.meta.annotations.get(RESTART)
                && (inputs.is_empty() || inputs.iter().any(reads)))
    }

    /// Whether the workload's controller has observed the latest spec.
    pub fn is_observed(&self) -> bool {
        let status = &self.workload.status;
        status.observed_generation >= self.workload.meta.generation
            && (self.workload.template_from.is_none()
                || status.observed_template_generation >= self.template_owner.meta.generation)
    }

    pub fn missing(&self, ctx: &Context) -> Vec<Missing> {
        let mut missing: BTreeMap<&LocalId, Vec<Name>> = BTreeMap::new();
        for reference in
            self.template().references.iter().filter(|to| !to.optional && to.source.kind.is_config_object())
        {
            match (
                ctx.store.lookup::<ConfigObject>(&reference.source.within(self.workload.namespace())),
                &reference.key,
            ) {
                (Lookup::Absent, _) => {
                    missing.entry(&reference.source).or_default();
                }
                (Lookup::Found(source), Some(key)) if source.key(key).is_none() => {
                    missing.entry(&reference.source).or_default().push(key.clone());
                }
                _ => {}
            }
        }
        let entry = |(source, mut keys): (&LocalId, Vec<Name>)| {
            keys.dedup();
            Missing { source: source.clone(), keys }
        };
        missing.into_iter().map(entry).collect()
    }
}

pub fn may_start_pods(workload: View<Workload>) -> bool {
    let idle =
        workload.replicas == 0 || workload.status.finished.is_some() || (workload.kind().is_batch() && workload.paused);
    !(idle || workload.meta.is_scheduled_job() || workload.meta.deleting)
}

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.keys.len() {
            0 => write!(f, "{}", self.source),
            1 => write!(f, "key {} of {}", text::list(&self.keys), self.source),
            _ => write!(f, "keys {} of {}", text::list(&self.keys), self.source),
        }
    }
}
