//! Compares a rendered object with its live copy.
//!
//! A live object also has defaults, and the changes of webhooks and controllers. So a field counts against the render
//! only if it also differs from what Argo CD last applied.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::desired::{DesiredObject, compared_fields};
use super::fields::{Fields, Leaf, same, same_when_stored};
use super::ignored::{Ignored, IgnoredFields};
use super::manifest::{group_of, items, text_at};
use super::rendered::Field;
use crate::api::annotations::LAST_APPLIED;
use crate::model::{FieldManager, ObjectKey};
use crate::observe::key::HmacKey;

pub struct LiveObject {
    fields: Fields,
    is_built_in: bool,
    applied: LastApply,
    /// The fields that belong to a manager in `managedFieldsManagers`.
    of_ignored_managers: BTreeSet<Field>,
}

enum LastApply {
    /// The manifest of a client-side apply.
    Manifest(Fields),
    /// The live values of the fields that a server-side apply or a replace owns. A webhook or a default may have set
    /// them. If Argo CD owns no field, all fields count.
    Owned(Fields),
}

/// How sure it is that a difference comes from applying another manifest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// The last applied manifest differs too.
    Certain,
    /// The live value differs, and the applied manifest is not recorded.
    LiveDiffers,
    /// Only the live object has the field, and the applied manifest is not recorded.
    OnlyLive,
    /// A rule may tell Argo CD to ignore the field.
    PerhapsIgnored,
}

impl LiveObject {
    pub fn new(key: &HmacKey, name: &ObjectKey, live: &Value, ignored: &IgnoredFields, revisions: &[String]) -> Self {
        let fields = |object: &Value| compared_fields(key, name, object, revisions);
        let entries = || items(&live["metadata"], "managedFields").filter(|entry| entry["subresource"] != "status");
        let is_sync = |entry: &Value| FieldManager { manager: text_at(entry, "manager").into(), at: None }.is_sync();
        let sync = entries().filter(|entry| is_sync(entry)).max_by_key(|entry| entry["operation"] == "Apply");
        let manifest = serde_json::from_str::<Value>(text_at(&live["metadata"]["annotations"], LAST_APPLIED));
        let applied = match manifest {
            Ok(manifest) if sync.is_none_or(|entry| entry["operation"] != "Apply") => {
                LastApply::Manifest(fields(&manifest))
            }
            _ => LastApply::Owned(sync.map_or_else(|| fields(live), |entry| fields(&owned(live, &entry["fieldsV1"])))),
        };
        let others = entries().filter(|entry| ignored.managers.iter().any(|name| entry["manager"] == name.as_str()));
        let of_ignored_managers = others.flat_map(|entry| fields(&owned(live, &entry["fieldsV1"])).into_keys());
        Self {
            fields: fields(live),
            is_built_in: is_built_in(live),
            applied,
            of_ignored_managers: of_ignored_managers.collect(),
        }
    }

    /// An object that is exactly `manifest`, such as one from Argo CD's cached render.
    pub fn exactly(key: &HmacKey, name: &ObjectKey, manifest: &Value) -> Self {
        let fields = compared_fields(key, name, manifest, &[]);
        Self {
            applied: LastApply::Manifest(fields.clone()),
            fields,
            is_built_in: is_built_in(manifest),
            of_ignored_managers: BTreeSet::new(),
        }
    }

    pub fn has_applied_manifest(&self) -> bool {
        matches!(self.applied, LastApply::Manifest(_))
    }

    /// Whether the live value of `field` is the one in `render`.
    pub fn has_value_of(&self, render: &DesiredObject, field: &Field) -> bool {
        !render.unstable.contains_key(field) && self.has(field, render.fields.get(field))
    }

    fn has(&self, field: &Field, value: Option<&Leaf>) -> bool {
        let live = self.fields.get(field);
        if self.is_built_in { same_when_stored(value, live) } else { same(value, live) }
    }

    pub fn differences(&self, desired: &DesiredObject, ignored: &IgnoredFields) -> Vec<(Field, Evidence)> {
        let (LastApply::Manifest(applied) | LastApply::Owned(applied)) = &self.applied;
        let difference = |field: &Field| {
            let (wanted, live) = (desired.fields.get(field), self.fields.get(field));
            let is_settled = self.has(field, wanted)
                || desired.unstable.contains_key(field)
                || self.of_ignored_managers.contains(field)
                || (self.is_built_in && wanted.is_none() && live.is_some_and(|live| live.is_default));
            // A pointer with an index can differ between the manifest and the live object.
            let covered = wanted.into_iter().chain(live).map(|leaf| ignored.covers(&leaf.pointer)).max()?;
            let evidence = match (covered, &self.applied) {
                _ if is_settled => return None,
                (Ignored::Yes, _) => return None,
                (_, LastApply::Manifest(_)) if same(wanted, applied.get(field)) => return None,
                (Ignored::Perhaps, _) => Evidence::PerhapsIgnored,
                (_, LastApply::Manifest(_)) => Evidence::Certain,
                _ if wanted.is_some() => Evidence::LiveDiffers,
                _ => Evidence::OnlyLive,
            };
            Some((field.clone(), evidence))
        };
        let all: BTreeSet<&Field> = desired.fields.keys().chain(applied.keys()).collect();
        all.into_iter().filter_map(difference).collect()
    }
}

fn is_built_in(object: &Value) -> bool {
    let group = group_of(text_at(object, "apiVersion"));
    !group.contains('.') || group.ends_with(".k8s.io")
}

/// The part of `value` that is in a field set of `managedFields`.
fn owned(value: &Value, set: &Value) -> Value {
    let members = || set.as_object().into_iter().flatten().filter(|(member, _)| *member != ".");
    match value {
        _ if members().next().is_none() => value.clone(),
        Value::Object(fields) => {
            let field = |(member, inner): (&String, &Value)| {
                let name = member.strip_prefix("f:").map(|name| if name == "stringData" { "data" } else { name })?;
                Some((name.to_owned(), owned(fields.get(name)?, inner)))
            };
            members().filter_map(field).collect::<Map<_, _>>().into()
        }
        Value::Array(list) => {
            // `k:` names an item by some of its fields, and `v:` by its value.
            let keys =
                members().filter_map(|(member, inner)| Some((serde_json::from_str(member.get(2..)?).ok()?, inner)));
            let keys: Vec<(Value, &Value)> = keys.collect();
            let names = |key: &Value, item: &Value| match key.as_object() {
                Some(fields) => fields.iter().all(|(field, value)| item[field] == *value),
                None => key == item,
            };
            list.iter().filter_map(|item| Some(owned(item, keys.iter().find(|(key, _)| names(key, item))?.1))).collect()
        }
        _ => value.clone(),
    }
}
