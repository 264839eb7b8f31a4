//! A workload with everything gathered that its checks and its restart need.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Policy, Scene};
use crate::api::text;
use crate::model::{Kind, LocalId, Lookup, Member, Name, Source, Template, View, Workload};

pub struct Consumer<'a> {
    pub workload: View<'a, Workload>,
    /// What holds the pod template: the workload itself, except under `workloadRef`.
    pub holder: View<'a, Workload>,
    /// `None` unless it has opted in.
    pub policy: Option<Policy<'a>>,
    pub pods: Vec<Member<'a>>,
    /// When a CronJob's newest Job was created.
    pub latest_run: Option<Timestamp>,
}

/// A source that pods cannot start without.
pub struct Missing {
    pub source: LocalId,
    /// Empty if the whole source is absent.
    pub keys: Vec<Name>,
}

impl<'a> Consumer<'a> {
    /// `None` while the Deployment behind a `workloadRef` is absent.
    pub fn gather(scene: &Scene<'a>, workload: View<'a, Workload>) -> Option<Self> {
        let holder = scene.model.template_holder(workload)?;
        let policy = Policy::of(scene, workload.meta, &holder.facts.template.annotations);
        let runs = (workload.kind() == Kind::CronJob).then(|| scene.model.children(workload.meta));
        let latest_run = runs.into_iter().flatten().map(|job| job.meta.created).max();
        Some(Self { workload, holder, policy, pods: scene.model.pods(workload), latest_run })
    }

    pub fn template(&self) -> &'a Template {
        &self.holder.facts.template
    }

    /// The pods that are not on their way out.
    pub fn live_pods(&self) -> impl Iterator<Item = &Member<'a>> {
        self.pods.iter().filter(|member| !member.pod.meta.deleting)
    }

    /// Whether its controller has seen the latest spec.
    pub fn is_observed(&self) -> bool {
        let progress = &self.workload.progress;
        progress.observed_generation >= self.workload.meta.generation
            && (self.workload.template_from.is_none()
                || progress.observed_template_generation >= self.holder.meta.generation)
    }

    pub fn missing(&self, scene: &Scene) -> Vec<Missing> {
        let mut missing: BTreeMap<&LocalId, Vec<Name>> = BTreeMap::new();
        for reference in self.template().references.iter().filter(|to| !to.optional && to.source.kind.is_source()) {
            match (scene.model.lookup::<Source>(&reference.source.within(self.workload.namespace())), &reference.key) {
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
