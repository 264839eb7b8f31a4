//! A borrowed JSON tree whose accessors treat a field of the wrong type as absent.
//!
//! Strings point into the input, so parsing makes no second copy of a Secret's value. Reading a field never fails, so
//! no error can quote a value. `Json` has no `Debug` for the same reason.

use std::borrow::Cow;
use std::fmt;
use std::ops::Index;

use jiff::Timestamp;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::model::Name;

/// Deeper values are read as null. No check reads them, and a custom resource may nest beyond serde_json's own limit.
const MAX_DEPTH: u8 = 32;

#[derive(Clone, PartialEq)]
pub enum Json<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    /// Unlike indexing, this distinguishes an explicit null from an absent field.
    pub fn get(&self, key: &str) -> Option<&Json<'a>> {
        self.entries().find_map(|(name, value)| (name == key).then_some(value))
    }

    /// Follows a dotted path.
    pub fn at(&self, path: &str) -> &Json<'a> {
        path.split('.').fold(self, |json, key| &json[key])
    }

    pub fn exists(&self) -> bool {
        !matches!(self, Json::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Json::Bool(true))
    }

    pub fn text(&self) -> Option<&str> {
        if let Json::Text(text) = self { Some(text) } else { None }
    }

    /// Returns the string, or `""` for any other type.
    pub fn str(&self) -> &str {
        self.text().unwrap_or_default()
    }

    pub fn name(&self) -> Name {
        self.str().into()
    }

    pub fn non_empty(&self) -> Option<&str> {
        self.text().filter(|text| !text.is_empty())
    }

    /// Also accepts a number in a string, which is how Argo Rollouts writes generations.
    pub fn int(&self) -> Option<i64> {
        match self {
            Json::Int(number) => Some(*number),
            Json::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    pub fn count(&self) -> Option<u32> {
        self.int()?.try_into().ok()
    }

    /// Accepts only times between the years 1970 and 9000, so that adding a duration cannot overflow.
    pub fn time(&self) -> Option<Timestamp> {
        Self::parse_time(self.text()?)
    }

    pub fn parse_time(text: &str) -> Option<Timestamp> {
        text.parse::<Timestamp>().ok().filter(|at| (0..221_845_392_000).contains(&at.as_second()))
    }

    pub fn items(&self) -> &[Json<'a>] {
        if let Json::Array(items) = self { items } else { &[] }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Json<'a>)> {
        let entries = if let Json::Object(entries) = self { entries.as_slice() } else { &[] };
        entries.iter().map(|(key, value)| (key.as_ref(), value))
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Json::Object(_))
    }

    pub fn to_value(&self) -> serde_json::Value {
        match self {
            Json::Null => serde_json::Value::Null,
            Json::Bool(value) => (*value).into(),
            Json::Int(value) => (*value).into(),
            Json::Float(value) => (*value).into(),
            Json::Text(text) => text.as_ref().into(),
            Json::Array(items) => items.iter().map(Json::to_value).collect(),
            Json::Object(_) => self.entries().map(|(key, value)| (key, value.to_value())).collect(),
        }
    }
}

impl<'a> From<&'a serde_json::Value> for Json<'a> {
    fn from(value: &'a serde_json::Value) -> Self {
        Self::deserialize(value).unwrap_or(Json::Null)
    }
}

impl<'a> Index<&str> for Json<'a> {
    type Output = Json<'a>;

    fn index(&self, key: &str) -> &Json<'a> {
        self.get(key).unwrap_or(&Json::Null)
    }
}

impl<'de> Deserialize<'de> for Json<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Depth(0).deserialize(deserializer)
    }
}

#[derive(Clone, Copy)]
struct Depth(u8);

impl<'de> DeserializeSeed<'de> for Depth {
    type Value = Json<'de>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json<'de>, D::Error> {
        if self.0 > MAX_DEPTH {
            return IgnoredAny::deserialize(deserializer).map(|_| Json::Null);
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Depth {
    type Value = Json<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Json<'de>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'de>, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json<'de>, E> {
        Ok(Json::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json<'de>, E> {
        Ok(value.try_into().map_or(Json::Float(value as f64), Json::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json<'de>, E> {
        Ok(Json::Float(value))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Json<'de>, E> {
        Ok(Json::Text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'de>, E> {
        Ok(Json::Text(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Json<'de>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(Depth(self.0 + 1))? {
            items.push(item);
        }
        Ok(Json::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json<'de>, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = map.next_key_seed(Depth(0))? {
            let value = map.next_value_seed(Depth(self.0 + 1))?;
            if let Json::Text(key) = key {
                entries.push((key, value));
            }
        }
        Ok(Json::Object(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nesting_beyond_any_limit_still_parses() {
        let text = format!(r#"{{"deep":{}1{},"after":"x"}}"#, "[".repeat(5000), "]".repeat(5000));
        assert_eq!(Json::parse(&text).unwrap()["after"].str(), "x");
    }

    #[test]
    fn a_field_of_the_wrong_type_reads_as_absent() {
        let json = Json::parse(r#"{"a":5,"t":"9999-12-30T00:00:00Z"}"#).unwrap();
        assert_eq!((json.at("a.b.c").str(), json["a"].items().len(), json["t"].time()), ("", 0, None));
    }
}
