//! Whether the cache of each kind is synced, and if not, why.

use std::collections::BTreeMap;

use strum::EnumCount;

use super::key::Id;
use super::kind::Kind;
use super::name::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum CacheStatus {
    /// A list is in progress.
    Syncing,
    Synced,
    /// The kind's CRD is not installed, so no such object exists.
    NotInstalled,
    /// The kind is excluded by a flag or a list of namespaces, or is not in the dump.
    NotWatched,
    Forbidden,
    /// Listing the kind keeps failing.
    Unavailable,
}

impl CacheStatus {
    /// Whether an object that is not in the store is really absent from the cluster.
    pub fn is_known(self) -> bool {
        matches!(self, CacheStatus::Synced | CacheStatus::NotInstalled)
    }
}

/// The cache status of each kind, by namespace. The empty namespace means all namespaces.
#[derive(Debug, Default)]
pub struct CacheStatuses {
    scopes: BTreeMap<Name, [Option<CacheStatus>; Kind::COUNT]>,
    /// The Applications come from a hub. Nothing else waits for them then, because the link may be slow or down.
    pub has_hub: bool,
}

impl CacheStatuses {
    pub fn set(&mut self, kind: Kind, scope: &str, status: CacheStatus) {
        self.scopes.entry(scope.into()).or_default()[kind as usize] = Some(status);
    }

    pub fn get(&self, kind: Kind, namespace: &str) -> CacheStatus {
        let kind = if kind == Kind::PodOwner { Kind::Pod } else { kind };
        let within = |scope: &str| self.scopes.get(scope)?[kind as usize];
        within(namespace).or_else(|| within("")).unwrap_or(CacheStatus::NotWatched)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Kind, &str, CacheStatus)> {
        self.scopes.iter().flat_map(|(scope, kinds)| {
            let kinds = <Kind as strum::VariantArray>::VARIANTS.iter().zip(kinds);
            kinds.filter_map(move |(kind, cache_status)| Some((*kind, scope.as_str(), (*cache_status)?)))
        })
    }

    /// Whether some of the hub's Applications may be missing from the store, or out of date.
    pub fn lacks_hub(&self) -> bool {
        self.has_hub && self.iter().any(|(kind, _, status)| kind == Kind::Application && !status.is_known())
    }

    pub fn is_syncing(&self) -> bool {
        self.iter().any(|(.., status)| status == CacheStatus::Syncing)
    }

    pub fn is_syncing_locally(&self) -> bool {
        self.iter().any(|(kind, _, status)| status == CacheStatus::Syncing && !(self.has_hub && kind.is_argocd()))
    }

    /// Whether any cache that is needed to reconcile `subject` is syncing.
    pub fn is_syncing_for(&self, subject: &Id) -> bool {
        let is_app = subject.kind == Kind::Application;
        self.iter().filter(|(.., status)| *status == CacheStatus::Syncing).any(|(kind, scope, _)| match kind {
            // An Application reads all kinds in all namespaces, and every subject reads the Applications.
            _ if is_app => true,
            Kind::Application => !self.has_hub,
            Kind::AppProject => false,
            _ => scope.is_empty() || scope == subject.namespace,
        })
    }
}
