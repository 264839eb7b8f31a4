//! Builds the traces that controllers leave: `managedFields` entries and Events.

use super::{Fixture, JsonExt, Value, World, json, object};

/// Adds a `managedFields` entry with the current time. `fields` is its `fieldsV1`.
pub fn managed_by(world: &World, object: Value, manager: &str, fields: Value) -> Value {
    object
        .with_item("/metadata/managedFields", json!({ "manager": manager, "time": world.time(0), "fieldsV1": fields }))
}

impl World {
    /// Writes a Secret or ConfigMap as Helm does: one field manager, and so one time, for all its keys and its labels.
    pub fn install(&mut self, object: Value) {
        let keys: Value =
            object["data"].as_object().unwrap().keys().map(|key| (format!("f:{key}"), json!({}))).collect();
        let owned = json!({ "f:data": keys, "f:metadata": { "f:labels": { "f:chart": {} } } });
        self.put(managed_by(self, object.with("/metadata/managedFields", Value::Null), "helm", owned));
    }

    /// Like [`World::set`], for an object from [`World::install`].
    pub fn upgrade(&mut self, path: &str, key: &str, value: &str) {
        self.install(self.get(path).key(key, value));
    }

    /// An upgrade that changes only the chart's label.
    pub fn relabel(&mut self, path: &str) {
        self.install(self.get(path).label("chart", &self.now.as_second().to_string()));
    }
}

/// A Warning Event that has just occurred. `about` is `Kind/name`.
pub fn warning(world: &World, about: &str, message: &str) -> Value {
    let (kind, name) = about.split_once('/').unwrap();
    object("Event", &format!("{kind}.{name}").to_lowercase()).merged(json!({
        "type": "Warning",
        "reason": "Failed",
        "message": message,
        "involvedObject": { "kind": kind, "name": name },
        "lastTimestamp": world.time(0),
    }))
}
