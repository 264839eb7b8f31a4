//! Reads the objects in a text of manifests.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value;
use zeroize::Zeroizing;

use crate::model::{Hook, Name, ObjectKey, StringMap};
use crate::observe::read_error::ReadError;
use crate::observe::yaml::YamlReader;

/// How a sync applies an object.
pub struct Applied {
    pub hook: Option<Hook>,
}

impl Applied {
    /// `None` for an object that no sync applies, such as a Helm test.
    pub fn of(object: &Value) -> Option<Self> {
        let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
        let annotations: StringMap =
            annotations.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).collect();
        let hook = Hook::of(&annotations);
        let mut phases = annotations.list("helm.sh/hook").chain(annotations.list("argocd.argoproj.io/hook"));
        (hook.is_some() || phases.all(|phase| phase == "crd-install")).then_some(Self { hook })
    }
}

/// The documents of a YAML text, each with its first line. Scalars get the types that Kubernetes gives them.
pub fn documents(text: &str) -> Result<Vec<(usize, Value)>, ReadError> {
    YamlReader::with_kubernetes_types(text).documents()
}

/// The items of a List, or else the document itself.
pub fn objects_of(mut document: Value) -> Vec<Value> {
    let is_list = text_at(&document, "kind").ends_with("List");
    match document.get_mut("items").filter(|_| is_list) {
        Some(Value::Array(items)) => std::mem::take(items),
        _ => vec![document],
    }
}

/// `None` if `object` has no kind or no name. An object without a namespace gets `namespace`, even if its kind is
/// cluster-scoped.
pub fn key_of(object: &Value, namespace: &str) -> Option<ObjectKey> {
    let (kind, metadata) = (text_at(object, "kind"), &object["metadata"]);
    let or_default = |text: &str, default: &str| Name::from(if text.is_empty() { default } else { text });
    let name = or_default(text_at(metadata, "name"), text_at(metadata, "generateName"));
    let namespace = or_default(text_at(metadata, "namespace"), namespace);
    (!kind.is_empty() && !name.is_empty()).then(|| ObjectKey { kind: kind.into(), name, namespace })
}

/// The objects that Helm or Kustomize printed, each with the template named in Helm's `# Source:` comment.
pub fn printed_objects(manifest: &str) -> Result<Vec<(&str, Value)>, String> {
    let (mut objects, mut template) = (Vec::new(), "");
    for text in split(manifest) {
        template = text.lines().take(3).find_map(|line| line.strip_prefix("# Source: ")).unwrap_or(template);
        let documents = documents(text).map_err(|cause| match template {
            "" => cause.to_string(),
            template => format!("the output of {template}, {cause}"),
        })?;
        objects.extend(documents.into_iter().flat_map(|(_, it)| objects_of(it)).map(|object| (template, object)));
    }
    Ok(objects)
}

/// Calls `each` for every object of a manifest, with its template.
pub fn each_object(
    manifest: &str,
    namespace: &str,
    mut each: impl FnMut(ObjectKey, &str, &Value),
) -> Result<(), String> {
    for (template, object) in printed_objects(manifest)? {
        if let Some(key) = key_of(&object, namespace) {
            each(key, template, &object);
        }
    }
    Ok(())
}

/// Splits before each `---`, so that the YAML parser's limits and line numbers apply to one document.
fn split(manifest: &str) -> impl Iterator<Item = &str> {
    let is_marker = |at: &usize| manifest[at + 3..].chars().next().is_none_or(char::is_whitespace);
    let cuts = manifest.match_indices("\n---").map(|(at, _)| at + 1).filter(is_marker);
    cuts.chain([manifest.len()]).scan(0, |start, end| Some(&manifest[std::mem::replace(start, end)..end]))
}

/// The values of a Secret or ConfigMap, as a pod would get them.
pub fn data_of<'a>(name: &ObjectKey, object: &'a Value) -> BTreeMap<&'a str, Zeroizing<Vec<u8>>> {
    let (encoded, plain) = if name.is_secret() { ("data", "stringData") } else { ("binaryData", "data") };
    let entries = |map: &str| {
        let entries = object[map].as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), scalar(value)))
    };
    let decoded = entries(encoded).map(|(key, mut text)| {
        text.retain(|byte| !matches!(byte, b'\r' | b'\n'));
        (key, BASE64.decode(&*text).map_or(text, Zeroizing::new))
    });
    decoded.chain(entries(plain)).collect()
}

pub fn scalar(value: &Value) -> Zeroizing<Vec<u8>> {
    Zeroizing::new(match value {
        Value::Null => Vec::new(),
        Value::String(text) => text.as_bytes().into(),
        other => other.to_string().into(),
    })
}

pub fn text_at<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or_default()
}

pub fn items<'a>(object: &'a Value, field: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    object[field].as_array().into_iter().flatten()
}

/// The API group in an object's `apiVersion`.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
