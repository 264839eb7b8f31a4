//! Builds the traces that controllers leave: `managedFields` entries and Events.

use super::{JsonExt, Value, World, json, object};

/// Adds a `managedFields` entry with the current time. `fields` is its `fieldsV1`.
pub fn managed_by(world: &World, object: Value, manager: &str, fields: Value) -> Value {
    object
        .with_item("/metadata/managedFields", json!({ "manager": manager, "time": world.time(0), "fieldsV1": fields }))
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
