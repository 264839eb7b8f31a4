//! Reads and writes the fields of JSON objects by JSON pointer.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

/// An absent field reads as empty, because Kubernetes omits empty fields.
pub trait JsonExt {
    fn text(&self, pointer: &str) -> &str;
    fn number(&self, pointer: &str) -> i64;
    fn items(&self, pointer: &str) -> &[Value];
    /// Sets a field, creating any missing parent objects.
    fn with(self, pointer: &str, value: impl Into<Value>) -> Value;
    /// Appends to a list, creating the list if it is absent.
    fn with_item(self, pointer: &str, item: Value) -> Value;
    /// Applies a JSON merge patch.
    fn merged(self, patch: Value) -> Value;

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    /// The `kind/name` by which the cluster tests find this object.
    fn id(&self) -> String {
        format!("{}/{}", self.text("/kind").to_lowercase(), self.name())
    }

    /// The status and reason of a condition.
    fn condition(&self, kind: &str) -> (&str, &str) {
        let found = self.items("/status/conditions").iter().find(|condition| condition["type"] == kind);
        found.map_or(("", ""), |condition| (condition.text("/status"), condition.text("/reason")))
    }

    fn is_ready(&self) -> bool {
        self.condition("Ready").0 == "True"
    }
}

impl JsonExt for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn number(&self, pointer: &str) -> i64 {
        self.pointer(pointer).and_then(Value::as_i64).unwrap_or_default()
    }

    fn items(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn with(mut self, pointer: &str, value: impl Into<Value>) -> Value {
        *field(&mut self, pointer) = value.into();
        self
    }

    fn with_item(mut self, pointer: &str, item: Value) -> Value {
        match field(&mut self, pointer) {
            Value::Array(items) => items.push(item),
            absent => *absent = json!([item]),
        }
        self
    }

    fn merged(mut self, patch: Value) -> Value {
        json_patch::merge(&mut self, &patch);
        self
    }
}

fn field<'a>(root: &'a mut Value, pointer: &str) -> &'a mut Value {
    pointer.split('/').skip(1).fold(root, |value, step| match step.parse::<usize>() {
        Ok(index) if value.is_array() => &mut value[index],
        _ => &mut value[step.replace("~1", "/").replace("~0", "~")],
    })
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

pub fn from_base64(text: &str) -> String {
    String::from_utf8_lossy(&STANDARD.decode(text).expect("Secret data is base64")).into_owned()
}

pub fn now() -> String {
    seconds_ago(0)
}

pub fn seconds_ago(seconds: i64) -> String {
    Timestamp::from_second(Timestamp::now().as_second() - seconds).unwrap().to_string()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
