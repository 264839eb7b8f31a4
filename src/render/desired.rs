//! The desired state of an app: what its renders say of each object, as digests.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::fields::{Fields, fields_of};
use super::manifest::{Applied, key_of, text_at};
use super::rendered::Field;
use crate::api::annotations::LAST_APPLIED;
use crate::model::{Digest, INSTALLATION_ID, INSTANCE_LABELS, Name, ObjectKey, TRACKING_ID, is_commit_id};
use crate::observe::key::HmacKey;
use crate::observe::parse::meta::SERVER_FIELDS;

#[derive(Default)]
pub struct Desired {
    /// The objects that a sync applies.
    pub objects: BTreeMap<ObjectKey, DesiredObject>,
}

pub struct DesiredObject {
    pub api_version: Name,
    pub is_hook: bool,
    /// False if the object has `generateName`, or another name in each render.
    pub has_fixed_name: bool,
    /// The fields that are the same in each render.
    pub(super) fields: Fields,
    /// The other fields, each with its JSON pointer.
    pub unstable: BTreeMap<Field, Box<str>>,
}

impl Desired {
    /// Of two objects with one name, the last counts. In hooks, the commit IDs in `revisions` all count as the same
    /// text, because a hook that only repeats `$ARGOCD_APP_REVISION` has not changed.
    pub fn new(
        key: &HmacKey,
        objects: impl IntoIterator<Item = impl Borrow<Value>>,
        namespace: &str,
        revisions: &[String],
    ) -> Self {
        let desired = |object: &Value| {
            let (name, is_hook) = (key_of(object, namespace)?, Applied::of(object)?.hook.is_some());
            let desired = DesiredObject {
                api_version: text_at(object, "apiVersion").into(),
                is_hook,
                has_fixed_name: !text_at(&object["metadata"], "name").is_empty(),
                fields: compared_fields(key, &name, object, if is_hook { revisions } else { &[] }),
                unstable: BTreeMap::new(),
            };
            Some((name, desired))
        };
        Self { objects: objects.into_iter().filter_map(|object| desired(object.borrow())).collect() }
    }

    /// Marks whatever differs in another render of the same app.
    pub fn mark_unstable(&mut self, again: &Desired) {
        let no_fields = Fields::new();
        let mut renamed: Vec<_> = again.objects.iter().filter(|(name, _)| !self.objects.contains_key(name)).collect();
        for (name, object) in &mut self.objects {
            let other = again.objects.get(name).or_else(|| {
                object.has_fixed_name = false;
                Some(renamed.remove(renamed.iter().position(|(other, _)| other.kind == name.kind)?).1)
            });
            let other = other.map_or(&no_fields, |other| &other.fields);
            for field in object.differences(other) {
                let leaf = object.fields.remove(&field).or_else(|| other.get(&field).cloned());
                object.unstable.extend(leaf.map(|leaf| (field, leaf.pointer)));
            }
        }
    }

    pub fn hooks(&self) -> impl Iterator<Item = (&ObjectKey, &DesiredObject)> {
        self.objects.iter().filter(|(_, object)| object.is_hook)
    }

    /// The objects that Argo CD compares with the cluster.
    pub fn resources(&self) -> impl Iterator<Item = (&ObjectKey, &DesiredObject)> {
        self.objects.iter().filter(|(_, object)| !object.is_hook)
    }

    pub fn hook_digests(&self) -> Vec<Digest> {
        self.hooks().map(|(_, hook)| hook.digest(|_| true)).collect()
    }
}

impl DesiredObject {
    /// A digest of the stable fields whose JSON pointers pass `is_compared`.
    pub fn digest(&self, is_compared: impl Fn(&str) -> bool) -> Digest {
        let compared = self.fields.iter().filter(|(_, leaf)| is_compared(&leaf.pointer));
        Digest::of_public(compared.map(|(field, leaf)| format!("{field}={}", leaf.digest)))
    }

    /// The stable fields that have another value in `other`, or that only one of the two has.
    pub(super) fn differences(&self, other: &Fields) -> Vec<Field> {
        let all: BTreeSet<&Field> = self.fields.keys().chain(other.keys()).collect();
        let digest = |fields: &Fields, field: &Field| fields.get(field).map(|leaf| leaf.digest);
        let differs = |field: &&Field| digest(&self.fields, field) != digest(other, field);
        all.into_iter().filter(|field| !self.unstable.contains_key(field)).filter(differs).cloned().collect()
    }
}

/// The fields of a rendered or live object, without those that the API server or Argo CD sets.
pub(super) fn compared_fields(key: &HmacKey, name: &ObjectKey, object: &Value, revisions: &[String]) -> Fields {
    let mut object = object.clone();
    let mut remove = |parent: &str, fields: &[&str]| {
        if let Some(Value::Object(parent)) = object.pointer_mut(parent) {
            parent.retain(|field, _| !fields.contains(&field.as_str()));
        }
    };
    remove("", &["apiVersion", "status"]);
    remove("/metadata", &SERVER_FIELDS);
    remove("/metadata", &["namespace"]);
    remove("/metadata/labels", &INSTANCE_LABELS);
    remove("/metadata/annotations", &[LAST_APPLIED, TRACKING_ID, INSTALLATION_ID]);
    if let Some(Value::Array(finalizers)) = object.pointer_mut("/metadata/finalizers") {
        finalizers.retain(|finalizer| finalizer != "argocd.argoproj.io/hook-finalizer");
    }
    if !revisions.is_empty() {
        each_text(&mut object, &|text| *text = without_revisions(text, revisions));
    }
    fields_of(key, name, &object)
}

/// Replaces the commit IDs in `text`, in each length that Argo CD's variables have.
pub(super) fn without_revisions(text: &str, revisions: &[String]) -> String {
    let commits = revisions.iter().filter(|revision| is_commit_id(revision));
    let forms = commits.flat_map(|commit| [commit.as_str(), &commit[..8], &commit[..7]]);
    let mut forms: Vec<&str> = forms.collect();
    forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
    forms.into_iter().fold(text.to_owned(), |text, form| text.replace(form, "REVISION"))
}

fn each_text(value: &mut Value, change: &impl Fn(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, change)),
        _ => {}
    }
}
