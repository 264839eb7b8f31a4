//! Rendered manifests: values in, digests out.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value;
use zeroize::Zeroizing;

use super::{ChartError, yaml};
use crate::model::{Access, Digest, Field, Hook, Id, Kind, Name, ObjectName, Pairs, Rendered, Rendering, Use};
use crate::observe::HmacKey;

/// Gives equal values equal digests wherever they stand. Its key dies with the process, and no digest is shown.
pub struct Digester(HmacKey);

impl Digester {
    pub fn new() -> Result<Self, ChartError> {
        let key = HmacKey::generate().map_err(|error| ChartError(format!("the system gives no random bytes: {error}")));
        Ok(Self(HmacKey::new(&*key?)))
    }

    pub(super) fn digest(&self, value: &[u8]) -> Digest {
        self.0.digest(&Id::new(Kind::Secret, "", ""), "", value)
    }

    /// The output of `helm template`, without what no sync applies, such as tests.
    pub fn rendering(&self, manifest: &str, namespace: &str) -> Result<Rendering, String> {
        let mut rendering = Rendering::new();
        each_object(manifest, namespace, |name, template, object| {
            let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
            let annotations: Pairs =
                annotations.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).collect();
            let hook = Hook::of(&annotations);
            let mut phases = annotations.list("helm.sh/hook").chain(annotations.list("argocd.argoproj.io/hook"));
            if hook.is_some() || phases.all(|phase| phase == "crd-install") {
                let rendered = Rendered { template: template.into(), hook, ..self.object(&name, object) };
                rendering.insert(name, rendered);
            }
        })?;
        Ok(rendering)
    }

    fn object(&self, name: &ObjectName, object: &Value) -> Rendered {
        let mut walk = Walk { digester: self, namespace: &name.namespace, found: Rendered::default() };
        let has_keys = name.is_secret() || name.kind == "ConfigMap";
        for (field, value) in object.as_object().into_iter().flatten() {
            if !(has_keys && ["data", "stringData", "binaryData"].contains(&field.as_str())) {
                walk.visit(field, "", value);
            }
        }
        if has_keys {
            let keys = keys(name, object).into_iter();
            walk.found.fields.extend(keys.map(|(key, value)| (Field::Key(key.into()), self.digest(&value))));
        }
        walk.found
    }
}

/// Hands over each object of a manifest, with the template that Helm names above it.
pub(super) fn each_object(
    manifest: &str,
    namespace: &str,
    mut each: impl FnMut(ObjectName, &str, &Value),
) -> Result<(), String> {
    let mut template = "";
    for text in split(manifest) {
        template = text.lines().take(3).find_map(|line| line.strip_prefix("# Source: ")).unwrap_or(template);
        let documents = yaml::documents(text).map_err(|cause| match template {
            "" => cause,
            template => format!("the output of {template}, {cause}"),
        })?;
        for document in &documents {
            let items = document["items"].as_array().filter(|_| text_at(document, "kind").ends_with("List"));
            for object in items.map_or(std::slice::from_ref(document), Vec::as_slice) {
                let (kind, metadata) = (text_at(object, "kind"), &object["metadata"]);
                let first = |options: [&str; 2]| Name::from(options[usize::from(options[0].is_empty())]);
                let name = first([text_at(metadata, "name"), text_at(metadata, "generateName")]);
                let namespace = first([text_at(metadata, "namespace"), namespace]);
                if !kind.is_empty() && !name.is_empty() {
                    each(ObjectName { kind: kind.into(), name, namespace }, template, object);
                }
            }
        }
    }
    Ok(())
}

/// Cuts before each `---`, so that the limits and line numbers are those of one document.
fn split(manifest: &str) -> impl Iterator<Item = &str> {
    let is_marker = |at: &usize| manifest[at + 3..].chars().next().is_none_or(char::is_whitespace);
    let cuts = manifest.match_indices("\n---").map(|(at, _)| at + 1).filter(is_marker);
    cuts.chain([manifest.len()]).scan(0, |start, end| Some(&manifest[std::mem::replace(start, end)..end]))
}

/// The values of a Secret or ConfigMap, as a pod would get them.
pub(super) fn keys<'a>(name: &ObjectName, object: &'a Value) -> BTreeMap<&'a str, Zeroizing<Vec<u8>>> {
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

fn scalar(value: &Value) -> Zeroizing<Vec<u8>> {
    Zeroizing::new(match value {
        Value::Null => Vec::new(),
        Value::String(text) => text.as_bytes().into(),
        other => other.to_string().into(),
    })
}

pub(super) fn text_at<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or_default()
}

/// Goes by field names alone, because pod templates and Secret names also stand in kinds that nobody has heard of.
struct Walk<'a> {
    digester: &'a Digester,
    namespace: &'a str,
    found: Rendered,
}

impl Walk<'_> {
    /// `within` is the name of the nearest list entry, which for a `secretKeyRef` is the variable.
    fn visit(&mut self, path: &str, within: &str, value: &Value) {
        match value {
            Value::Object(fields) => {
                self.note_uses(path, within, value);
                let earlier = self.found.uses.len();
                fields.iter().for_each(|(field, value)| self.visit(&format!("{path}.{field}"), within, value));
                if fields.contains_key("volumes") {
                    self.follow_mounts(path, value);
                } else if let Some(prefix) = value["prefix"].as_str().filter(|_| path.contains(".envFrom[")) {
                    let access = self.found.uses[earlier..].iter_mut().flat_map(|used| &mut used.access);
                    access.for_each(|access| access.prefix = prefix.into());
                }
            }
            Value::Array(items) => {
                let names: BTreeSet<_> = items.iter().filter_map(|item| item["name"].as_str()).collect();
                for (index, item) in items.iter().enumerate() {
                    let name = text_at(item, "name");
                    let step = if names.len() == items.len() { name.to_owned() } else { index.to_string() };
                    self.visit(&format!("{path}[{step}]"), name, item);
                }
            }
            value => drop(self.found.fields.insert(Field::Path(path.into()), self.digester.digest(&scalar(value)))),
        }
    }

    /// Notes where each volume of a pod is mounted. One that is mounted only by `subPath` gives just those keys.
    fn follow_mounts(&mut self, path: &str, pod: &Value) {
        fn items<'a>(object: &'a Value, field: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
            object[field].as_array().into_iter().flatten()
        }
        let mut mounts: BTreeMap<String, Vec<Access>> = BTreeMap::new();
        for container in items(pod, "containers").chain(items(pod, "initContainers")) {
            for mount in items(container, "volumeMounts") {
                let (folder, sub_path) = (text_at(mount, "mountPath").trim_end_matches('/'), text_at(mount, "subPath"));
                mounts.entry(format!("{path}.volumes[{}]", text_at(mount, "name"))).or_default().push(Access {
                    scope: format!("{path}[{}].files", text_at(container, "name")).into(),
                    prefix: if sub_path.is_empty() { format!("{folder}/").into() } else { folder.into() },
                    sub_path: sub_path.into(),
                });
            }
        }
        let follow = |used: Use| {
            let Some((_, access)) = mounts.iter().find(|(volume, _)| used.place.starts_with(*volume)) else {
                return vec![used];
            };
            let files: BTreeSet<&Name> = access.iter().map(|access| &access.sub_path).collect();
            let used = Use { access: access.clone(), ..used };
            // Of a projected volume it is not known which source holds the file.
            if used.key.is_some() || used.place.contains(".projected.") || files.iter().any(|file| file.is_empty()) {
                return vec![used];
            }
            files.into_iter().map(|file| Use { key: Some(file.clone()), alias: file.clone(), ..used.clone() }).collect()
        };
        self.found.uses = std::mem::take(&mut self.found.uses).into_iter().flat_map(follow).collect();
    }

    fn note_uses(&mut self, path: &str, within: &str, reference: &Value) {
        let (kind, name) = match path.rsplit('.').next().unwrap_or_default() {
            _ if reference["secretName"].is_string() => ("Secret", "secretName"),
            "secretKeyRef" | "secretRef" | "secret" => ("Secret", "name"),
            field if field.ends_with("Secret") || field.ends_with("SecretRef") => ("Secret", "name"),
            field if field.starts_with("imagePullSecrets[") => ("Secret", "name"),
            "configMapKeyRef" | "configMapRef" | "configMap" => ("ConfigMap", "name"),
            "persistentVolumeClaim" => ("PersistentVolumeClaim", "claimName"),
            _ => return,
        };
        let target = ObjectName::new(kind, self.namespace, text_at(reference, name));
        // The order of these lists, and which of the first two sets a variable, make no difference to the program.
        let list = [".env[", ".envFrom[", ".imagePullSecrets["].into_iter().find_map(|list| path.find(list));
        let access = vec![Access { scope: path[..list.unwrap_or(path.len())].into(), ..Access::default() }];
        let mut add = |key: Option<&str>, alias: &str| {
            let (key, alias) = (key.map(Into::into), alias.into());
            self.found.uses.push(Use {
                target: target.clone(),
                key,
                alias,
                place: path.into(),
                access: access.clone(),
            });
        };
        match (reference["items"].as_array(), reference["key"].as_str()) {
            (Some(items), _) => items.iter().for_each(|item| add(item["key"].as_str(), text_at(item, "path"))),
            (None, Some(key)) => add(Some(key), within),
            (None, None) => add(None, ""),
        }
    }
}
