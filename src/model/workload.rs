//! The common form of all workload kinds, and their pod templates.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::image::Image;
use super::kind::Kind;
use super::meta::StringMap;
use super::name::Name;
use super::placement::Placement;
use super::reference::Reference;
use super::view::View;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    pub template: Template,
    /// The Deployment that holds the template of a Rollout with `workloadRef`.
    pub template_from: Option<Name>,
    /// A Rollout's `workloadRef` names a ReplicaSet or a PodTemplate, whose template is not read.
    pub template_is_unread: bool,
    /// Set on a backup Job (a suspended copy that exists while a Job is re-created): the name of the original Job.
    pub backup_of: Option<Name>,
    /// The entries of all of Reloader's named lists on the workload and its template, separated by commas.
    pub reload_lists: Arc<str>,
    /// The desired number of pods.
    pub replicas: u32,
    pub update: Update,
    /// `maxUnavailable` is written as 0, and is not just a percentage that rounds down to 0.
    pub forbids_unavailable: bool,
    /// A StatefulSet with `podManagementPolicy: OrderedReady`, which replaces no pod while any pod is unready.
    pub is_ordered: bool,
    /// `spec.paused`, or `spec.suspend` of a Job or CronJob.
    pub paused: bool,
    /// `spec.paused` was last set with kubectl or in Argo CD.
    pub paused_by_hand: bool,
    /// A Rollout's `spec.restartAt`.
    pub restart_at: Option<Timestamp>,
    /// The last-applied manifest has null or empty template annotations, so the next apply removes the restart marker.
    pub apply_wipes_annotations: bool,
    pub progress_deadline: Option<SignedDuration>,
    pub min_ready_seconds: u32,
    /// Set only for a Deployment that needs a surge pod to roll out, and whose pods have required anti-affinity.
    pub placement: Option<Box<Placement>>,
    /// Only for the DaemonSet of the Secrets Store CSI driver: whether rotation is on.
    pub driver_rotates: Option<bool>,
    /// The names of a StatefulSet's `volumeClaimTemplates`.
    pub claim_templates: Box<[Name]>,
    /// A label of those templates that changes with each version of a chart, although the templates cannot change.
    pub claim_version_label: Option<&'static str>,
    /// Its selector has such a label.
    pub selects_by_version: bool,
    pub status: WorkloadStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ImageRole {
    Main,
    Helper,
}

impl<'a> View<'a, Workload> {
    /// The container of a long-lived workload whose name ends the workload's name, or else its first container.
    /// Sidecars are left out because they are shared tools with their own versions.
    pub fn main_container(self) -> Option<&'a Container> {
        let mut regular = self.facts.template.containers.iter().filter(|it| !it.init && !self.kind().is_batch());
        regular.clone().find(|it| self.name().ends_with(it.name.as_str())).or(regular.next())
    }

    /// Whether a pod with this revision is from the template that the workload's controller reports as current.
    pub fn has_revision(self, revision: &str) -> bool {
        matches!(self.kind(), Kind::Job | Kind::PodOwner) || (!revision.is_empty() && revision == self.status.revision)
    }

    /// The init containers, and all containers of a Job or CronJob.
    pub fn helper_containers(self) -> impl Iterator<Item = &'a Container> {
        self.facts.template.containers.iter().filter(move |it| it.init || self.kind().is_batch())
    }

    /// The base names of the images of the main container and the helpers.
    pub fn image_names(self) -> impl Iterator<Item = (&'a str, ImageRole)> {
        let helpers = self.helper_containers().map(|it| (it, ImageRole::Helper));
        let containers = helpers.chain(self.main_container().map(|it| (it, ImageRole::Main)));
        containers.filter_map(|(container, role)| Some((Image::parse(&container.image)?.base_name(), role)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Update {
    Rolling { surge: u32, unavailable: u32 },
    Recreate,
    OnDelete,
    Partitioned(u32),
}

impl Default for Update {
    fn default() -> Self {
        Update::Rolling { surge: 0, unavailable: 1 }
    }
}

/// What the workload's own controller reports.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkloadStatus {
    /// 0 if no controller has observed the workload.
    pub observed_generation: i64,
    /// For `workloadRef`: the generation of the Deployment that the Rollout has seen.
    pub observed_template_generation: i64,
    /// The current template's revision, comparable with [`ReplicaSet::revision`] or [`super::Pod::revision`].
    pub revision: Name,
    pub total: u32,
    pub updated: u32,
    pub ready: u32,
    pub deadline_exceeded: bool,
    /// A Rollout has gone back to its stable pods.
    pub aborted: bool,
    /// A StatefulSet has not yet had all pods ready at its latest revision.
    pub mid_update: bool,
    /// A canary or blue-green Rollout is waiting at a step.
    pub awaiting_promotion: bool,
    /// That step has a duration, after which the Rollout continues by itself.
    pub promotes_itself: bool,
    /// A Rollout's current template is its stable one.
    pub promoted: bool,
    /// When a Job completed or failed.
    pub finished: Option<Timestamp>,
    pub failed: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    /// Only the annotations that syncproof reads.
    pub annotations: StringMap,
    pub shape: TemplateShape,
    /// Regular containers first, in the order of the spec.
    pub containers: Box<[Container]>,
    pub references: Box<[Reference]>,
    /// PersistentVolumeClaims, by name.
    pub claims: Box<[Name]>,
    pub marker: Option<Marker>,
}

/// Whether the template has `metadata` and `metadata.annotations`. A JSON patch cannot add to a map that is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TemplateShape {
    #[default]
    NoMetadata,
    NoAnnotations,
    Annotated,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Container {
    pub name: Name,
    pub image: Name,
    pub init: bool,
    pub has_env: bool,
    /// Reloader's `STAKATER_*` variables, with their positions in `env`.
    pub reloader_variables: Box<[(Name, usize)]>,
}

/// The restart marker that a restart writes to the pod template: `<sequence>-<key id>-<inputs>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Marker {
    pub sequence: u32,
    pub key_id: Name,
    pub inputs: Name,
}

impl Marker {
    pub fn parse(text: &str) -> Option<Marker> {
        let (sequence, rest) = text.split_once('-')?;
        let (key_id, inputs) = rest.split_once('-')?;
        Some(Marker { sequence: sequence.parse().ok()?, key_id: key_id.into(), inputs: inputs.into() })
    }
}

impl std::fmt::Display for Marker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}-{}", self.sequence, self.key_id, self.inputs)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReplicaSet {
    /// A Deployment's revision number, or a Rollout's template hash.
    pub revision: Name,
}
