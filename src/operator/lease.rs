//! Reads and writes the operator's Lease.

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Client;

use crate::api::{COVERAGE_ANNOTATION, Coverage, LEASE_NAME};
use crate::client::error::ApiError;
use crate::client::request::get;
use crate::client::urls::{ObjectUrl, collection_url_of};
use crate::client::writer::Writer;

pub struct LeaseApi {
    client: Client,
    writer: Writer,
    namespace: String,
}

impl LeaseApi {
    pub fn new(client: Client, namespace: &str) -> Self {
        Self { writer: Writer::unfenced(client.clone()), client, namespace: namespace.to_owned() }
    }

    pub async fn read(&self) -> Result<Option<Lease>, ApiError> {
        match get(&self.client, self.url()).await {
            Err(error) if error.has_code(404) => Ok(None),
            response => Ok(Some(response?.typed()?)),
        }
    }

    /// Fails with 409 if the Lease is no longer `current`.
    pub async fn write(
        &self,
        current: Option<Lease>,
        spec: Option<LeaseSpec>,
        coverage: Option<&Coverage>,
    ) -> Result<(), ApiError> {
        let exists = current.is_some();
        let new = || ObjectMeta { name: Some(LEASE_NAME.into()), ..ObjectMeta::default() };
        let mut lease = Lease { metadata: current.map_or_else(new, |lease| lease.metadata), spec };
        let annotation = coverage.map(|coverage| (COVERAGE_ANNOTATION.into(), coverage.to_string()));
        lease.metadata.annotations.get_or_insert_default().extend(annotation);
        if exists {
            self.writer.replace(&self.url(), &lease).await.map(drop)
        } else {
            self.writer.create(&collection_url_of::<Lease>(&self.namespace), &lease).await.map(drop)
        }
    }

    fn url(&self) -> ObjectUrl {
        ObjectUrl::new(collection_url_of::<Lease>(&self.namespace), LEASE_NAME)
    }
}
