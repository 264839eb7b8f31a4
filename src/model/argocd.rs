//! Argo CD's objects, and the marks that it leaves on others.

use jiff::Timestamp;

use super::{Id, Kind, Meta, Name};

pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Application {
    pub destination: Destination,
    pub sync_options: Box<[Name]>,
    /// `status.resources` joined with the last sync's results, sorted.
    pub resources: Box<[Managed]>,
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

/// An object that an Application says it manages.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Managed {
    pub group: Name,
    pub version: Name,
    pub kind: Name,
    pub namespace: Name,
    pub name: Name,
    pub hook: bool,
    pub out_of_sync: bool,
    /// Why the last sync failed on it.
    pub failure: Option<SyncFailure>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SyncFailure {
    /// `metadata.resourceVersion … must be specified for an update`.
    ResourceVersion,
    Other,
}

impl Managed {
    /// Its identity in the model, if its kind is watched.
    pub fn id(&self) -> Option<Id> {
        Kind::find(&self.group, &self.kind).map(|kind| Id::new(kind, &self.namespace, &self.name))
    }

    pub fn sort_key(&self) -> (&str, &str, &str, &str) {
        (&self.namespace, &self.name, &self.kind, &self.group)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Operation {
    pub running: bool,
    pub waits_for_window: bool,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
}

impl Application {
    pub fn resource(&self, id: &Id) -> Option<&Managed> {
        let key = (id.namespace.as_str(), id.name.as_str(), id.kind.name(), id.kind.endpoint().group);
        self.resources.binary_search_by(|managed| managed.sort_key().cmp(&key)).ok().map(|at| &self.resources[at])
    }
}

/// An AppProject.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {}

/// How Argo CD treats an object that is a sync hook.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hook {
    /// Each full sync deletes it, before creating it anew or after running it.
    pub deleted_by_sync: bool,
}

impl Meta {
    /// The instance name in the tracking annotation, unless that was copied from another object.
    pub fn tracked_instance(&self) -> Option<&str> {
        let (instance, rest) = self.annotations.get(TRACKING_ID)?.split_once(':')?;
        let (group_kind, path) = rest.split_once(':')?;
        let (group, kind) = group_kind.split_once('/')?;
        let names_self = Kind::find(group, kind) == Some(self.id.kind)
            && path.split_once('/') == Some((&self.id.namespace, &self.id.name));
        (names_self && !instance.is_empty()).then_some(instance)
    }

    /// Whether it is a hook that runs during a sync, in Argo CD's spelling or in Helm's.
    pub fn hook(&self) -> Option<Hook> {
        let has = |key: &str, words: &[&str]| self.annotations.list(key).any(|word| words.contains(&word));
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

    pub fn has_sync_option(&self, option: &str) -> bool {
        self.annotations.list("argocd.argoproj.io/sync-options").any(|entry| entry == option)
    }
}
