//! What is listed and watched, and where the API serves it.

use kube::Client;
use strum::VariantArray;

use super::{ApiError, get};
use crate::api;
use crate::model::{Coverage, Endpoint, Id, Kind, Name};
use crate::settings::Selection;

pub const REPORTS: Endpoint =
    Endpoint { group: api::GROUP, versions: &[api::VERSION], plural: api::PLURAL, custom: true };

/// One kind in one namespace, or in all.
#[derive(Clone, Debug)]
pub struct Target {
    pub endpoint: Endpoint,
    /// Empty for all namespaces.
    pub scope: Name,
    pub fields: Option<&'static str>,
}

impl Target {
    pub fn new(kind: Kind, scope: &str) -> Self {
        let fields = match kind {
            // Helm's release records are large, and no pod reads them.
            Kind::Secret => Some("type!=helm.sh/release.v1"),
            Kind::Event => Some("type=Warning,involvedObject.kind!=Pod"),
            _ => None,
        };
        Self { endpoint: kind.endpoint(), scope: scope.into(), fields }
    }

    pub fn reports(scope: &str) -> Self {
        Self { endpoint: REPORTS, scope: scope.into(), fields: None }
    }

    pub fn path(&self, version: &str) -> String {
        collection_path(&self.endpoint.api_version(version), self.endpoint.plural, &self.scope)
    }

    /// The version to read, or `None` if the CRD is absent. Listing cannot tell: RBAC answers before routing does.
    pub async fn served_version(&self, client: &Client) -> Result<Option<&'static str>, ApiError> {
        for version in self.endpoint.versions {
            if !self.endpoint.custom {
                return Ok(Some(version));
            }
            match get(client, &format!("/apis/{}", self.endpoint.api_version(version))).await {
                Ok(answer) => {
                    if answer.json()["resources"]
                        .items()
                        .iter()
                        .any(|found| found["name"].str() == self.endpoint.plural)
                    {
                        return Ok(Some(version));
                    }
                }
                Err(ApiError { code: 404, .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}

/// The kinds to read, each with its scope. With a list of namespaces nothing cluster-wide is among them.
pub fn scopes<'a>(selection: &Selection, namespaces: &[&'a str]) -> Vec<(Kind, &'a str)> {
    let kinds = Kind::VARIANTS.iter().copied().filter(|kind| !selection.ignores(*kind));
    if namespaces.is_empty() {
        return kinds.map(|kind| (kind, "")).collect();
    }
    kinds
        .filter(|kind| kind.is_namespaced())
        .flat_map(|kind| namespaces.iter().map(move |scope| (kind, *scope)))
        .collect()
}

pub fn coverage_after(error: &ApiError) -> Coverage {
    if error.code == 403 { Coverage::Forbidden } else { Coverage::Unavailable }
}

pub fn collection_path(api_version: &str, plural: &str, namespace: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    match namespace {
        "" => format!("/{root}/{api_version}/{plural}"),
        namespace => format!("/{root}/{api_version}/namespaces/{}/{plural}", segment(namespace)),
    }
}

pub fn named_path(api_version: &str, plural: &str, namespace: &str, name: &str) -> String {
    format!("{}/{}", collection_path(api_version, plural, namespace), segment(name))
}

/// The path of an object in its kind's preferred version.
pub fn path_of(id: &Id) -> String {
    let endpoint = id.kind.endpoint();
    named_path(&endpoint.api_version(endpoint.versions[0]), endpoint.plural, &id.namespace, &id.name)
}

/// A name from an annotation or a status must not reach beyond its own path segment.
pub fn segment(name: &str) -> String {
    let keeps = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || (byte == b'.' && !name.starts_with('.'));
    name.bytes().map(|byte| if keeps(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") }).collect()
}
