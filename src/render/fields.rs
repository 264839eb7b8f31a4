//! Reduces an object to a digest of each of its scalar fields, so that two objects can be compared field by field.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::manifest::{data_of, scalar, text_at};
use super::rendered::Field;
use crate::model::{Digest, Image, ObjectKey};
use crate::observe::key::{DataValue, HmacKey};

/// The values that the API server gives to absent fields of the built-in kinds, by the field's name.
const DEFAULTS: &[(&str, &[&str])] = &[
    ("apiGroup", &["rbac.authorization.k8s.io"]),
    ("apiVersion", &["v1"]),
    ("backoffLimit", &["6"]),
    ("completionMode", &["NonIndexed"]),
    ("completions", &["1"]),
    ("concurrencyPolicy", &["Allow"]),
    ("defaultMode", &["420"]),
    ("dnsPolicy", &["ClusterFirst"]),
    ("externalTrafficPolicy", &["Cluster"]),
    ("failedJobsHistoryLimit", &["1"]),
    ("failurePolicy", &["Fail"]),
    ("failureThreshold", &["3"]),
    ("internalTrafficPolicy", &["Cluster"]),
    ("matchPolicy", &["Equivalent"]),
    ("maxSurge", &["25%"]),
    ("maxUnavailable", &["25%", "1"]),
    ("parallelism", &["1"]),
    ("periodSeconds", &["10"]),
    ("podManagementPolicy", &["OrderedReady"]),
    ("progressDeadlineSeconds", &["600"]),
    ("protocol", &["TCP"]),
    ("replicas", &["1"]),
    ("restartPolicy", &["Always"]),
    ("revisionHistoryLimit", &["10"]),
    ("schedulerName", &["default-scheduler"]),
    ("scheme", &["HTTP"]),
    ("scope", &["*"]),
    ("sessionAffinity", &["None"]),
    ("successThreshold", &["1"]),
    ("successfulJobsHistoryLimit", &["3"]),
    ("terminationGracePeriodSeconds", &["30"]),
    ("terminationMessagePath", &["/dev/termination-log"]),
    ("terminationMessagePolicy", &["File"]),
    ("timeoutSeconds", &["1", "10"]),
    ("type", &["ClusterIP", "Opaque", "RollingUpdate"]),
    ("volumeMode", &["Filesystem"]),
    ("whenDeleted", &["Retain"]),
    ("whenScaled", &["Retain"]),
];

/// The fields of the built-in kinds, without a default, in which false, zero or empty is not the same as absent.
const KEPT_IF_EMPTY: [&str; 14] = [
    "allowPrivilegeEscalation",
    "automountServiceAccountToken",
    "enableServiceLinks",
    "fsGroup",
    "hostUsers",
    "maxUnavailable",
    "minAvailable",
    "privileged",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsNonRoot",
    "runAsUser",
    "storageClassName",
    "ttlSecondsAfterFinished",
];

pub type Fields = BTreeMap<Field, Leaf>;

#[derive(Clone)]
pub struct Leaf {
    pub digest: Digest,
    /// The field's JSON pointer, which is how `ignoreDifferences` names it.
    pub pointer: Box<str>,
    pub is_null: bool,
    /// The API server drops this field from a built-in kind, because it is null, false, zero or empty.
    pub is_dropped: bool,
    /// The API server may set this value by itself.
    pub is_default: bool,
}

/// Whether two manifests have the same value in a field, which either may lack.
pub fn same(a: Option<&Leaf>, b: Option<&Leaf>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => a.digest == b.digest,
        (a, b) => a.or(b).is_none_or(|only| only.is_null),
    }
}

/// Like [`same`], once the API server has stored both as a built-in kind.
pub fn same_when_stored(a: Option<&Leaf>, b: Option<&Leaf>) -> bool {
    same(a, b) || a.xor(b).is_some_and(|only| only.is_dropped)
}

pub fn fields_of(key: &HmacKey, name: &ObjectKey, object: &Value) -> Fields {
    let mut walk = Walk { key, name, fields: Fields::new() };
    let has_keys = name.is_secret() || name.kind == "ConfigMap";
    for (field, value) in object.as_object().into_iter().flatten() {
        if !(has_keys && ["data", "stringData", "binaryData"].contains(&field.as_str())) {
            walk.visit(field, &pointer_to("", field), value, object);
        }
    }
    for (data_key, value) in if has_keys { data_of(name, object) } else { BTreeMap::new() } {
        let digest = key.data_digest(name, data_key, DataValue::Plain(&value));
        let map = if object["binaryData"].get(data_key).is_some() { "/binaryData" } else { "/data" };
        let leaf = Leaf {
            digest,
            pointer: pointer_to(map, data_key).into(),
            is_null: false,
            is_dropped: false,
            is_default: false,
        };
        walk.fields.insert(Field::Key(data_key.into()), leaf);
    }
    walk.fields
}

/// How a field path names each item of a list: by its name if all have different names, and else by its index.
pub fn item_names(items: &[Value]) -> impl Iterator<Item = String> {
    let names: BTreeSet<_> = items.iter().filter_map(|item| item["name"].as_str()).collect();
    let are_named = names.len() == items.len();
    items
        .iter()
        .enumerate()
        .map(move |(index, it)| if are_named { text_at(it, "name").into() } else { index.to_string() })
}

pub fn pointer_to(parent: &str, field: &str) -> String {
    format!("{parent}/{}", field.replace('~', "~0").replace('/', "~1"))
}

struct Walk<'a> {
    key: &'a HmacKey,
    name: &'a ObjectKey,
    fields: Fields,
}

impl Walk<'_> {
    fn visit(&mut self, path: &str, pointer: &str, value: &Value, parent: &Value) {
        match value {
            Value::Object(fields) => {
                for (field, inner) in fields {
                    self.visit(&format!("{path}.{field}"), &pointer_to(pointer, field), inner, value);
                }
            }
            Value::Array(items) => {
                for (index, (step, item)) in item_names(items).zip(items).enumerate() {
                    self.visit(&format!("{path}[{step}]"), &format!("{pointer}/{index}"), item, value);
                }
            }
            value => {
                let mut text = scalar(value);
                let mut steps = pointer.rsplit('/');
                let (field, map) = (steps.next().unwrap_or_default(), steps.next().unwrap_or_default());
                if (field == "sizeLimit" || ["limits", "requests", "hard", "capacity"].contains(&map))
                    && let Some(amount) = quantity(&String::from_utf8_lossy(&text))
                {
                    text = format!("{amount:.9e}").into_bytes().into();
                }
                let is_empty = value == false || value == 0 || value == "";
                let is_kept = KEPT_IF_EMPTY.contains(&field) || ["labels", "annotations"].contains(&map);
                let leaf = Leaf {
                    digest: self.key.digest(self.name, path, &text),
                    pointer: pointer.into(),
                    is_null: value.is_null(),
                    is_dropped: value.is_null() || (is_empty && !is_kept),
                    is_default: is_default(field, value, parent),
                };
                self.fields.insert(Field::Path(path.into()), leaf);
            }
        }
    }
}

fn is_default(field: &str, value: &Value, parent: &Value) -> bool {
    match field {
        "targetPort" => *value == parent["port"],
        "serviceAccount" => *value == parent["serviceAccountName"],
        "imagePullPolicy" => {
            let is_latest = |image: Image| image.tag.map_or(image.digest.is_none(), |tag| tag == "latest");
            value
                == if Image::parse(text_at(parent, "image")).is_some_and(is_latest) { "Always" } else { "IfNotPresent" }
        }
        _ => DEFAULTS.iter().any(|(name, all)| *name == field && all.iter().any(|it| it.as_bytes() == *scalar(value))),
    }
}

/// The amount of a Kubernetes quantity. The API server rewrites `0.5` as `500m`, and `1024Mi` as `1Gi`.
fn quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let factor = match &text.as_bytes()[number.len()..] {
        [unit, b'i'] => 1024_f64.powi(b"KMGTPE".iter().position(|known| known == unit)? as i32 + 1),
        [unit] => 1000_f64.powi(b"num kMGTPE".iter().position(|known| known == unit)? as i32 - 3),
        [] => 1.0,
        _ => return None,
    };
    Some(number.parse::<f64>().ok()? * factor)
}
