//! What a Helm chart renders, and the values that can change that.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;

use super::{Digest, Hook, Name};

/// The objects of one render that a sync would apply.
pub type Rendering = BTreeMap<ObjectName, Rendered>;

/// An object of any kind. One that names no namespace has the release's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectName {
    pub kind: Name,
    pub name: Name,
    pub namespace: Name,
}

impl ObjectName {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn is_secret(&self) -> bool {
        self.kind == "Secret"
    }

    pub fn is_claim(&self) -> bool {
        self.kind == "PersistentVolumeClaim"
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rendered {
    /// The file of the chart that it came from.
    pub template: Name,
    pub hook: Option<Hook>,
    pub fields: BTreeMap<Field, Digest>,
    pub uses: Vec<Use>,
}

impl Rendered {
    pub fn keys(&self) -> impl Iterator<Item = &Name> {
        self.fields.keys().filter_map(Field::key)
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.fields.contains_key(&Field::Key(key.into()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    /// A key of a Secret or ConfigMap.
    Key(Name),
    /// Any other scalar, as `spec.containers[web].image`.
    Path(Name),
}

impl Field {
    pub fn key(&self) -> Option<&Name> {
        if let Field::Key(key) = self { Some(key) } else { None }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Field::Key(text) | Field::Path(text)) = self;
        f.write_str(text)
    }
}

/// A reference to a Secret, a ConfigMap or a claim.
#[derive(Clone, Debug, PartialEq)]
pub struct Use {
    pub target: ObjectName,
    /// `None` if all keys are used.
    pub key: Option<Name>,
    /// The variable or file by which the program knows that key.
    pub alias: Name,
    /// The path of the reference, which is the same in two renders that only name another target.
    pub place: Name,
    /// A volume has one for each of its mounts.
    pub access: Vec<Access>,
}

/// Under which names a program finds the keys of a reference.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    /// One set of names: a container's variables, a container's files, or outside a pod the reference itself.
    pub scope: Name,
    /// The `prefix` of an `envFrom`, or the `mountPath`. The latter ends in a slash unless there is a `subPath`.
    pub prefix: Name,
    pub sub_path: Name,
}

impl Access {
    /// The variable or the absolute path for that alias, unless the `subPath` leaves it out.
    pub fn name_of(&self, alias: &str) -> Option<String> {
        let rest = alias.strip_prefix(self.sub_path.as_str())?;
        (self.sub_path.is_empty() || rest.is_empty() || rest.starts_with('/')).then(|| format!("{}{rest}", self.prefix))
    }

    /// The key that would appear under `name`, if all keys are used.
    pub fn key_at<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let key = if self.sub_path.is_empty() { name.strip_prefix(self.prefix.as_str())? } else { &self.sub_path };
        (!key.contains('/') && self.name_of(key)? == name).then_some(key)
    }
}

/// The way to one of a chart's values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValuePath(pub Vec<Name>);

/// As `--set` takes it.
impl fmt::Display for ValuePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "." })?;
            for c in step.chars() {
                write!(f, "{}{c}", if matches!(c, '.' | ',' | '=' | '[' | '\\') { "\\" } else { "" })?;
            }
        }
        Ok(())
    }
}

/// One of a chart's values, set to something that is no secret.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub path: ValuePath,
    pub to: SetTo,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SetTo {
    Text(Name),
    False,
}

/// The values by which a chart might be told to stop generating.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Levers {
    /// Those that seem to name an existing Secret or claim, and are unset.
    pub unset: Vec<ValuePath>,
    /// Those that may have to change before such a name counts, such as `certSource: secret`.
    pub switches: Vec<Setting>,
}

/// A Secret as it is in the cluster, or as Helm once applied it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SecretCopy {
    /// Empty for `Opaque`.
    pub secret_type: Name,
    pub keys: BTreeMap<Name, KeyContent>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeyContent {
    pub digest: Digest,
    /// It is not text, which is all that some vaults can hold.
    pub binary: bool,
}

/// One revision of a Helm release.
#[derive(Clone, Debug, PartialEq)]
pub struct HelmRevision {
    /// The Secret in which Helm keeps it.
    pub record: ObjectName,
    pub release: Name,
    pub number: u32,
    pub deployed: Option<Timestamp>,
    /// It neither failed nor was interrupted.
    pub succeeded: bool,
    /// The Secrets that it applied.
    pub secrets: BTreeMap<ObjectName, SecretCopy>,
    /// The `existingSecret`-style values that it left unset, without those of subcharts.
    pub unset: Vec<ValuePath>,
}

/// Where a controller should fetch the values from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vault {
    /// A SecretStore or ClusterSecretStore of External Secrets.
    Store { kind: Name, name: Name },
    /// An Azure Key Vault, for akv2k8s.
    KeyVault(Name),
}
