//! The identity of one object, which a later one of the same name does not share.

use std::fmt;

use uuid::Uuid;

use super::name::Name;

/// As text, a UID is too long for a [`Name`] to hold inline, and every object has at least one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uid {
    /// What an API server gives.
    Uuid(Uuid),
    /// Whatever else a dump may hold.
    Other(Box<Name>),
}

impl Default for Uid {
    fn default() -> Self {
        Uid::Uuid(Uuid::nil())
    }
}

impl From<&str> for Uid {
    fn from(text: &str) -> Self {
        match Uuid::try_parse(text) {
            Ok(uuid) if *uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()) == *text => Uid::Uuid(uuid),
            _ => Uid::Other(Box::new(text.into())),
        }
    }
}

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Uid::Uuid(uuid) => uuid.fmt(f),
            Uid::Other(text) => text.fmt(f),
        }
    }
}

impl serde::Serialize for Uid {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Uid {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Name::deserialize(deserializer).map(|text| text.as_str().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_as_it_was() {
        let usual = "d740681f-170b-4a81-a2f8-4e46d3b6eb4e";
        assert!(matches!(Uid::from(usual), Uid::Uuid(_)));
        for text in [usual, &usual.to_uppercase(), &usual.replace('-', ""), "uid-1", ""] {
            assert_eq!(Uid::from(text).to_string(), text);
        }
    }
}
