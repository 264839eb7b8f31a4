//! How much the model knows of each kind.

use std::collections::BTreeMap;

use strum::EnumCount;

use super::key::Id;
use super::kind::Kind;
use super::name::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum CacheStatus {
    /// A list is under way.
    Syncing,
    Synced,
    /// Its CRD is absent, so no such object exists.
    NotInstalled,
    /// Left out on purpose: by a flag, a list of namespaces or the contents of a dump.
    NotWatched,
    Forbidden,
    /// Listing it keeps failing.
    Unavailable,
}

impl CacheStatus {
    /// Whether an object that the model lacks is really absent.
    pub fn is_known(self) -> bool {
        matches!(self, CacheStatus::Synced | CacheStatus::NotInstalled)
    }
}

/// Coverage by kind, for single namespaces or, under the empty name, for all.
#[derive(Debug, Default)]
pub struct CacheStatuses(BTreeMap<Name, [Option<CacheStatus>; Kind::COUNT]>);

impl CacheStatuses {
    pub fn set(&mut self, kind: Kind, scope: &str, status: CacheStatus) {
        self.0.entry(scope.into()).or_default()[kind as usize] = Some(status);
    }

    pub fn get(&self, kind: Kind, namespace: &str) -> CacheStatus {
        let within = |scope: &str| self.0.get(scope)?[kind as usize];
        within(namespace).or_else(|| within("")).unwrap_or(CacheStatus::NotWatched)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Kind, &str, CacheStatus)> {
        self.0.iter().flat_map(|(scope, kinds)| {
            let kinds = <Kind as strum::VariantArray>::VARIANTS.iter().zip(kinds);
            kinds.filter_map(move |(kind, cache_status)| Some((*kind, scope.as_str(), (*cache_status)?)))
        })
    }

    pub fn is_syncing(&self) -> bool {
        self.iter().any(|(.., status)| status == CacheStatus::Syncing)
    }

    /// Whether a cache that a reconcile of `subject` reads is syncing.
    pub fn is_syncing_for(&self, subject: &Id) -> bool {
        let is_app = subject.kind == Kind::Application;
        self.iter().filter(|(.., status)| *status == CacheStatus::Syncing).any(|(kind, scope, _)| match kind {
            // An Application reads all kinds in all namespaces, and every subject reads the Applications.
            _ if is_app => true,
            Kind::Application => true,
            Kind::AppProject => false,
            _ => scope.is_empty() || scope == subject.namespace,
        })
    }
}
