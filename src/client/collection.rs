//! A collection of objects to list and watch, and the API version that serves it.

use kube::Client;
use kube::api::ListParams;

use super::error::ApiError;
use super::json::Json;
use super::list::Lister;
use super::request::{get, send};
use super::urls::collection_url;
use crate::api::{GROUP, PLURAL, VERSION};
use crate::model::{Endpoint, Kind, Name};

pub const REPORTS: Endpoint = Endpoint { group: GROUP, versions: &[VERSION], plural: PLURAL, custom: true };

/// The objects of one kind, in one namespace or in all namespaces.
#[derive(Clone, Debug)]
pub struct Collection {
    pub endpoint: Endpoint,
    /// The namespace, or empty for all namespaces.
    pub scope: Name,
    pub fields: Option<&'static str>,
    pub labels: Option<String>,
}

impl Collection {
    pub fn new(kind: Kind, scope: &str) -> Self {
        let fields = match kind {
            // Helm's release records are large, and no pod reads them.
            Kind::Secret => Some("type!=helm.sh/release.v1"),
            Kind::Event => Some("type=Warning,involvedObject.kind!=Pod"),
            _ => None,
        };
        Self { endpoint: kind.endpoint(), scope: scope.into(), fields, labels: None }
    }

    pub fn reports(scope: &str) -> Self {
        Self { endpoint: REPORTS, scope: scope.into(), fields: None, labels: None }
    }

    pub fn labelled(self, selector: Option<String>) -> Self {
        Self { labels: selector, ..self }
    }

    /// Skips discovery, so that an absent CRD is an error and does not look like an empty list.
    pub fn required(self) -> Self {
        Self { endpoint: Endpoint { custom: false, ..self.endpoint }, ..self }
    }

    pub fn url(&self, version: &str) -> kube::core::Request {
        collection_url(self.endpoint.group, version, self.endpoint.plural, &self.scope)
    }

    /// Calls `each` with every item, and returns the list's resourceVersion.
    pub async fn list(&self, lister: &Lister, version: &str, each: impl FnMut(&Json)) -> Result<String, ApiError> {
        let (field_selector, label_selector) = (self.fields.map(Into::into), self.labels.clone());
        lister
            .list(&self.url(version), ListParams { field_selector, label_selector, ..ListParams::default() }, each)
            .await
    }

    /// The resourceVersion that a list would have now, if it is a number.
    pub async fn current_resource_version(&self, client: &Client, version: &str) -> Result<Option<i64>, ApiError> {
        let response = send(client, self.url(version).list(&ListParams::default().limit(1))?).await?;
        Ok(response.json()["metadata"]["resourceVersion"].int())
    }

    /// Returns the version to read, or `None` if the CRD is not installed. This uses discovery because the API server
    /// checks RBAC before routing, so a list can return 403 for a kind that does not exist.
    pub async fn served_version(&self, client: &Client) -> Result<Option<&'static str>, ApiError> {
        for version in self.endpoint.versions {
            if !self.endpoint.custom {
                return Ok(Some(version));
            }
            match get(client, &format!("/apis/{}", self.endpoint.api_version(version))).await {
                Ok(response) => {
                    if response.json()["resources"]
                        .items()
                        .iter()
                        .any(|found| found["name"].str() == self.endpoint.plural)
                    {
                        return Ok(Some(version));
                    }
                }
                Err(ApiError::Status { code: 404, .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}
