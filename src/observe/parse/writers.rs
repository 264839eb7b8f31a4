//! Finds the fields of an object that have changed since Argo CD applied it. Only paths and managers are kept.

use std::fmt::Write;

use serde_json::Value;

use super::meta::{field_manager, managed_fields};
use crate::api::annotations::LAST_APPLIED;
use crate::api::{FIELD_MANAGER, text};
use crate::client::json::Json;
use crate::model::{ChangedField, FieldPath, ObjectKey, OtherWriters, TRACKING_ID};

const MAX_FIELDS: usize = 32;
/// The kind of a response that has only metadata.
const PARTIAL: &str = "PartialObjectMetadata";
/// Controllers and tools set these on objects that are perfectly in sync.
const BOOKKEEPING: [&str; 7] = [
    "/status",
    "/metadata/finalizers",
    "/metadata/ownerReferences",
    "deployment.kubernetes.io~1",
    "restartedAt",
    "last-applied-configuration",
    "daemonset.template.generation",
];

#[derive(Clone)]
enum Step<'a> {
    Field(&'a str),
    /// The item of a list that has these values.
    Item(Value),
    Index(usize),
}

/// `object` may have only its metadata. A change during admission can then not be seen.
pub fn other_writers(object: &Json) -> OtherWriters {
    let metadata = &object["metadata"];
    let applied = Json::parse(metadata["annotations"][LAST_APPLIED].str())
        .filter(|it| it["metadata"]["name"] == metadata["name"]);
    // A controller may have copied the annotation from its own resource.
    let applied = applied.filter(|it| [it["kind"].str(), PARTIAL].contains(&object["kind"].str()));
    let live = Some(object).filter(|object| object["kind"].str() != PARTIAL);
    let others =
        || managed_fields(metadata).filter(|it| !field_manager(it).is_sync() && it["manager"].str() != FIELD_MANAGER);

    let mut fields: Vec<ChangedField> = Vec::new();
    let mut add = |path: &[Step], writer| {
        let path = field_path(path);
        let is_bookkeeping =
            matches!(&path, FieldPath::Pointer(it) if BOOKKEEPING.iter().any(|part| it.contains(part)));
        if fields.len() < MAX_FIELDS && !is_bookkeeping && fields.iter().all(|known| known.path != path) {
            fields.push(ChangedField { path, writer });
        }
    };
    for entry in others() {
        owned_leaves(&entry["fieldsV1"], &mut Vec::new(), &mut |path| {
            let is_changed = applied.as_ref().is_none_or(|applied| {
                applied_value(applied, path).is_some_and(|wanted| {
                    live.and_then(|live| follow(live, path)).is_none_or(|found| wanted.to_value() != found.to_value())
                })
            });
            if is_changed {
                add(path, Some(field_manager(entry)));
            }
        });
    }
    if let (Some(applied), Some(live)) = (&applied, live) {
        differences(applied, live, &mut Vec::new(), &mut |path| add(path, None));
    }
    OtherWriters {
        fields,
        is_manifest_known: applied.is_some(),
        creator: others().next().map(|entry| entry["manager"].name()),
        tracked_by: metadata["annotations"][TRACKING_ID].str().split_once(':').map(|(app, _)| app.into()),
    }
}

/// The workload that a HorizontalPodAutoscaler scales.
pub fn scale_target(autoscaler: &Json) -> ObjectKey {
    let target = autoscaler.at("spec.scaleTargetRef");
    ObjectKey::new(target["kind"].str(), autoscaler.at("metadata.namespace").str(), target["name"].str())
}

/// Calls `each` with the path of every field in a `fieldsV1` that has no owned fields below it.
fn owned_leaves<'a>(owned: &'a Json, path: &mut Vec<Step<'a>>, each: &mut impl FnMut(&[Step])) {
    if owned.entries().next().is_none() && !path.is_empty() {
        return each(path);
    }
    for (key, below) in owned.entries() {
        path.push(match key.split_once(':') {
            Some(("f", name)) => Step::Field(name),
            Some(("k", keys)) => Step::Item(serde_json::from_str(keys).unwrap_or_default()),
            _ => continue,
        });
        owned_leaves(below, path, each);
        path.pop();
    }
}

/// Calls `each` with the path of every value of `applied` that `live` has another value for.
fn differences<'a>(applied: &'a Json, live: &Json, path: &mut Vec<Step<'a>>, each: &mut impl FnMut(&[Step])) {
    let fields = applied.entries().map(|(name, value)| (Step::Field(name), value));
    let items = applied.items().iter().enumerate().map(|(index, item)| match item["name"].text() {
        Some(name) => (Step::Item(serde_json::json!({ "name": name })), item),
        None => (Step::Index(index), item),
    });
    for (step, wanted) in fields.chain(items) {
        // The API server drops empty values, and writes quantities in its own way. Argo CD allows for both.
        let is_normalised = matches!(step, Step::Field("limits" | "requests" | "apiVersion"));
        let Some(found) = follow(live, std::slice::from_ref(&step)).filter(|_| !is_normalised) else { continue };
        path.push(step);
        match wanted {
            Json::Object(_) | Json::Array(_) => differences(wanted, found, path, each),
            _ if wanted.exists() && wanted != found => each(path),
            _ => {}
        }
        path.pop();
    }
}

/// A Secret's manifest can have `stringData` where the live object has `data`.
fn applied_value<'j, 'a>(applied: &'j Json<'a>, path: &[Step]) -> Option<&'j Json<'a>> {
    follow(applied, path).or_else(|| match path {
        [Step::Field("data"), Step::Field(key)] => applied["stringData"].get(key),
        _ => None,
    })
}

fn follow<'j, 'a>(root: &'j Json<'a>, path: &[Step]) -> Option<&'j Json<'a>> {
    path.iter().try_fold(root, |json, step| match step {
        Step::Field(name) => json.get(name),
        Step::Index(index) => json.items().get(*index),
        // A manifest may leave out a key that has a default, such as the protocol of a port.
        Step::Item(keys) => json.items().iter().find(|item| {
            keys.as_object()
                .into_iter()
                .flatten()
                .all(|(key, value)| !item[key].exists() || item[key].to_value() == *value)
        }),
    })
}

fn field_path(path: &[Step]) -> FieldPath {
    let (mut pointer, mut jq, mut is_in_list) = (String::new(), String::new(), false);
    for step in path {
        is_in_list |= !matches!(step, Step::Field(_));
        let _ = match step {
            Step::Field(name) => {
                pointer += &format!("/{}", name.replace('~', "~0").replace('/', "~1"));
                let is_plain = name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_ascii_alphanumeric());
                if is_plain { write!(jq, ".{name}") } else { write!(jq, ".{}", Value::from(*name)) }
            }
            Step::Index(index) => write!(jq, "[{index}]"),
            Step::Item(keys) => {
                let first = keys.as_object().and_then(|keys| keys.iter().next());
                let (key, value) = first.map_or(("name", &Value::Null), |(key, value)| (key.as_str(), value));
                write!(jq, "[] | select(.{key} == {value}) | ")
            }
        };
    }
    match is_in_list {
        true => FieldPath::Jq(text::clip(jq.trim_end_matches(" | "), 300)),
        false => FieldPath::Pointer(text::clip(&pointer, 300)),
    }
}
