//! Parses the argument of `rotation`, and finds what carries the value that it names.

use crate::analysis::locate::{LocateError, locate};
use crate::analysis::rotation::carriers::{Carriers, Keys, known_entries};
use crate::api::text;
use crate::cli::exit::Failure;
use crate::cli::kinds::parse_kind;
use crate::model::{ConfigObject, Kind, Store};

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Object { kind: Kind, namespace: Option<String>, name: String },
    VaultEntry { vault: String, object: String },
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
    pub fn carriers(&self, store: &Store, namespace: Option<&str>, keys: &Keys) -> Result<Carriers, Failure> {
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
                    Ok(Carriers::of_object(store, &id, keys))
                }
                Err(LocateError::Forbidden { .. } | LocateError::Unavailable { .. }) => Ok(Carriers::default()),
                Err(error) => Err(error.into()),
            },
            Self::VaultEntry { vault, object } => {
                let carriers = Carriers::of_vault_entry(store, vault, object);
                let mut kinds = Kind::watched().filter(|kind| kind.is_provider());
                let is_complete = kinds.all(|kind| store.is_known(kind, namespace.unwrap_or_default()));
                if carriers.providers.is_empty() && carriers.unresolved.is_empty() && is_complete {
                    let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
                    let suggestion =
                        text::did_you_mean(object, known_entries(store).iter().map(|it| format!("vault/{it}")));
                    return Err(format!(
                        "no secret source{place} reads {object:?} from the vault {vault:?}.{suggestion}"
                    )
                    .into());
                }
                Ok(carriers)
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
