//! Parses pod templates: their containers, and their references to Secrets, ConfigMaps and secret providers.

use std::collections::BTreeSet;

use super::parser::Parser;
use crate::api::annotations::{INPUTS, reloader};
use crate::client::json::Json;
use crate::model::{Container, Delivery, Kind, LocalId, Marker, Reference, Template, TemplateShape};

/// In-tree volume types that take credentials in a `secretRef`.
const CREDENTIALED_VOLUMES: [&str; 7] = ["cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"];

impl Parser {
    pub fn template(&self, template: &Json) -> Template {
        let (metadata, spec) = (&template["metadata"], &template["spec"]);
        let claims = spec["volumes"]
            .items()
            .iter()
            .filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].non_empty());
        Template {
            annotations: self.annotations(metadata),
            // An empty annotations map counts as absent. The API server drops it from a built-in kind, and a patch that
            // adds a map over an empty one does no harm.
            shape: match (metadata.is_object(), metadata["annotations"].entries().next()) {
                (false, _) => TemplateShape::NoMetadata,
                (true, None) => TemplateShape::NoAnnotations,
                (true, Some(_)) => TemplateShape::Annotated,
            },
            containers: containers(spec).map(|(json, init)| container(json, init)).collect(),
            references: references(spec, &Vec::from_iter(containers(spec).map(|(json, _)| json))).into(),
            claims: claims.map(Into::into).collect(),
            marker: marker(template),
        }
    }
}

/// The references in a pod spec, sorted. Each has the index of its container in `containers`.
pub fn references(spec: &Json, containers: &[&Json]) -> Vec<Reference> {
    let mut references = References::default();
    for (index, container) in (0..u16::MAX).zip(containers) {
        references.environment(container, index);
    }
    for volume in spec["volumes"].items() {
        references.volume(volume, containers);
    }
    for pull_secret in spec["imagePullSecrets"].items() {
        references.credential(&pull_secret["name"]);
    }
    references.0.into_iter().collect()
}

/// Yields the regular containers with `false`, then the init containers with `true`.
pub fn containers<'j, 'a>(spec: &'j Json<'a>) -> impl Iterator<Item = (&'j Json<'a>, bool)> {
    let with = |field: &str, init: bool| spec[field].items().iter().map(move |container| (container, init));
    with("containers", false).chain(with("initContainers", true))
}

fn container(json: &Json, init: bool) -> Container {
    Container {
        name: json["name"].name(),
        image: json["image"].name(),
        init,
        has_env: !json["env"].items().is_empty(),
        reloader_variables: reloader_variables(json).map(|(at, variable)| (variable["name"].name(), at)).collect(),
    }
}

fn reloader_variables<'j, 'a>(container: &'j Json<'a>) -> impl Iterator<Item = (usize, &'j Json<'a>)> {
    container["env"]
        .items()
        .iter()
        .enumerate()
        .filter(|(_, variable)| variable["name"].str().starts_with(reloader::VARIABLE_PREFIX))
}

/// The latest restart marker of a template or a pod, from syncproof's annotation, Reloader's annotation or Reloader's
/// environment variables.
pub fn marker(template: &Json) -> Option<Marker> {
    let annotations = &template["metadata"]["annotations"];
    let reloaded_from = Json::parse(annotations[reloader::LAST_RELOADED_FROM].str()).unwrap_or(Json::Null);
    let variables = template["spec"]["containers"].items().iter().flat_map(reloader_variables);
    let texts = variables.map(|(_, variable)| variable["value"].str());
    texts.chain([annotations[INPUTS].str(), reloaded_from["hash"].str()]).filter_map(Marker::parse).max()
}

#[derive(Default)]
struct References(BTreeSet<Reference>);

/// How a referenced object is delivered, and the index of the container that receives it.
type Usage = (Delivery, Option<u16>);

impl References {
    fn add(&mut self, kind: Kind, name: &str, key: Option<&str>, optional: bool, (delivery, container): Usage) {
        if !name.is_empty() {
            self.0.insert(Reference {
                source: LocalId::new(kind, name),
                key: key.map(Into::into),
                delivery,
                optional,
                container,
            });
        }
    }

    fn environment(&mut self, container: &Json, index: u16) {
        let usage = (Delivery::Env, Some(index));
        for variable in container["env"].items() {
            for (kind, field) in [(Kind::Secret, "secretKeyRef"), (Kind::ConfigMap, "configMapKeyRef")] {
                let from = &variable["valueFrom"][field];
                self.add(kind, from["name"].str(), from["key"].text(), from["optional"].is_true(), usage);
            }
            if let Some(name) = injected_secret_name(variable["value"].str()) {
                self.add(Kind::AzureKeyVaultSecret, name, None, false, usage);
            }
        }
        for env_from in container["envFrom"].items() {
            for (kind, field) in [(Kind::Secret, "secretRef"), (Kind::ConfigMap, "configMapRef")] {
                self.add(kind, env_from[field]["name"].str(), None, env_from[field]["optional"].is_true(), usage);
            }
        }
    }

    fn volume(&mut self, volume: &Json, containers: &[&Json]) {
        let mut mounts: Vec<(Usage, Option<&str>)> = Vec::new();
        for (index, container) in (0..u16::MAX).zip(containers) {
            for mount in container["volumeMounts"].items().iter().filter(|mount| mount["name"] == volume["name"]) {
                let sub_path = mount["subPath"].non_empty();
                let has_sub_path = sub_path.or(mount["subPathExpr"].non_empty()).is_some();
                mounts.push(((if has_sub_path { Delivery::SubPath } else { Delivery::File }, Some(index)), sub_path));
            }
        }
        if mounts.is_empty() {
            mounts.push(((Delivery::Setup, None), None));
        }

        let projected = volume["projected"]["sources"].items();
        for (usage, sub_path) in mounts {
            self.files(Kind::Secret, &volume["secret"], "secretName", usage, sub_path);
            self.files(Kind::ConfigMap, &volume["configMap"], "name", usage, sub_path);
            for source in projected {
                self.files(Kind::Secret, &source["secret"], "name", usage, sub_path);
                self.files(Kind::ConfigMap, &source["configMap"], "name", usage, sub_path);
            }
            self.add(
                Kind::SecretProviderClass,
                volume["csi"]["volumeAttributes"]["secretProviderClass"].str(),
                None,
                false,
                usage,
            );
        }

        self.credential(&volume["csi"]["nodePublishSecretRef"]["name"]);
        self.credential(&volume["azureFile"]["secretName"]);
        CREDENTIALED_VOLUMES.iter().for_each(|driver| self.credential(&volume[*driver]["secretRef"]["name"]));
    }

    /// Adds references to the keys of the volume source `source` that one mount exposes.
    fn files(&mut self, kind: Kind, source: &Json, name_field: &str, usage: Usage, sub_path: Option<&str>) {
        let (name, optional) = (source[name_field].str(), source["optional"].is_true());
        let sub_path = sub_path.map(|path| path.trim_start_matches("./").trim_end_matches('/'));
        let sub_path = sub_path.filter(|path| !["", ".", "..data"].contains(path));
        match (source["items"].items(), sub_path) {
            ([], None) => self.add(kind, name, None, optional, usage),
            // The subPath key is optional: the pod starts without it, and in a projected volume the key may belong to
            // another Secret or ConfigMap.
            ([], Some(key)) => {
                self.add(kind, name, Some(key), true, usage);
                self.add(kind, name, None, optional, (Delivery::Setup, None));
            }
            (items, _) => {
                for item in items {
                    let is_mounted =
                        sub_path.is_none_or(|path| std::path::Path::new(item["path"].str()).starts_with(path));
                    self.add(
                        kind,
                        name,
                        item["key"].text(),
                        optional,
                        if is_mounted { usage } else { (Delivery::Setup, None) },
                    );
                }
            }
        }
    }

    /// Adds a Secret that the kubelet or a volume driver reads. The reference counts as optional, because syncproof
    /// cannot know whether the pod needs the Secret.
    fn credential(&mut self, name: &Json) {
        self.add(Kind::Secret, name.str(), None, true, (Delivery::Setup, None));
    }
}

/// The name of the AzureKeyVaultSecret in a value of the form `name@azurekeyvault` or `name@azurekeyvault?key`.
fn injected_secret_name(value: &str) -> Option<&str> {
    let (name, query) = value.split_once("@azurekeyvault")?;
    let valid = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') && name.len() <= 253;
    (valid && (query.is_empty() || query.starts_with('?'))).then_some(name)
}
