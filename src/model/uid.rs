//! A compact form of `metadata.uid`.

use std::fmt;

use uuid::Uuid;

use super::name::Name;

/// A UID is kept in binary form if possible, because its text is too long for a [`Name`] to hold inline and every
/// object has at least one UID.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uid {
    /// A lowercase, hyphenated UUID, as an API server assigns it.
    Uuid(Uuid),
    /// Any other text, which a dump may contain.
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
