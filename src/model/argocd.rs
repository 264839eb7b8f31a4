//! Argo CD's Applications and AppProjects, and the annotations that Argo CD reads or sets on other objects.

use std::fmt;

use jiff::Timestamp;
use thin_vec::ThinVec;

use super::digest::Digest;
use super::glob::matches_glob;
use super::key::{Id, ObjectKey};
use super::kind::Kind;
use super::meta::{FieldManager, Meta, StringMap};
use super::name::Name;
use super::overrides::Override;
use super::refusal::ErrorClass;

pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
pub const INSTALLATION_ID: &str = "argocd.argoproj.io/installation-id";
/// Argo CD's default tracking label.
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
/// The tracking labels that count even without `argocd-cm`. Argo CD's own Helm chart configures the first.
pub const INSTANCE_LABELS: [&str; 2] = ["argocd.argoproj.io/instance", INSTANCE_LABEL];
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
/// By convention `NAME-VERSION`.
pub const CHART_LABEL: &str = "helm.sh/chart";
pub const REFRESH: &str = "argocd.argoproj.io/refresh";
/// The name of the entry that syncproof adds to an operation's `info`.
pub const OPERATION_MARKER: &str = "syncproof.dev/request";
pub const HYDRATE: &str = "argocd.argoproj.io/hydrate";
/// Argo CD reuses the render of an earlier revision if a commit touches none of these paths.
pub const GENERATE_PATHS: &str = "argocd.argoproj.io/manifest-generate-paths";
pub const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Application {
    pub project: Name,
    pub destination: Destination,
    /// The Git sources. For an app that uses the source hydrator, this is the branch that the app syncs.
    pub sources: Box<[AppSource]>,
    /// A digest of all Git sources, including inline values.
    pub sources_digest: Digest,
    /// `None` while auto-sync is off.
    pub auto_sync: Option<AutoSync>,
    pub sync_options: Box<[Name]>,
    pub ignore_rules: Box<[IgnoreRule]>,
    /// The owning ApplicationSet, which resets the app's spec and annotations to its template.
    pub application_set: Option<Name>,

    pub sync: SyncState,
    /// Such as `Healthy` or `Degraded`.
    pub health: Name,
    /// Set for an app that uses the source hydrator.
    pub hydration: Option<Box<Hydration>>,
    /// The target that Argo CD last compared with the cluster. It may differ from the target that was deployed.
    pub compared: SyncTarget,
    /// When Argo CD last compared the app with the latest revision.
    pub reconciled: Option<Timestamp>,
    /// The latest time at which the refresh annotation can have been set, if `managedFields` has one.
    pub refresh_requested: Option<Timestamp>,
    /// The full syncs that succeeded, oldest first.
    pub history: Box<[HistoryEntry]>,
    pub conditions: Box<[AppCondition]>,
    pub controller_namespace: Name,
    /// `status.resources` joined with the last sync's results, sorted.
    pub resources: Box<[ManagedResource]>,
    /// The rendered objects that Argo CD's `resource.exclusions` leave out, as `Kind/name`.
    pub excluded: Box<[Name]>,
    /// The object's `operation` field is set, so an operation is waiting to start or is running.
    pub operation_requested: bool,
    /// The latest operation that has started.
    pub operation: Option<Operation>,
    /// The objects that the latest operation, or the dry run of a server-side diff, failed on.
    pub errors: ThinVec<SyncError>,
    pub overrides: ThinVec<Override>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SyncError {
    /// An index into [`Application::resources`].
    pub resource: usize,
    pub class: ErrorClass,
    /// Redacted.
    pub message: Box<str>,
    /// The error is from a server-side diff, so no sync starts.
    pub is_from_diff: bool,
}

/// The state of the source hydrator, which renders the user's "dry" commits and pushes the result to another branch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hydration {
    pub is_running: bool,
    /// When the latest attempt failed, and its redacted message.
    pub failure: Option<(Timestamp, Box<str>)>,
    /// When an attempt last succeeded.
    pub succeeded: Option<Timestamp>,
    /// The commit that was last hydrated.
    pub dry_revision: Name,
    /// The commit that resulted.
    pub hydrated_revision: Name,
}

/// The names by which an Application means the cluster that it is in.
pub const IN_CLUSTER: [&str; 2] = ["https://kubernetes.default.svc", "in-cluster"];

/// A cluster's name or server URL, as Argo CD compares it.
pub fn cluster_name(text: &str) -> &str {
    text.trim().trim_end_matches('/')
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Destination {
    /// The destination is the cluster whose objects are in the store.
    pub local: bool,
    /// The cluster's server URL or name, for messages.
    pub cluster: Name,
    pub namespace: Name,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppSource {
    /// The repository URL, without credentials.
    pub repository: Name,
    /// The chart's name, or the path in the repository.
    pub path: Name,
    pub target_revision: Name,
    /// Helm's release name, if it is not the app's.
    pub release: Name,
    pub tool: Tool,
    /// The source is a chart in a Helm or OCI repository, so its revision is the chart's version.
    pub is_chart: bool,
    /// The plugin's name, and the names of its variables and parameters, in lower case.
    pub plugin_words: Box<str>,
    /// A values file is a URL, whose content can change without a commit.
    pub has_remote_values: bool,
}

/// The tool that renders a Git source.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString)]
pub enum Tool {
    Helm,
    Plugin,
    Kustomize,
    Directory,
    /// The Git source only provides value files to another Git source.
    #[strum(disabled)]
    None,
    /// Argo CD has not reported the tool yet.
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

impl IgnoreRule {
    pub fn matches(&self, group: &str, object: &ObjectKey) -> bool {
        (self.name.is_empty() || self.name == object.name)
            && (self.namespace.is_empty() || self.namespace == object.namespace)
            && matches_glob(&self.kind, &object.kind)
            && matches_glob(&self.group, group)
    }

    /// The first two segments of each JSON pointer and each simple jq path in the rule.
    pub fn paths(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let pointers = self.json_pointers.iter().map(|pointer| {
            let mut segments = pointer.trim_start_matches('/').split('/');
            (segments.next().unwrap_or_default(), segments.next())
        });
        let expressions = self.jq_expressions.iter().map(|expression| {
            let path = expression.trim().trim_start_matches('.');
            let (first, rest) = path.split_at(path.find(['.', '[', ' ', '|']).unwrap_or(path.len()));
            let key = rest.trim_matches(['.', '[', ']', '"']);
            let is_plain = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            (first, is_plain.then_some(key))
        });
        pointers.chain(expressions)
    }

    /// False if the rule certainly covers no data of a Secret or ConfigMap that Argo CD or Helm wrote.
    pub fn may_hide_data(&self) -> bool {
        let is_deployer = |name: &Name| {
            let manager = FieldManager { manager: name.as_str().into(), at: None };
            manager.is_sync() || manager.is_helm()
        };
        self.paths().any(|(field, _)| !matches!(field, "metadata" | "status" | "spec" | "type"))
            || self.managers.iter().any(is_deployer)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString, strum::Display)]
pub enum SyncState {
    Synced,
    OutOfSync,
    #[default]
    Unknown,
}

/// The revisions and Git sources that determine a render. Equal targets give equal manifests, unless the chart
/// generates values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SyncTarget {
    /// One revision per Git source. Empty if Argo CD has not reported them.
    pub revisions: Box<[Name]>,
    /// A digest that is comparable with [`Application::sources_digest`]. The default digest if Argo CD has not reported
    /// the Git sources.
    pub sources: Digest,
}

impl SyncTarget {
    /// Like `==`, but the Git sources are not compared if either target lacks them.
    pub fn matches(&self, other: &SyncTarget) -> bool {
        self.revisions == other.revisions && sources_match(self.sources, other.sources)
    }
}

/// Whether `revision` is a whole commit hash, and not a branch, a tag or a chart version.
pub fn is_commit_id(revision: &str) -> bool {
    revision.len() >= 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Abbreviates a commit hash as Git does. A chart version is returned unchanged.
pub fn short_revision(revision: &str) -> &str {
    if is_commit_id(revision) { &revision[..7] } else { revision }
}

pub fn without_credentials(url: &str) -> String {
    match url.split_once("://").zip(url.rsplit_once('@')) {
        Some(((scheme, _), (_, host_and_path))) => format!("{scheme}://{host_and_path}"),
        None => url.into(),
    }
}

fn sources_match(sources: Digest, others: Digest) -> bool {
    sources == others || [sources, others].contains(&Digest::default())
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HistoryEntry {
    pub target: SyncTarget,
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
    /// The object is rendered but never applied, as with `argocd.argoproj.io/hook: Skip`.
    pub is_skipped: bool,
    /// The app does not render the object any more. Never set for a hook.
    pub requires_pruning: bool,
    /// The result of the latest operation for this object.
    pub outcome: Option<ResourceResult>,
    /// Why the last sync failed on this object.
    pub failure: Option<SyncFailure>,
    /// For a hook, its images in the latest operation.
    pub images: ThinVec<Name>,
    /// The object is a spoke's own Application or AppProject. One of that name in the store is the hub's.
    pub is_shadowed: bool,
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
    /// The object's id in the store, if its kind is watched.
    pub fn id(&self) -> Option<Id> {
        let kind = Kind::find(&self.group, &self.kind).filter(|_| !self.is_shadowed)?;
        Some(Id::new(kind, &self.namespace, &self.name))
    }

    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.kind, &self.namespace, &self.name)
    }

    pub fn is_secret(&self) -> bool {
        self.group.is_empty() && self.kind == "Secret"
    }

    /// `KIND.VERSION.GROUP/NAME`, as kubectl takes it. `None` if a part could be read as a flag or change a URL.
    pub fn kubectl_name(&self) -> Option<String> {
        let is_word = |word: &Name| word.starts_with(|c: char| c.is_ascii_alphanumeric()) && !word.contains('/');
        let (kind, name) = (self.kind.to_lowercase(), &self.name);
        match self.group.as_str() {
            _ if !is_word(&self.kind) || name.contains('/') => None,
            "" | "apps" | "batch" => Some(format!("{kind}/{name}")),
            group => (is_word(&self.version) && is_word(&self.group))
                .then(|| format!("{kind}.{}.{group}/{name}", self.version)),
        }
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
    pub target: SyncTarget,
    /// The operation is limited to some resources, as every self-heal is.
    pub partial: bool,
    /// The operation is partial, or uses the `apply` strategy.
    pub skips_hooks: bool,
    pub dry_run: bool,
    pub automated: bool,
    /// The operation's own sync options, which may differ from the app's.
    pub sync_options: Box<[Name]>,
    /// The value of [`OPERATION_MARKER`]. Empty unless syncproof started the operation.
    pub marker: Name,
    pub retries: u32,
    /// How often self-heal has synced this revision. From Argo CD 3.3 on, time does not reset the count.
    pub self_heals: u32,
    /// What a self-heal pruned. The app lists such an object only if something has created it again.
    pub pruned: ThinVec<ManagedResource>,
    pub started: Option<Timestamp>,
    /// Argo CD also sets this time on a running operation that is waiting to retry.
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
    /// Whether the operation applies every resource and runs the hooks, regardless of whether it succeeds.
    pub fn is_full_sync(&self) -> bool {
        !self.skips_hooks && !self.dry_run
    }

    pub fn failed(&self) -> bool {
        matches!(self.phase, SyncPhase::Failed | SyncPhase::Error)
    }
}

impl Application {
    /// Records that the app is on a hub, and that the store's other objects are from its destination.
    pub fn bind_to_spoke(&mut self) {
        self.destination.local = true;
        for entry in &mut self.resources {
            entry.is_shadowed = Kind::find(&entry.group, &entry.kind).is_some_and(Kind::is_argocd);
        }
    }

    pub fn resource(&self, id: &Id) -> Option<&ManagedResource> {
        let (kind, name) = id.kind_and_name();
        let (kind, group) = kind.split_once('.').unwrap_or((kind, id.kind.endpoint().group));
        self.find_resource((&id.namespace, name, kind, group))
    }

    /// `key` is a [`ManagedResource::sort_key`].
    pub fn find_resource(&self, key: (&str, &str, &str, &str)) -> Option<&ManagedResource> {
        self.resources.binary_search_by(|managed| managed.sort_key().cmp(&key)).ok().map(|at| &self.resources[at])
    }

    /// The distinct namespaces of the app's resources.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        let next = |last: &&ManagedResource| {
            self.resources.get(self.resources.partition_point(|it| it.namespace <= last.namespace))
        };
        std::iter::successors(self.resources.first(), next).map(|resource| resource.namespace.as_str())
    }

    pub fn condition(&self, type_: &str) -> Option<&AppCondition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// The condition that prevents Argo CD from comparing or syncing the app.
    pub fn comparison_error(&self) -> Option<&AppCondition> {
        self.condition("InvalidSpecError").or_else(|| self.condition("ComparisonError"))
    }

    pub fn comparison_succeeded(&self) -> bool {
        self.sync != SyncState::Unknown && self.comparison_error().is_none()
    }

    /// Whether the Git sources are unchanged since the last comparison.
    pub fn compared_as_specified(&self) -> bool {
        sources_match(self.sources_digest, self.compared.sources)
    }

    /// The latest operation and its count, if it succeeded and the compared target has been synced `at_least` times.
    pub fn repeated_sync(&self, at_least: u32) -> Option<(&Operation, u32)> {
        let last = self.operation.as_ref().filter(|it| it.phase == SyncPhase::Succeeded && !it.dry_run)?;
        let by_hand = self.history.iter().rev().take_while(|entry| entry.target.matches(&last.target)).count();
        let count = if last.partial { last.self_heals } else { by_hand as u32 };
        // Argo CD treats a commit outside `manifest-generate-paths` as the same revision.
        let is_current = last.target.matches(&self.compared) || (last.self_heals > 0 && self.compared_as_specified());
        (count >= at_least && is_current && self.comparison_succeeded()).then_some((last, count))
    }

    /// The objects that are OutOfSync although [`Self::repeated_sync`] applied or pruned them.
    pub fn undone_resources(&self, at_least: u32) -> impl Iterator<Item = &ManagedResource> {
        const MOST: usize = 10;
        let was_written = |entry: &ManagedResource| match entry.outcome {
            Some(ResourceResult::Applied) => !entry.requires_pruning,
            outcome => outcome == Some(ResourceResult::Pruned) && entry.requires_pruning,
        };
        let candidates = if self.repeated_sync(at_least).is_some() { &self.resources[..] } else { &[] };
        candidates.iter().filter(move |entry| entry.out_of_sync && !entry.hook && was_written(entry)).take(MOST)
    }

    /// Whether no operation is waiting or running.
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
    /// True for an allow window, false for a deny window.
    pub allows: bool,
    pub schedule: Name,
    pub duration: Name,
    pub time_zone: Name,
    /// `applications`, `namespaces` and `clusters` hold globs.
    pub applications: Box<[Name]>,
    pub namespaces: Box<[Name]>,
    pub clusters: Box<[Name]>,
    /// Every non-empty list must match. Otherwise one matching list is enough.
    pub match_all: bool,
    /// Manual syncs are allowed even while the window blocks automatic syncs.
    pub manual_sync: bool,
}

/// How Argo CD treats an object that is a sync hook.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hook {
    /// Each full sync deletes the object, either before creating it again or after running it.
    pub deleted_by_sync: bool,
}

impl Hook {
    /// Returns `Some` if Argo CD's or Helm's annotations make the object a hook that runs during a sync.
    pub fn of(annotations: &StringMap) -> Option<Hook> {
        let has = |key: &str, words: &[&str]| annotations.list(key).any(|word| words.contains(&word));
        const PHASES: [&str; 7] = ["PreSync", "Sync", "PostSync", "SyncFail", "Skip", "PreDelete", "PostDelete"];
        // A valid Argo CD hook annotation overrides Helm's.
        let runs = if has("argocd.argoproj.io/hook", &PHASES) {
            has("argocd.argoproj.io/hook", &PHASES[..3])
        } else {
            has("helm.sh/hook", &["pre-install", "pre-upgrade", "post-install", "post-upgrade"])
        };
        let policy = |argocd: &str, helm: &str| {
            has("argocd.argoproj.io/hook-delete-policy", &[argocd]) || has("helm.sh/hook-delete-policy", &[helm])
        };
        // If there is no delete policy that Argo CD recognizes, it deletes the hook before creating it.
        runs.then(|| Hook {
            deleted_by_sync: policy("BeforeHookCreation", "before-hook-creation")
                || policy("HookSucceeded", "hook-succeeded")
                || !policy("HookFailed", "hook-failed"),
        })
    }
}

impl Meta {
    /// The instance name in the tracking annotation. `None` if the annotation was copied from another object.
    pub fn tracked_instance(&self) -> Option<&str> {
        let (instance, rest) = self.annotations.get(TRACKING_ID)?.split_once(':')?;
        let (group_kind, path) = rest.split_once(':')?;
        let (group, kind) = group_kind.split_once('/')?;
        let names_self = Kind::find(group, kind) == Some(self.id.kind)
            && path.split_once('/') == Some((&self.id.namespace, &self.id.name));
        // The longest instance name is a namespace, an underscore and a name.
        (names_self && (1..=63 + 1 + 253).contains(&instance.len())).then_some(instance)
    }

    pub fn hook(&self) -> Option<Hook> {
        Hook::of(&self.annotations)
    }

    pub fn has_sync_option(&self, option: &str) -> bool {
        self.annotations.list("argocd.argoproj.io/sync-options").any(|entry| entry == option)
    }
}
