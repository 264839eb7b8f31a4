//! Argo CD's objects, and the marks that it leaves on others.

use std::fmt;

use jiff::Timestamp;

use super::digest::Digest;
use super::key::{Id, ObjectKey};
use super::kind::Kind;
use super::meta::{Meta, StringMap};
use super::name::Name;

pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
pub const REFRESH: &str = "argocd.argoproj.io/refresh";
/// The name of our entry in an operation's `info`.
pub const OPERATION_MARKER: &str = "syncproof.dev/request";
pub const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Application {
    pub project: Name,
    pub destination: Destination,
    /// For a hydrator app, the branch that it syncs.
    pub sources: Box<[AppSource]>,
    /// Stands for all of the sources, inline values included.
    pub sources_digest: Digest,
    /// `None` while auto-sync is off.
    pub auto_sync: Option<AutoSync>,
    pub sync_options: Box<[Name]>,
    pub ignore_rules: Box<[IgnoreRule]>,
    /// The ApplicationSet that resets its spec and annotations to a template.
    pub application_set: Option<Name>,

    pub sync: SyncState,
    /// What was last compared with the cluster, which need not be what was deployed.
    pub compared: SyncTarget,
    /// The last comparison with the latest revision.
    pub reconciled: Option<Timestamp>,
    /// No earlier than when the refresh annotation was set, if `managedFields` tells.
    pub refresh_requested: Option<Timestamp>,
    /// The full syncs that succeeded, oldest first.
    pub history: Box<[HistoryEntry]>,
    pub conditions: Box<[AppCondition]>,
    pub controller_namespace: Name,
    /// `status.resources` joined with the last sync's results, sorted.
    pub resources: Box<[ManagedResource]>,
    /// `operation` is set: one is waiting to start, or running.
    pub operation_requested: bool,
    /// The latest one that has started.
    pub operation: Option<Operation>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Destination {
    /// It is the cluster that the model describes.
    pub local: bool,
    /// The server or the name, for messages.
    pub cluster: Name,
    pub namespace: Name,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppSource {
    /// Without credentials.
    pub repository: Name,
    /// The chart's name, or the path in the repository.
    pub path: Name,
    pub target_revision: Name,
    /// Helm's release name, if it is not the app's.
    pub release: Name,
    pub tool: Tool,
}

/// What renders a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString)]
pub enum Tool {
    Helm,
    Plugin,
    Kustomize,
    Directory,
    /// The source only lends value files to another.
    #[strum(disabled)]
    None,
    /// Argo CD has not said yet.
    #[default]
    #[strum(disabled)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct AutoSync {
    pub self_heal: bool,
    pub prune: bool,
}

/// An entry of `spec.ignoreDifferences`. Group and kind are globs; an empty name or namespace matches all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IgnoreRule {
    pub group: Name,
    pub kind: Name,
    pub namespace: Name,
    pub name: Name,
    pub json_pointers: Box<[Name]>,
    pub jq_expressions: Box<[Name]>,
    pub managers: Box<[Name]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString, strum::Display)]
pub enum SyncState {
    Synced,
    OutOfSync,
    #[default]
    Unknown,
}

/// All that a render should depend on. Two equal ones give equal manifests, unless the chart invents values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SyncTarget {
    /// One per source; empty if Argo CD has not said.
    pub revisions: Box<[Name]>,
    /// Comparable with [`Application::sources_digest`]. The default if Argo CD has not said.
    pub sources: Digest,
}

impl SyncTarget {
    /// Like equality, but sources that were not recorded make no difference.
    pub fn matches(&self, other: &SyncTarget) -> bool {
        self.revisions == other.revisions && agree(self.sources, other.sources)
    }
}

fn agree(sources: Digest, others: Digest) -> bool {
    sources == others || [sources, others].contains(&Digest::default())
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HistoryEntry {
    pub render: SyncTarget,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppCondition {
    /// Such as `ComparisonError`.
    pub type_: Name,
    /// Redacted.
    pub message: Box<str>,
    /// When the message last changed.
    pub since: Option<Timestamp>,
}

/// An object that an Application says it manages.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ManagedResource {
    pub group: Name,
    pub version: Name,
    pub kind: Name,
    pub namespace: Name,
    pub name: Name,
    pub hook: bool,
    pub out_of_sync: bool,
    /// It is no longer rendered. Never set for a hook.
    pub requires_pruning: bool,
    /// What the latest operation did with it.
    pub outcome: Option<ResourceResult>,
    /// Why the last sync failed on it.
    pub failure: Option<SyncFailure>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResourceResult {
    /// Applied, or for a hook, created and finished.
    Applied,
    /// A hook that has not finished.
    Running,
    Pruned,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SyncFailure {
    /// `metadata.resourceVersion … must be specified for an update`.
    ResourceVersion,
    Other,
}

impl ManagedResource {
    /// Its identity in the model, if its kind is watched.
    pub fn id(&self) -> Option<Id> {
        Kind::find(&self.group, &self.kind).map(|kind| Id::new(kind, &self.namespace, &self.name))
    }

    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.kind, &self.namespace, &self.name)
    }

    pub fn is_secret(&self) -> bool {
        self.group.is_empty() && self.kind == "Secret"
    }

    pub fn sort_key(&self) -> (&str, &str, &str, &str) {
        (&self.namespace, &self.name, &self.kind, &self.group)
    }
}

impl fmt::Display for ManagedResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Operation {
    pub phase: SyncPhase,
    /// The phase is Running or Terminating.
    pub running: bool,
    pub waits_for_window: bool,
    /// Redacted.
    pub message: Box<str>,
    pub render: SyncTarget,
    /// It was limited to some resources, as each self-heal is.
    pub partial: bool,
    /// It was partial, or used the `apply` strategy.
    pub skips_hooks: bool,
    pub dry_run: bool,
    pub automated: bool,
    /// Its own, which need not be the app's.
    pub sync_options: Box<[Name]>,
    /// Empty unless we started it.
    pub marker: Name,
    pub retries: u32,
    pub started: Option<Timestamp>,
    /// Set on a running operation while it waits to retry.
    pub finished: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString, strum::Display)]
pub enum SyncPhase {
    Running,
    Terminating,
    Succeeded,
    Failed,
    Error,
    #[default]
    Unknown,
}

impl Operation {
    /// Whether it applies every resource and runs the hooks. This says nothing about its outcome.
    pub fn is_full_sync(&self) -> bool {
        !self.skips_hooks && !self.dry_run
    }

    pub fn failed(&self) -> bool {
        matches!(self.phase, SyncPhase::Failed | SyncPhase::Error)
    }
}

impl Application {
    pub fn resource(&self, id: &Id) -> Option<&ManagedResource> {
        let key = (id.namespace.as_str(), id.name.as_str(), id.kind.name(), id.kind.endpoint().group);
        self.resources.binary_search_by(|managed| managed.sort_key().cmp(&key)).ok().map(|at| &self.resources[at])
    }

    pub fn condition(&self, type_: &str) -> Option<&AppCondition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// The condition that keeps Argo CD from comparing or syncing it.
    pub fn comparison_error(&self) -> Option<&AppCondition> {
        self.condition("InvalidSpecError").or_else(|| self.condition("ComparisonError"))
    }

    /// The sources have not been edited since the last comparison.
    pub fn compared_as_specified(&self) -> bool {
        agree(self.sources_digest, self.compared.sources)
    }

    /// No operation is waiting or running.
    pub fn is_idle(&self) -> bool {
        !self.operation_requested && !self.operation.as_ref().is_some_and(|operation| operation.running)
    }
}

/// An AppProject.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    pub windows: Box<[SyncWindow]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SyncWindow {
    /// Otherwise it denies.
    pub allows: bool,
    pub schedule: Name,
    pub duration: Name,
    pub time_zone: Name,
    /// Globs, as are the next two.
    pub applications: Box<[Name]>,
    pub namespaces: Box<[Name]>,
    pub clusters: Box<[Name]>,
    /// Each list that is given must match, and not just one of them.
    pub match_all: bool,
    /// A person may sync regardless.
    pub manual_sync: bool,
}

/// How Argo CD treats an object that is a sync hook.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hook {
    /// Each full sync deletes it, before creating it anew or after running it.
    pub deleted_by_sync: bool,
}

impl Hook {
    /// Whether an object so annotated is a hook that runs during a sync, in Argo CD's spelling or in Helm's.
    pub fn of(annotations: &StringMap) -> Option<Hook> {
        let has = |key: &str, words: &[&str]| annotations.list(key).any(|word| words.contains(&word));
        const PHASES: [&str; 7] = ["PreSync", "Sync", "PostSync", "SyncFail", "Skip", "PreDelete", "PostDelete"];
        // A valid annotation of Argo CD's own overrides Helm's.
        let runs = if has("argocd.argoproj.io/hook", &PHASES) {
            has("argocd.argoproj.io/hook", &PHASES[..3])
        } else {
            has("helm.sh/hook", &["pre-install", "pre-upgrade", "post-install", "post-upgrade"])
        };
        let policy = |argocd: &str, helm: &str| {
            has("argocd.argoproj.io/hook-delete-policy", &[argocd]) || has("helm.sh/hook-delete-policy", &[helm])
        };
        // With no policy that it knows, Argo CD deletes the hook before creating it.
        runs.then(|| Hook {
            deleted_by_sync: policy("BeforeHookCreation", "before-hook-creation")
                || policy("HookSucceeded", "hook-succeeded")
                || !policy("HookFailed", "hook-failed"),
        })
    }
}

impl Meta {
    /// The instance name in the tracking annotation, unless that was copied from another object.
    pub fn tracked_instance(&self) -> Option<&str> {
        let (instance, rest) = self.annotations.get(TRACKING_ID)?.split_once(':')?;
        let (group_kind, path) = rest.split_once(':')?;
        let (group, kind) = group_kind.split_once('/')?;
        let names_self = Kind::find(group, kind) == Some(self.id.kind)
            && path.split_once('/') == Some((&self.id.namespace, &self.id.name));
        // At most a namespace, an underscore and a name.
        (names_self && (1..=63 + 1 + 253).contains(&instance.len())).then_some(instance)
    }

    pub fn hook(&self) -> Option<Hook> {
        Hook::of(&self.annotations)
    }

    pub fn has_sync_option(&self, option: &str) -> bool {
        self.annotations.list("argocd.argoproj.io/sync-options").any(|entry| entry == option)
    }
}
