//! An object as the model holds it, and typed views of it.

use std::ops::Deref;

use super::*;

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub meta: Meta,
    pub facts: Facts,
}

/// One variant of [`Facts`].
pub trait Variant: Sized + 'static {
    fn of(facts: &Facts) -> Option<&Self>;
}

macro_rules! facts {
    ($($variant:ident),* $(,)?) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Facts {
            $($variant(Box<$variant>),)*
            /// The kind has nothing of interest beyond its metadata.
            None,
            /// The object is not shaped like its kind. The text names the field and never its content.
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
    Source,
    Workload,
    ReplicaSet,
    Pod,
    Application,
    Project,
    KeyVaultSecret,
    ExternalSecret,
    ProviderClass,
    MountStatus,
    Claim,
    Node,
    Warning,
);

impl Object {
    pub fn view<T: Variant>(&self) -> Option<View<'_, T>> {
        T::of(&self.facts).map(|facts| View { meta: &self.meta, facts })
    }
}

/// An object whose kind of facts is known.
#[derive(Debug)]
pub struct View<'a, T> {
    pub meta: &'a Meta,
    pub facts: &'a T,
}

impl<'a, T> View<'a, T> {
    pub fn id(&self) -> &'a Id {
        &self.meta.id
    }

    pub fn kind(&self) -> Kind {
        self.meta.id.kind
    }

    pub fn name(&self) -> &'a str {
        &self.meta.id.name
    }

    pub fn namespace(&self) -> &'a str {
        &self.meta.id.namespace
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<T> Deref for View<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.facts
    }
}
