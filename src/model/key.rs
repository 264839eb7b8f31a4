//! How objects are identified: `ObjectKey` for any kind, `Id` and `LocalId` for watched kinds.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kind::Kind;
use super::name::Name;

/// An object of any kind, live or rendered. The namespace is empty for a cluster-scoped object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ObjectKey {
    #[schemars(with = "String")]
    pub kind: Name,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    #[schemars(with = "String")]
    pub namespace: Name,
    #[schemars(with = "String")]
    pub name: Name,
}

impl ObjectKey {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    /// The Namespace with this name.
    pub fn namespace(name: &str) -> Self {
        Self::new(Kind::Namespace.name(), "", name)
    }

    /// The CRD of `kind`. Findings whose cause affects the whole kind have it as their first related object.
    pub fn definition_of(kind: Kind) -> Self {
        Self::new("CustomResourceDefinition", "", &kind.endpoint().resource())
    }

    /// The object's id in the store, if `kind` is the name of a watched kind.
    pub fn id(&self) -> Option<Id> {
        Some(Id::new(self.kind.parse().ok()?, &self.namespace, &self.name))
    }

    /// `Kind/name`.
    pub fn local(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }

    pub fn is_secret(&self) -> bool {
        self.kind == Kind::Secret.name()
    }

    pub fn is_claim(&self) -> bool {
        self.kind == Kind::PersistentVolumeClaim.name()
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// An object of a watched kind, in a namespace that the caller knows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalId {
    pub kind: Kind,
    pub name: Name,
}

impl LocalId {
    pub fn new(kind: Kind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }

    pub fn within(&self, namespace: &str) -> Id {
        Id::new(self.kind, if self.kind.is_namespaced() { namespace } else { "" }, &self.name)
    }
}

impl std::str::FromStr for LocalId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (kind, name) = text.split_once('/').ok_or(())?;
        Ok(Self::new(kind.parse().map_err(drop)?, name))
    }
}

impl fmt::Display for LocalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::PodOwner => f.write_str(&self.name),
            kind => write!(f, "{kind}/{}", self.name),
        }
    }
}

/// An object of a watched kind. The namespace is empty for cluster-scoped kinds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    pub namespace: Name,
    pub kind: Kind,
    pub name: Name,
}

impl Id {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into() }
    }

    pub fn key(&self) -> ObjectKey {
        let (kind, name) = self.kind_and_name();
        ObjectKey::new(kind, &self.namespace, name)
    }

    /// The kind and the name that users know. Those of a [`Kind::PodOwner`] are both in its name.
    pub fn kind_and_name(&self) -> (&str, &str) {
        self.name.split_once('/').filter(|_| self.kind == Kind::PodOwner).unwrap_or((self.kind.name(), &self.name))
    }

    pub fn local(&self) -> LocalId {
        LocalId::new(self.kind, &self.name)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key().fmt(f)
    }
}
