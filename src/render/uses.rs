//! Parses a rendered chart into field digests and references to Secrets, ConfigMaps and claims.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use zeroize::Zeroizing;

use super::fields::{fields_of, item_names};
use super::manifest::{Applied, data_of, each_object, items, scalar, text_at};
use super::rendered::{Access, Field, ObjectUse, RenderedChart, RenderedObject};
use crate::model::{Name, ObjectKey};
use crate::observe::key::HmacKey;

/// Parses the output of `helm template`. Objects that no sync applies, such as Helm tests, are left out.
pub fn parse_rendered(key: &HmacKey, manifest: &str, namespace: &str) -> Result<RenderedChart, String> {
    let mut chart = RenderedChart::new();
    each_object(manifest, namespace, |name, template, object| {
        let Some(Applied { hook }) = Applied::of(object) else { return };
        let mut walk = Walk { object: &name, uses: Vec::new() };
        if !name.is_secret() && name.kind != "ConfigMap" {
            object.as_object().into_iter().flatten().for_each(|(field, value)| walk.visit(field, "", value));
        }
        let fields = fields_of(key, &name, object).into_iter().filter(|(_, leaf)| !leaf.is_dropped);
        let fields = fields.map(|(field, leaf)| (field, leaf.digest)).collect();
        let empty = data_of(&name, object).into_iter().filter(|(_, value)| value.trim_ascii().is_empty());
        let empty_keys = empty.map(|(key, _)| key.into()).collect();
        let rendered = RenderedObject { template: template.into(), hook, fields, empty_keys, uses: walk.uses };
        chart.insert(name, rendered);
    })?;
    Ok(chart)
}

/// Calls `each` with the plaintext of every field of the objects that are wanted.
pub fn each_value(
    key: &HmacKey,
    (manifest, namespace): (&str, &str),
    is_wanted: impl Fn(&ObjectKey) -> bool,
    mut each: impl FnMut(&ObjectKey, Field, Zeroizing<Vec<u8>>),
) -> Result<(), String> {
    each_object(manifest, namespace, |name, _, object| {
        if is_wanted(&name) {
            let mut data = data_of(&name, object);
            for (field, leaf) in fields_of(key, &name, object) {
                let value =
                    field.key().map_or_else(|| object.pointer(&leaf.pointer).map(scalar), |key| data.remove(&**key));
                each(&name, field, value.unwrap_or_default());
            }
        }
    })
}

/// Collects an object's references. It goes by field names and not by kind, because pod templates and Secret names also
/// appear in unknown custom resources.
struct Walk<'a> {
    object: &'a ObjectKey,
    uses: Vec<ObjectUse>,
}

impl Walk<'_> {
    /// `entry_name` is the name of the nearest enclosing list entry. For a `secretKeyRef`, that is the variable.
    fn visit(&mut self, path: &str, entry_name: &str, value: &Value) {
        match value {
            Value::Object(fields) => {
                self.record_uses(path, entry_name, value);
                let earlier = self.uses.len();
                fields.iter().for_each(|(field, value)| self.visit(&format!("{path}.{field}"), entry_name, value));
                if fields.contains_key("volumes") {
                    self.record_mounts(path, value);
                } else if let Some(prefix) = value["prefix"].as_str()
                    && path.contains(".envFrom[")
                {
                    let access = self.uses[earlier..].iter_mut().flat_map(|used| &mut used.access);
                    access.for_each(|access| access.prefix = prefix.into());
                }
            }
            Value::Array(items) => {
                for (step, item) in item_names(items).zip(items) {
                    self.visit(&format!("{path}[{step}]"), text_at(item, "name"), item);
                }
            }
            _ => {}
        }
    }

    /// Records where each volume of a pod is mounted. A volume mounted only by `subPath` uses only those keys.
    fn record_mounts(&mut self, path: &str, pod: &Value) {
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
        self.uses = std::mem::take(&mut self.uses).into_iter().flat_map(with_mounts).collect();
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
            self.uses.push(ObjectUse {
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
