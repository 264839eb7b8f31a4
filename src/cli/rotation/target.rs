//! Parses the argument of `rotation`, and finds what carries the value that it names.

use crate::analysis::locate::{LocateError, locate};
use crate::analysis::rotation::carriers::{Carriers, Keys, known_entries};
use crate::api::text;
use crate::cli::exit::Failure;
use crate::cli::kinds::parse_kind;
use crate::model::{ConfigObject, Kind, LocalId, Object, Pod, Store};

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Object { kind: Kind, namespace: Option<String>, name: String },
    VaultEntry { vault: String, object: String },
}

/// What carries the value in one cluster.
pub struct Found {
    pub carriers: Carriers,
    /// Says that the cluster has no such object, or no source that reads such an entry.
    pub absence: Option<String>,
}

impl Target {
    pub fn parse(typed: &str) -> Result<Self, String> {
        let object = |kind, namespace: Option<&str>, name: &str| {
            let kind = parse_kind(kind, |kind| kind.is_config_object() || kind.is_provider())?;
            Ok(Self::Object { kind, namespace: namespace.map(Into::into), name: name.into() })
        };
        match typed.splitn(3, '/').collect::<Vec<_>>()[..] {
            ref parts if parts.contains(&"") => None,
            [word, vault, object] if word.eq_ignore_ascii_case("vault") => {
                Some(Ok(Self::VaultEntry { vault: vault.into(), object: object.into() }))
            }
            [word, _] if word.eq_ignore_ascii_case("vault") => None,
            [kind, name] => Some(object(kind, None, name)),
            [kind, namespace, name] if !name.contains('/') => Some(object(kind, Some(namespace), name)),
            _ => None,
        }
        .unwrap_or_else(|| Err(format!("{typed:?} is neither KIND/NAME nor vault/VAULT/OBJECT")))
    }

    /// Looks for an object in `namespace`, or in all namespaces. If its kind cannot be listed, nothing is found.
    pub fn carriers(&self, store: &Store, namespace: Option<&str>, keys: &Keys) -> Result<Found, Failure> {
        let found = |carriers| Ok(Found { carriers, absence: None });
        match self {
            Self::Object { kind, name, .. } => match locate(store, *kind, namespace, name) {
                Ok(id) => {
                    let known = store.get::<ConfigObject>(&id);
                    if let Some((object, key)) =
                        known.and_then(|it| Some((it, keys.iter().find(|key| it.key(key).is_none())?)))
                    {
                        let suggestion = text::did_you_mean(key, object.keys.iter().map(|key| &key.name));
                        return Err(format!("{id} has no key {key:?}.{suggestion}").into());
                    }
                    found(Carriers::of_object(store, &id, keys))
                }
                Err(LocateError::Forbidden { .. } | LocateError::Unavailable { .. }) => found(Carriers::default()),
                Err(absent @ LocateError::Absent { .. }) => {
                    // Pods keep the value of an object that has been deleted.
                    let source = LocalId::new(*kind, name);
                    let pods = store.all(Kind::Pod).filter_map(Object::view::<Pod>).filter(|pod| !pod.finished);
                    let mut pods = pods.filter(|pod| namespace.is_none_or(|namespace| namespace == pod.namespace()));
                    match pods.find(|pod| pod.references().iter().any(|it| it.source == source)) {
                        Some(pod) => found(Carriers::of_object(store, &source.within(pod.namespace()), keys)),
                        None => Ok(Found { carriers: Carriers::default(), absence: Some(absent.to_string()) }),
                    }
                }
                Err(error) => Err(error.into()),
            },
            Self::VaultEntry { vault, object } => {
                let carriers = Carriers::of_vault_entry(store, vault, object);
                let mut kinds = Kind::watched().filter(|kind| kind.is_provider());
                let is_complete = kinds.all(|kind| store.is_known(kind, namespace.unwrap_or_default()));
                let absence = (carriers.is_empty() && is_complete).then(|| {
                    let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
                    let suggestion =
                        text::did_you_mean(object, known_entries(store).iter().map(|it| format!("vault/{it}")));
                    format!("no secret source{place} reads {object:?} from the vault {vault:?}.{suggestion}")
                });
                Ok(Found { carriers, absence })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_a_vault_entry_may_have_slashes() {
        let entry = Target::VaultEntry { vault: "prod".into(), object: "shop/db".into() };
        assert_eq!(Target::parse("vault/prod/shop/db"), Ok(entry));
        for typed in ["db", "vault/prod", "vault//db", "secret/", "secret/a/b/c", "deployment/web"] {
            assert!(Target::parse(typed).is_err(), "{typed}");
        }
    }
}
