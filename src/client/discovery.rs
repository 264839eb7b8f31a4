//! Finds a cluster's kinds through the discovery API, which needs no permission.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use futures::StreamExt;
use kube::Client;
use sha2::{Digest, Sha256};

use super::error::ApiError;
use super::request::{ResponseBody, get};
use super::urls::{ObjectUrl, collection_url, escape};
use crate::model::ObjectKey;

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
    let is_custom =
        |name: &str| name.contains('.') && !name.strip_suffix(".k8s.io").is_some_and(|stem| BUILT_IN.contains(&stem));
    let (mut kinds, mut gaps) = (BTreeMap::new(), Vec::new());
    for (group, version, response) in discover(client, is_custom).await? {
        let (group, version) = (group.as_str(), version.as_str());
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

/// The version of a cluster, and the kinds that it serves.
pub struct ServedApis {
    pub version: String,
    /// The plural of each API version and kind, and whether it is namespaced.
    kinds: BTreeMap<(String, String), (String, bool)>,
}

impl ServedApis {
    /// Leaves out an API whose discovery fails, as Argo CD does.
    pub async fn read(client: &Client) -> Result<Self, ApiError> {
        let version = get(client, "/version").await?.json()["gitVersion"].str().to_owned();
        let mut responses = vec![get(client, "/api/v1").await?];
        responses.extend(discover(client, |_| true).await?.into_iter().filter_map(|(.., response)| response.ok()));
        Ok(Self::of(version, &responses))
    }

    /// Each response lists the resources of one API version.
    fn of(version: String, responses: &[ResponseBody]) -> Self {
        let mut kinds = BTreeMap::new();
        for list in responses.iter().map(ResponseBody::json) {
            for resource in list["resources"].items().iter().filter(|it| !it["name"].str().contains('/')) {
                let kind = (list["groupVersion"].str().into(), resource["kind"].str().into());
                kinds.insert(kind, (resource["name"].str().into(), resource["namespaced"].is_true()));
            }
        }
        Self { version, kinds }
    }

    /// Each API version, alone and with each of its kinds. A chart can ask for both.
    pub fn api_versions(&self) -> Vec<String> {
        let all = self.kinds.keys().flat_map(|(version, kind)| [version.clone(), format!("{version}/{kind}")]);
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn url_of(&self, api_version: &str, object: &ObjectKey) -> Option<ObjectUrl> {
        let (plural, is_namespaced) = self.kinds.get(&(api_version.into(), object.kind.to_string()))?;
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let collection = collection_url(group, version, plural, if *is_namespaced { &object.namespace } else { "" });
        Some(ObjectUrl::new(collection, &object.name))
    }
}

/// The URL of one object. `None` if its kind is not served, or discovery fails.
pub async fn url_of(client: &Client, group: &str, version: &str, object: &ObjectKey) -> Option<ObjectUrl> {
    let (root, api_version) = if group.is_empty() {
        ("api", escape(version))
    } else {
        ("apis", format!("{}/{}", escape(group), escape(version)))
    };
    let response = get(client, format!("/{root}/{api_version}")).await.ok()?;
    ServedApis::of(String::new(), &[response]).url_of(&api_version, object)
}

/// The group, the version and the list of resources of each API version in the groups that are wanted.
async fn discover(
    client: &Client,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<(String, String, Result<ResponseBody, ApiError>)>, ApiError> {
    let response = get(client, "/apis").await?;
    let root = response.json();
    let groups = root["groups"].items().iter().filter(|group| is_wanted(group["name"].str()));
    let versions =
        groups.flat_map(|group| group["versions"].items().iter().map(|it| (group["name"].str(), it["version"].str())));
    let read = async |(group, version): (&str, &str)| {
        (group.into(), version.into(), get(client, &format!("/apis/{group}/{version}")).await)
    };
    Ok(futures::stream::iter(versions).map(read).buffered(8).collect().await)
}

/// The `storageVersionHash` that discovery reports for a kind that is stored in `version`.
fn storage_hash(group: &str, version: &str, kind: &str) -> String {
    base64::engine::general_purpose::STANDARD.encode(&Sha256::digest(format!("{group}/{version}/{kind}"))[..8])
}
