//! A workload with everything gathered that its checks and its restart need.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::opt_in::RestartPolicy;
use crate::api::text;
use crate::decide::context::Context;
use crate::model::{ConfigObject, Kind, LocalId, Lookup, Name, OwnedPod, Template, View, Workload};

pub struct ResolvedWorkload<'a> {
    pub workload: View<'a, Workload>,
    /// What holds the pod template: the workload itself, except under `workloadRef`.
    pub template_owner: View<'a, Workload>,
    /// `None` unless it has opted in.
    pub policy: Option<RestartPolicy<'a>>,
    pub pods: Vec<OwnedPod<'a>>,
    /// When a CronJob's newest Job was created.
    pub latest_run: Option<Timestamp>,
}

/// A source that pods cannot start without.
pub struct Missing {
    pub source: LocalId,
    /// Empty if the whole source is absent.
    pub keys: Vec<Name>,
}

impl<'a> ResolvedWorkload<'a> {
    /// `None` while the Deployment behind a `workloadRef` is absent.
    pub fn of(ctx: &Context<'a>, workload: View<'a, Workload>) -> Option<Self> {
        let template_owner = ctx.store.template_owner(workload)?;
        let policy = RestartPolicy::of(ctx, workload.meta, &template_owner.facts.template.annotations);
        let runs = (workload.kind() == Kind::CronJob).then(|| ctx.store.children(workload.meta));
        let latest_run = runs.into_iter().flatten().map(|job| job.meta.created).max();
        Some(Self { workload, template_owner, policy, pods: ctx.store.pods(workload), latest_run })
    }

    pub fn template(&self) -> &'a Template {
        &self.template_owner.facts.template
    }

    /// The pods that are not on their way out.
    pub fn live_pods(&self) -> impl Iterator<Item = &OwnedPod<'a>> {
        self.pods.iter().filter(|owned| !owned.pod.meta.deleting)
    }

    /// Whether its controller has seen the latest spec.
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
                (Lookup::Absent, _) => drop(missing.entry(&reference.source).or_default()),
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

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.keys.len() {
            0 => write!(f, "{}", self.source),
            1 => write!(f, "key {} of {}", text::list(&self.keys), self.source),
            _ => write!(f, "keys {} of {}", text::list(&self.keys), self.source),
        }
    }
}
