//! A typed reference to a stored object.

use std::ops::Deref;

use super::key::Id;
use super::kind::Kind;
use super::meta::Meta;

/// An object's metadata, together with its facts as the concrete type `T`.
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
