//! Finds a cluster's custom kinds through the discovery API, which needs no permission.

use std::collections::BTreeMap;

use base64::Engine;
use futures::StreamExt;
use kube::Client;
use sha2::{Digest, Sha256};

use super::error::ApiError;
use super::json::Json;
use super::request::get;
use super::urls::collection_url;

/// The built-in API groups under `k8s.io`. Other groups under `k8s.io`, such as the Gateway API's, come from CRDs.
const BUILT_IN: [&str; 16] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
];

pub struct CustomKind {
    pub group: String,
    /// The storage version, if it is served. A write through another version drops the fields that its schema lacks.
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

impl CustomKind {
    /// `namespace` is ignored for a cluster-scoped kind.
    pub fn url(&self, namespace: &str) -> kube::core::Request {
        collection_url(&self.group, &self.version, &self.plural, if self.namespaced { namespace } else { "" })
    }

    pub fn resource(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }

    /// Whether `typed` names this kind as kubectl accepts it: the kind or plural, then optionally `.group` or
    /// `.version.group`.
    pub fn is_called(&self, typed: &str) -> bool {
        let (name, rest) = typed.split_once('.').unwrap_or((typed, &self.group));
        (rest == self.group || rest == format!("{}.{}", self.version, self.group))
            && [&self.kind, &self.plural].iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}

/// Returns the custom kinds that can be listed and patched, and the API versions whose discovery failed.
pub async fn custom_kinds(client: &Client) -> Result<(Vec<CustomKind>, Vec<(String, ApiError)>), ApiError> {
    let response = get(client, "/apis").await?;
    let root = response.json();
    let is_custom = |group: &&Json| {
        let name = group["name"].str();
        name.contains('.') && !name.strip_suffix(".k8s.io").is_some_and(|stem| BUILT_IN.contains(&stem))
    };
    let groups = root["groups"].items().iter().filter(is_custom);
    let versions =
        groups.flat_map(|group| group["versions"].items().iter().map(|it| (group["name"].str(), it["version"].str())));
    let discover = async |(group, version)| (group, version, get(client, &format!("/apis/{group}/{version}")).await);
    let responses: Vec<(&str, &str, _)> = futures::stream::iter(versions).map(discover).buffered(8).collect().await;

    let (mut kinds, mut gaps) = (BTreeMap::new(), Vec::new());
    for (group, version, response) in responses {
        let response = match response {
            Ok(response) => response,
            Err(error) => {
                gaps.push((format!("{group}/{version}"), error));
                continue;
            }
        };
        for resource in response.json()["resources"].items() {
            let allows = |verb| resource["verbs"].items().iter().any(|allowed| allowed.str() == verb);
            if !allows("list") || !allows("patch") {
                continue;
            }
            let (plural, namespaced) = (resource["name"].str().to_owned(), resource["namespaced"].is_true());
            let kind = resource["kind"].str().to_owned();
            let is_storage_version = resource["storageVersionHash"].str() == storage_hash(group, version, &kind);
            let kind = CustomKind { group: group.into(), version: version.into(), kind, plural, namespaced };
            if is_storage_version || !kinds.contains_key(&kind.resource()) {
                kinds.insert(kind.resource(), kind);
            }
        }
    }
    Ok((kinds.into_values().collect(), gaps))
}

/// The `storageVersionHash` that discovery reports for a kind that is stored in `version`.
fn storage_hash(group: &str, version: &str, kind: &str) -> String {
    base64::engine::general_purpose::STANDARD.encode(&Sha256::digest(format!("{group}/{version}/{kind}"))[..8])
}
