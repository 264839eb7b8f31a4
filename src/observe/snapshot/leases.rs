//! Reads the operators' Leases, which show whether their reports are up to date.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::ListParams;

use crate::api::{COVERAGE_ANNOTATION, Coverage, LEASE_NAME};
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::client::urls::collection_url_of;
use crate::model::Name;

const EXPIRED_AFTER: SignedDuration = SignedDuration::from_mins(2);

pub struct Leases {
    renewed: Option<Timestamp>,
    /// `None` if a Lease could not be read, or is from a release that does not publish this.
    pub coverage: Option<Vec<Coverage>>,
}

impl Leases {
    /// An empty name in `namespaces` stands for all namespaces.
    pub async fn read(lister: &Lister, namespaces: &BTreeSet<Name>) -> Self {
        let (mut renewed, mut coverage) = (None, Vec::new());
        for namespace in namespaces {
            let record = |lease: &Json| {
                renewed = renewed.max(lease.at("spec.renewTime").time());
                coverage.push(lease["metadata"]["annotations"][COVERAGE_ANNOTATION].str().parse().ok());
            };
            let by_name = ListParams::default().fields(&format!("metadata.name={LEASE_NAME}"));
            if lister.list(&collection_url_of::<Lease>(namespace), by_name, record).await.is_err() {
                return Self { renewed: None, coverage: None };
            }
        }
        Self { renewed, coverage: coverage.into_iter().collect() }
    }

    pub fn have_expired(&self, now: Timestamp) -> bool {
        self.renewed.is_some_and(|at| at + EXPIRED_AFTER < now)
    }
}
