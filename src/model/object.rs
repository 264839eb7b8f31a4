//! An object as the store holds it: its metadata, and the fields that are specific to its kind.

use super::argocd::{Application, Project};
use super::cluster::{Node, VolumeClaim, WarningEvent};
use super::config_object::ConfigObject;
use super::meta::Meta;
use super::name::Name;
use super::pod::Pod;
use super::provider::{MountStatus, SecretProvider, SecretStore};
use super::view::View;
use super::workload::{ReplicaSet, Workload};

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub meta: Meta,
    pub facts: Facts,
}

/// The type inside one variant of [`Facts`].
pub trait Variant: Sized + 'static {
    fn of(facts: &Facts) -> Option<&Self>;
}

macro_rules! facts {
    ($($variant:ident),* $(,)?) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Facts {
            $($variant(Box<$variant>),)*
            /// Only the metadata of this kind is used.
            None,
            /// The object does not match the schema of its kind. The text names the field, and never includes its
            /// content.
            Unreadable(Box<Name>),
        }

        $(
            impl Variant for $variant {
                fn of(facts: &Facts) -> Option<&Self> {
                    if let Facts::$variant(facts) = facts { Some(facts) } else { None }
                }
            }

            impl From<$variant> for Facts {
                fn from(facts: $variant) -> Self {
                    Facts::$variant(Box::new(facts))
                }
            }
        )*
    };
}

facts!(
    ConfigObject,
    Workload,
    ReplicaSet,
    Pod,
    Application,
    Project,
    SecretProvider,
    SecretStore,
    MountStatus,
    VolumeClaim,
    Node,
    WarningEvent,
);

impl Object {
    pub fn view<T: Variant>(&self) -> Option<View<'_, T>> {
        T::of(&self.facts).map(|facts| View { meta: &self.meta, facts })
    }

    /// Fills in the facts that only a comparison with the object's previous version shows.
    pub(super) fn continue_from(&mut self, old: &Object) {
        let undated = self.view::<ConfigObject>().zip(old.view()).map(|(new, old)| new.undated_since(old));
        match (&mut self.facts, &old.facts) {
            (Facts::SecretProvider(new), Facts::SecretProvider(old)) => new.continue_from(old),
            (Facts::ConfigObject(new), _) => {
                new.keys.iter_mut().zip(undated.unwrap_or_default()).for_each(|(key, undated)| key.undated = undated)
            }
            _ => {}
        }
    }
}
