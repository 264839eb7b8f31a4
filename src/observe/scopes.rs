//! Which kinds to read, in which namespaces.

use kube::Client;

use super::parse::argocd_config::argocd_config;
use super::parse::parser::Parser;
use crate::client::error::ApiError;
use crate::client::request::get;
use crate::client::urls::ObjectUrl;
use crate::config::Selection;
use crate::model::{ARGOCD_CONFIG, ArgoCdConfig, CacheStatus, ConfigLookup, Id, Kind, Object};

/// Returns each kind to read with its scope: a namespace, or `""` for the whole cluster. If `namespaces` is not empty,
/// cluster-scoped kinds are left out.
pub fn scopes_to_read<'a>(selection: &Selection, namespaces: &[&'a str]) -> Vec<(Kind, &'a str)> {
    let kinds = Kind::watched().filter(|kind| !selection.ignores(*kind));
    if namespaces.is_empty() {
        return kinds.map(|kind| (kind, "")).collect();
    }
    kinds
        .filter(|kind| kind.is_namespaced())
        .flat_map(|kind| namespaces.iter().map(move |scope| (kind, *scope)))
        .collect()
}

pub fn cache_status_after(error: &ApiError) -> CacheStatus {
    if error.has_code(403) { CacheStatus::Forbidden } else { CacheStatus::Unavailable }
}

/// Gets one Namespace. A Role in that namespace can allow this request, but cannot allow listing Namespaces.
pub async fn read_namespace(client: &Client, parser: &Parser, name: &str) -> Result<Option<Object>, ApiError> {
    let response = get(client, ObjectUrl::of(&Id::new(Kind::Namespace, "", name))).await?;
    Ok(parser.parse(Kind::Namespace, "v1", &response.json()))
}

pub async fn read_argocd_config(client: &Client, namespace: &str) -> ConfigLookup<ArgoCdConfig> {
    match get(client, ObjectUrl::of(&Id::new(Kind::ConfigMap, namespace, ARGOCD_CONFIG))).await {
        Ok(response) => ConfigLookup::Found(argocd_config(&response.json())),
        Err(error) if error.has_code(404) => ConfigLookup::Absent,
        Err(_) => ConfigLookup::Unreadable,
    }
}
