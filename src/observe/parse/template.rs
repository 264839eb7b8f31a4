//! Pod templates: their containers, and every way in which they refer to a source.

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
        let mut references = References::default();
        for (index, (container, _)) in (0..u16::MAX).zip(containers(spec)) {
            references.environment(container, index);
        }
        for volume in spec["volumes"].items() {
            references.volume(volume, spec);
        }
        for pull_secret in spec["imagePullSecrets"].items() {
            references.credential(&pull_secret["name"]);
        }
        let claims = spec["volumes"]
            .items()
            .iter()
            .filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].non_empty());
        Template {
            annotations: self.annotations(metadata),
            // The API server drops an empty map from a built-in kind, and adding one over it does no harm.
            shape: match (metadata.is_object(), metadata["annotations"].entries().next()) {
                (false, _) => TemplateShape::NoMetadata,
                (true, None) => TemplateShape::NoAnnotations,
                (true, Some(_)) => TemplateShape::Annotated,
            },
            containers: containers(spec).map(|(json, init)| container(json, init)).collect(),
            references: references.0.into_iter().collect(),
            claims: claims.map(Into::into).collect(),
            marker: marker(template),
        }
    }
}

/// Regular containers, then init containers with `true`.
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

/// The latest marker of a template or a pod, in whichever style it was written.
pub fn marker(template: &Json) -> Option<Marker> {
    let annotations = &template["metadata"]["annotations"];
    let reloaded_from = Json::parse(annotations[reloader::LAST_RELOADED_FROM].str()).unwrap_or(Json::Null);
    let variables = template["spec"]["containers"].items().iter().flat_map(reloader_variables);
    let texts = variables.map(|(_, variable)| variable["value"].str());
    texts.chain([annotations[INPUTS].str(), reloaded_from["hash"].str()]).filter_map(Marker::parse).max()
}

#[derive(Default)]
struct References(BTreeSet<Reference>);

/// Where and how a reference reaches a container.
type Use = (Delivery, Option<u16>);

impl References {
    fn add(&mut self, kind: Kind, name: &str, key: Option<&str>, optional: bool, (delivery, container): Use) {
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
        let used = (Delivery::Env, Some(index));
        for variable in container["env"].items() {
            for (kind, field) in [(Kind::Secret, "secretKeyRef"), (Kind::ConfigMap, "configMapKeyRef")] {
                let from = &variable["valueFrom"][field];
                self.add(kind, from["name"].str(), from["key"].text(), from["optional"].is_true(), used);
            }
            if let Some(name) = injected(variable["value"].str()) {
                self.add(Kind::AzureKeyVaultSecret, name, None, false, used);
            }
        }
        for all in container["envFrom"].items() {
            for (kind, field) in [(Kind::Secret, "secretRef"), (Kind::ConfigMap, "configMapRef")] {
                self.add(kind, all[field]["name"].str(), None, all[field]["optional"].is_true(), used);
            }
        }
    }

    fn volume(&mut self, volume: &Json, spec: &Json) {
        let mut mounts: Vec<(Use, Option<&str>)> = Vec::new();
        for (index, (container, _)) in (0..u16::MAX).zip(containers(spec)) {
            for mount in container["volumeMounts"].items().iter().filter(|mount| mount["name"] == volume["name"]) {
                let sub_path = mount["subPath"].non_empty();
                let frozen = sub_path.or(mount["subPathExpr"].non_empty()).is_some();
                mounts.push(((if frozen { Delivery::SubPath } else { Delivery::File }, Some(index)), sub_path));
            }
        }
        if mounts.is_empty() {
            mounts.push(((Delivery::Setup, None), None));
        }

        let projected = volume["projected"]["sources"].items();
        for (used, sub_path) in mounts {
            self.files(Kind::Secret, &volume["secret"], "secretName", used, sub_path);
            self.files(Kind::ConfigMap, &volume["configMap"], "name", used, sub_path);
            for source in projected {
                self.files(Kind::Secret, &source["secret"], "name", used, sub_path);
                self.files(Kind::ConfigMap, &source["configMap"], "name", used, sub_path);
            }
            self.add(
                Kind::SecretProviderClass,
                volume["csi"]["volumeAttributes"]["secretProviderClass"].str(),
                None,
                false,
                used,
            );
        }

        self.credential(&volume["csi"]["nodePublishSecretRef"]["name"]);
        self.credential(&volume["azureFile"]["secretName"]);
        CREDENTIALED_VOLUMES.iter().for_each(|driver| self.credential(&volume[*driver]["secretRef"]["name"]));
    }

    /// The keys of `source` that one mount shows.
    fn files(&mut self, kind: Kind, source: &Json, name_field: &str, used: Use, sub_path: Option<&str>) {
        let (name, optional) = (source[name_field].str(), source["optional"].is_true());
        let sub_path = sub_path.map(|path| path.trim_start_matches("./").trim_end_matches('/'));
        let sub_path = sub_path.filter(|path| !["", ".", "..data"].contains(path));
        match (source["items"].items(), sub_path) {
            ([], None) => self.add(kind, name, None, optional, used),
            // The pod starts without that key, and under projection the key may well be another source's.
            ([], Some(key)) => {
                self.add(kind, name, Some(key), true, used);
                self.add(kind, name, None, optional, (Delivery::Setup, None));
            }
            (items, _) => {
                for item in items {
                    let shown = sub_path.is_none_or(|path| std::path::Path::new(item["path"].str()).starts_with(path));
                    self.add(
                        kind,
                        name,
                        item["key"].text(),
                        optional,
                        if shown { used } else { (Delivery::Setup, None) },
                    );
                }
            }
        }
    }

    /// A Secret that the kubelet or a driver reads. Whether a pod can do without it is not ours to know.
    fn credential(&mut self, name: &Json) {
        self.add(Kind::Secret, name.str(), None, true, (Delivery::Setup, None));
    }
}

/// The AzureKeyVaultSecret in a value of the form `name@azurekeyvault` or `name@azurekeyvault?key`.
fn injected(value: &str) -> Option<&str> {
    let (name, query) = value.split_once("@azurekeyvault")?;
    let valid = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') && name.len() <= 253;
    (valid && (query.is_empty() || query.starts_with('?'))).then_some(name)
}
