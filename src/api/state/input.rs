//! The entries of a baseline: what a workload reads, and a fingerprint of its value.
//!
//! The `Display` form of each type is stored in reports and hashed into restart markers, so it must not change.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use compact_str::ToCompactString;
use serde::{Deserialize, Serialize};

use super::small_map::SmallMap;
use crate::model::{Delivery, Digest, LocalId, Name, Reference};

/// Identifies an input: a value that a workload reads, and whose change can restart the workload. `source` is the
/// Secret, ConfigMap or secret provider that holds the value.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum InputId {
    /// `Secret/db`: the whole object.
    Whole(LocalId),
    /// `Secret/db/password`.
    Key(LocalId, Name),
    /// `Secret/db/40 keys 1a2b3c4d`: several keys of one object, when there are too many to track individually. `names`
    /// is a hash of the key names.
    ManyKeys { source: LocalId, count: usize, names: Name },
    /// `AzureKeyVaultSecret/db/1a2b3c4d`: a value that the akv2k8s env injector delivers. `output` identifies the
    /// provider output in which a rotation of the value can be seen.
    Injected { source: LocalId, output: Name },
    /// `one of 12 further sources (1a2b3c4d)`: all inputs beyond the limit. `ids` is a hash of their ids.
    Overflow { count: usize, ids: Name },
}

impl InputId {
    pub fn source(&self) -> Option<&LocalId> {
        match self {
            Self::Whole(source)
            | Self::Key(source, _)
            | Self::ManyKeys { source, .. }
            | Self::Injected { source, .. } => Some(source),
            Self::Overflow { .. } => None,
        }
    }

    /// The key's name, if the input is a single key.
    pub fn key(&self) -> Option<&str> {
        if let Self::Key(_, key) = self { Some(key) } else { None }
    }

    /// Whether a change of this input can be a change of what `reference` reads.
    pub fn overlaps(&self, reference: &Reference) -> bool {
        reference.delivery != Delivery::Setup
            && self.source().is_none_or(|source| *source == reference.source)
            && self.key().zip(reference.key.as_deref()).is_none_or(|(own, read)| own == read)
    }

    /// Describes the input for a message.
    pub fn describe(&self) -> String {
        match (self.source(), self.key()) {
            (Some(source), Some(key)) => format!("key {key} of {source}"),
            (Some(source), None) => source.to_string(),
            (None, _) => self.to_string(),
        }
    }
}

impl fmt::Display for InputId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(source) => source.fmt(f),
            Self::Key(source, part) | Self::Injected { source, output: part } => write!(f, "{source}/{part}"),
            Self::ManyKeys { source, count, names } => write!(f, "{source}/{count} keys {names}"),
            Self::Overflow { count, ids } => write!(f, "one of {count} further sources ({ids})"),
        }
    }
}

impl FromStr for InputId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const INVALID: &str = "not the id of an input";
        if let Some((count, ids)) = text.strip_prefix("one of ").and_then(|rest| rest.split_once(" further sources ("))
        {
            return Ok(Self::Overflow {
                count: count.parse().or(Err(INVALID))?,
                ids: ids.trim_end_matches(')').into(),
            });
        }
        let mut source: LocalId = text.parse().or(Err(INVALID))?;
        let path = source.name.clone();
        let Some((name, part)) = path.split_once('/') else { return Ok(Self::Whole(source)) };
        source.name = name.into();
        Ok(match part.split_once(" keys ").map(|(count, names)| (count.parse(), names)) {
            _ if source.kind.is_provider() => Self::Injected { source, output: part.into() },
            Some((Ok(count), names)) => Self::ManyKeys { source, count, names: names.into() },
            _ => Self::Key(source, part.into()),
        })
    }
}

impl From<InputId> for String {
    fn from(id: InputId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for InputId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// Ids sort by their stored form, because a restart marker hashes the inputs in that order.
impl Ord for InputId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.to_compact_string().cmp(&other.to_compact_string())
    }
}

impl PartialOrd for InputId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for InputId {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for InputId {}

/// The state of an input's value, in a form that can be stored and compared.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Fingerprint {
    /// The object does not exist, or lacks a required key.
    #[strum(to_string = "absent")]
    Absent,
    /// The object lacks this optional key.
    #[strum(to_string = "none")]
    NoKey,
    /// The pods are known to have an old value, but which value is not known.
    #[strum(to_string = "outdated")]
    Outdated,
    #[strum(to_string = "{0}")]
    Value(Digest),
    /// Several keys. Their names are hashed separately, so that adding or removing a key can be detected.
    #[strum(to_string = "{names:08x}{values}")]
    Keys { names: u32, values: Digest },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BaselineEntry {
    pub fingerprint: Fingerprint,
    /// Deleting the Secret or ConfigMap must not restart the workload, even with `--reload-on-delete`. This flag is
    /// stored because it depends on the object's own annotations and labels, which are deleted with the object.
    pub ignores_deletion: bool,
}

impl BaselineEntry {
    pub fn is_absent(&self) -> bool {
        self.fingerprint == Fingerprint::Absent && !self.ignores_deletion
    }
}

impl From<Fingerprint> for BaselineEntry {
    fn from(fingerprint: Fingerprint) -> Self {
        Self { fingerprint, ignores_deletion: false }
    }
}

impl fmt::Display for BaselineEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.ignores_deletion { "~" } else { "" }, self.fingerprint)
    }
}

impl FromStr for BaselineEntry {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let fingerprint = match text.trim_start_matches('~') {
            "absent" => Fingerprint::Absent,
            "none" => Fingerprint::NoKey,
            "outdated" => Fingerprint::Outdated,
            hex => {
                let bits = u128::from_str_radix(hex, 16)?;
                let (names, values) = ((bits >> 64) as u32, Digest(bits as u64));
                if hex.len() > 16 { Fingerprint::Keys { names, values } } else { Fingerprint::Value(values) }
            }
        };
        Ok(Self { fingerprint, ignores_deletion: text.starts_with('~') })
    }
}

pub type Baseline = SmallMap<InputId, BaselineEntry>;
