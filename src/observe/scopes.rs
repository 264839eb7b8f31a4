//! Which kinds to read, in which namespaces.

use kube::Client;

use super::parse::parser::Parser;
use crate::client::error::ApiError;
use crate::client::request::get;
use crate::client::urls::ObjectUrl;
use crate::config::Selection;
use crate::model::{CacheStatus, Id, Kind, Object};

use strum::VariantArray;

/// The kinds to read, each with its scope. With a list of namespaces nothing cluster-wide is among them.
pub fn scopes_to_read<'a>(selection: &Selection, namespaces: &[&'a str]) -> Vec<(Kind, &'a str)> {
    let kinds = Kind::VARIANTS.iter().copied().filter(|kind| !selection.ignores(*kind));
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

/// Reads one Namespace, which a Role within it can allow although it cannot allow a list.
pub async fn read_namespace(client: &Client, parser: &Parser, name: &str) -> Result<Option<Object>, ApiError> {
    let response = get(client, ObjectUrl::of(&Id::new(Kind::Namespace, "", name))).await?;
    Ok(parser.parse(Kind::Namespace, "v1", &response.json()))
}
