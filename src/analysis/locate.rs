//! Finds the object that a user named.

use crate::api::text;
use crate::model::{CacheStatus, Id, Kind, Store};

/// `place` is empty, or says in which namespace the object was sought.
#[derive(Debug, thiserror::Error)]
pub enum LocateError {
    #[error("listing {}{place} is forbidden", .kind.endpoint().plural)]
    Forbidden { kind: Kind, place: String },
    #[error("the API server failed to list {}{place}", .kind.endpoint().plural)]
    Unavailable { kind: Kind, place: String },
    #[error("there is no {kind} {name:?}{place}.{suggestion}")]
    Absent { kind: Kind, name: String, place: String, suggestion: String },
    #[error("there is a {kind} {name:?} in {namespaces}. Choose one with -n")]
    Ambiguous { kind: Kind, name: String, namespaces: String },
}

/// Searches `namespace`, or all namespaces if it is `None`.
pub fn locate(store: &Store, kind: Kind, namespace: Option<&str>, name: &str) -> Result<Id, LocateError> {
    let searched = store.namespaces().filter(|known| namespace.is_none_or(|requested| requested == *known));
    let all: Vec<&Id> = searched.flat_map(|namespace| store.objects(kind, namespace)).map(|it| &it.meta.id).collect();
    let found: Vec<&Id> = all.iter().copied().filter(|id| id.name == name).collect();
    let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    // Accept a missing object that a workload refers to: its absence may be what needs explaining.
    let referenced =
        namespace.map(|namespace| Id::new(kind, namespace, name)).filter(|id| !store.readers(id).is_empty());
    match (found.as_slice(), referenced, store.cache_status.get(kind, namespace.unwrap_or_default())) {
        ([only], ..) => Ok((*only).clone()),
        ([], _, CacheStatus::Forbidden) => Err(LocateError::Forbidden { kind, place }),
        ([], _, CacheStatus::Unavailable) => Err(LocateError::Unavailable { kind, place }),
        ([], Some(referenced), _) => Ok(referenced),
        ([], ..) => {
            let suggestion = text::did_you_mean(name, all.iter().map(|id| &id.name));
            Err(LocateError::Absent { kind, name: name.into(), place, suggestion })
        }
        (several, ..) => {
            let namespaces = text::list(several.iter().map(|id| &id.namespace));
            Err(LocateError::Ambiguous { kind, name: name.into(), namespaces })
        }
    }
}
