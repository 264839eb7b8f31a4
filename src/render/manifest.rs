//! Parses rendered manifests into field digests and references to Secrets, ConfigMaps and claims.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value;
use zeroize::Zeroizing;

use super::rendered::{Access, Field, ObjectUse, RenderedChart, RenderedObject};
use crate::model::{Hook, Name, ObjectKey, StringMap};
use crate::observe::key::{DataValue, HmacKey};
use crate::observe::yaml::yaml_documents;

/// Parses the output of `helm template`. Objects that no sync applies, such as Helm tests, are left out.
pub fn parse_rendered(key: &HmacKey, manifest: &str, namespace: &str) -> Result<RenderedChart, String> {
    let mut chart = RenderedChart::new();
    each_object(manifest, namespace, |name, template, object| {
        let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
        let annotations: StringMap =
            annotations.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).collect();
        let hook = Hook::of(&annotations);
        let mut phases = annotations.list("helm.sh/hook").chain(annotations.list("argocd.argoproj.io/hook"));
        if hook.is_some() || phases.all(|phase| phase == "crd-install") {
            let rendered = RenderedObject { template: template.into(), hook, ..parse_object(key, &name, object) };
            chart.insert(name, rendered);
        }
    })?;
    Ok(chart)
}

fn parse_object(key: &HmacKey, name: &ObjectKey, object: &Value) -> RenderedObject {
    let mut walk = Walk { key, object: name, found: RenderedObject::default() };
    let has_keys = name.is_secret() || name.kind == "ConfigMap";
    for (field, value) in object.as_object().into_iter().flatten() {
        if !(has_keys && ["data", "stringData", "binaryData"].contains(&field.as_str())) {
            walk.visit(field, "", value);
        }
    }
    if has_keys {
        for (data_key, value) in data_of(name, object) {
            let digest = key.data_digest(name, data_key, DataValue::Plain(&value));
            walk.found.fields.insert(Field::Key(data_key.into()), digest);
        }
    }
    walk.found
}

/// Calls `each` for every object of a manifest, with the template named in Helm's `# Source:` comment.
pub fn each_object(
    manifest: &str,
    namespace: &str,
    mut each: impl FnMut(ObjectKey, &str, &Value),
) -> Result<(), String> {
    let mut template = "";
    for text in split(manifest) {
        template = text.lines().take(3).find_map(|line| line.strip_prefix("# Source: ")).unwrap_or(template);
        let documents = yaml_documents(text).map_err(|cause| match template {
            "" => cause.to_string(),
            template => format!("the output of {template}, {cause}"),
        })?;
        for document in &documents {
            let objects = match document["items"].as_array() {
                Some(items) if text_at(document, "kind").ends_with("List") => items.as_slice(),
                _ => std::slice::from_ref(document),
            };
            for object in objects {
                let (kind, metadata) = (text_at(object, "kind"), &object["metadata"]);
                let or_default = |text: &str, default: &str| Name::from(if text.is_empty() { default } else { text });
                let name = or_default(text_at(metadata, "name"), text_at(metadata, "generateName"));
                let namespace = or_default(text_at(metadata, "namespace"), namespace);
                if !kind.is_empty() && !name.is_empty() {
                    each(ObjectKey { kind: kind.into(), name, namespace }, template, object);
                }
            }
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

fn scalar(value: &Value) -> Zeroizing<Vec<u8>> {
    Zeroizing::new(match value {
        Value::Null => Vec::new(),
        Value::String(text) => text.as_bytes().into(),
        other => other.to_string().into(),
    })
}

pub fn text_at<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or_default()
}

/// Collects an object's digests and references. It goes by field names and not by kind, because pod templates and
/// Secret names also appear in unknown custom resources.
struct Walk<'a> {
    key: &'a HmacKey,
    object: &'a ObjectKey,
    found: RenderedObject,
}

impl Walk<'_> {
    /// `entry_name` is the name of the nearest enclosing list entry. For a `secretKeyRef`, that is the variable.
    fn visit(&mut self, path: &str, entry_name: &str, value: &Value) {
        match value {
            Value::Object(fields) => {
                self.record_uses(path, entry_name, value);
                let earlier = self.found.uses.len();
                fields.iter().for_each(|(field, value)| self.visit(&format!("{path}.{field}"), entry_name, value));
                if fields.contains_key("volumes") {
                    self.record_mounts(path, value);
                } else if let Some(prefix) = value["prefix"].as_str()
                    && path.contains(".envFrom[")
                {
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
            value => {
                let digest = self.key.digest(self.object, path, &scalar(value));
                self.found.fields.insert(Field::Path(path.into()), digest);
            }
        }
    }

    /// Records where each volume of a pod is mounted. A volume mounted only by `subPath` uses only those keys.
    fn record_mounts(&mut self, path: &str, pod: &Value) {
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
        let with_mounts = |used: ObjectUse| {
            let Some((_, access)) = mounts.iter().find(|(volume, _)| used.place.starts_with(*volume)) else {
                return vec![used];
            };
            let files: BTreeSet<&Name> = access.iter().map(|access| &access.sub_path).collect();
            let used = ObjectUse { access: access.clone(), ..used };
            // A projected volume is not narrowed to keys, because it is not known which of its sources has the file.
            if used.key.is_some() || used.place.contains(".projected.") || files.iter().any(|file| file.is_empty()) {
                return vec![used];
            }
            files
                .into_iter()
                .map(|file| ObjectUse { key: Some(file.clone()), alias: file.clone(), ..used.clone() })
                .collect()
        };
        self.found.uses = std::mem::take(&mut self.found.uses).into_iter().flat_map(with_mounts).collect();
    }

    fn record_uses(&mut self, path: &str, entry_name: &str, reference: &Value) {
        let (kind, name) = match path.rsplit('.').next().unwrap_or_default() {
            _ if reference["secretName"].is_string() => ("Secret", "secretName"),
            "secretKeyRef" | "secretRef" | "secret" => ("Secret", "name"),
            field if field.ends_with("Secret") || field.ends_with("SecretRef") => ("Secret", "name"),
            field if field.starts_with("imagePullSecrets[") => ("Secret", "name"),
            "configMapKeyRef" | "configMapRef" | "configMap" => ("ConfigMap", "name"),
            "persistentVolumeClaim" => ("PersistentVolumeClaim", "claimName"),
            _ => return,
        };
        let target = ObjectKey::new(kind, &self.object.namespace, text_at(reference, name));
        // Scope a reference in these lists to the container or pod. The container sees no difference if a list is
        // reordered, or if a variable moves between `env` and `envFrom`.
        let list = [".env[", ".envFrom[", ".imagePullSecrets["].into_iter().find_map(|list| path.find(list));
        let access = vec![Access { scope: path[..list.unwrap_or(path.len())].into(), ..Access::default() }];
        let mut add = |key: Option<&str>, alias: &str| {
            let (key, alias) = (key.map(Into::into), alias.into());
            self.found.uses.push(ObjectUse {
                target: target.clone(),
                key,
                alias,
                place: path.into(),
                access: access.clone(),
            });
        };
        match (reference["items"].as_array(), reference["key"].as_str()) {
            (Some(items), _) => items.iter().for_each(|item| add(item["key"].as_str(), text_at(item, "path"))),
            (None, Some(key)) => add(Some(key), entry_name),
            (None, None) => add(None, ""),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::json::Json;
    use crate::config::Settings;
    use crate::model::ConfigObject;
    use crate::observe::parse::parser::Parser;

    #[test]
    fn a_rendered_value_has_the_digest_of_the_live_one() {
        let live = [
            r#"{"apiVersion":"v1","kind":"Secret","metadata":{"namespace":"ns","name":"db"},"data":{"k":"c2FtZQ=="}}"#,
            r#"{"apiVersion":"v1","kind":"ConfigMap","metadata":{"namespace":"ns","name":"db"},"data":{"k":"same"}}"#,
        ];
        let manifest = "{kind: Secret, metadata: {name: db}, stringData: {k: same}}\n---\n\
                        {kind: ConfigMap, metadata: {name: db}, binaryData: {k: c2FtZQ==}}";
        for key in [HmacKey::new(&[1; 32]), HmacKey::ephemeral().unwrap()] {
            let rendered = parse_rendered(&key, manifest, "ns").unwrap();
            let parser = Parser::new(key, Settings::from_flags([]).unwrap().into());
            for object in live.map(|json| parser.parse_any(&Json::parse(json).unwrap()).unwrap()) {
                let digest = object.view::<ConfigObject>().unwrap().keys[0].digest;
                assert_eq!(rendered[&object.meta.id.key()].fields[&Field::Key("k".into())], digest);
            }
        }
    }
}
