//! How much the model knows of each kind.

use std::collections::BTreeMap;

use strum::EnumCount;

use super::{Kind, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Coverage {
    /// A list is under way.
    Filling,
    Complete,
    /// Its CRD is absent, so no such object exists.
    NotInstalled,
    /// Left out on purpose: by a flag, a list of namespaces or the contents of a dump.
    NotWatched,
    Forbidden,
    /// Listing it keeps failing.
    Unavailable,
}

impl Coverage {
    /// Whether an object that the model lacks is really absent.
    pub fn is_known(self) -> bool {
        matches!(self, Coverage::Complete | Coverage::NotInstalled)
    }
}

/// Coverage by kind, for single namespaces or, under the empty name, for all.
#[derive(Debug, Default)]
pub struct Coverages(BTreeMap<Name, [Option<Coverage>; Kind::COUNT]>);

impl Coverages {
    /// Returns whether that is news.
    pub fn set(&mut self, kind: Kind, scope: &str, coverage: Coverage) -> bool {
        self.0.entry(scope.into()).or_default()[kind as usize].replace(coverage) != Some(coverage)
    }

    pub fn get(&self, kind: Kind, namespace: &str) -> Coverage {
        let within = |scope: &str| self.0.get(scope)?[kind as usize];
        within(namespace).or_else(|| within("")).unwrap_or(Coverage::NotWatched)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Kind, &str, Coverage)> {
        self.0.iter().flat_map(|(scope, kinds)| {
            let kinds = <Kind as strum::VariantArray>::VARIANTS.iter().zip(kinds);
            kinds.filter_map(move |(kind, coverage)| Some((*kind, scope.as_str(), (*coverage)?)))
        })
    }

    pub fn is_filling(&self) -> bool {
        self.0.values().flatten().any(|coverage| *coverage == Some(Coverage::Filling))
    }
}
