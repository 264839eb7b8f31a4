//! Reads the operator's reports, and finds out how far they can be trusted.

use std::collections::BTreeSet;

use futures::StreamExt;
use jiff::Timestamp;
use kube::api::ListParams;

use super::leases::Leases;
use crate::api::{Coverage, HUB_NAMESPACE_LABEL, VERSION};
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::client::request::send;
use crate::model::Name;
use crate::observe::parse::report::{StoredReport, parse_report};

/// How many reports are read ahead to find the operator's namespace.
const SAMPLE_SIZE: u32 = 20;

/// The reports of each scope. Empty if their CRD is not installed.
pub type ReportLists = Vec<Result<Vec<StoredReport>, ApiError>>;

pub struct OperatorReports {
    pub lists: ReportLists,
    /// `None` if a Lease could not be read.
    pub coverage: Option<Vec<Coverage>>,
    pub has_stopped: bool,
}

impl OperatorReports {
    /// The reports must be no older than what the Leases say of them, and only they show where the Leases are. So a few
    /// are read first. If those do not name every operator, all reports are read a second time.
    pub async fn read(lister: &Lister, scopes: &[&str]) -> Self {
        let expected = operator_namespaces(&sample(lister, scopes.first().unwrap_or(&"")).await);
        let mut leases = Leases::read(lister, &expected).await;
        let mut lists = list_reports(lister, scopes).await;
        let found = operator_namespaces(lists.iter().flatten().flatten());
        if !found.is_subset(&expected) {
            leases = Leases::read(lister, &found).await;
            lists = list_reports(lister, scopes).await;
        }
        let has_stopped = leases.have_expired(Timestamp::now());
        // Without a running operator, a report with no pending restart does not prove that nothing has changed.
        for report in lists.iter_mut().flatten().flatten().filter(|_| has_stopped) {
            report.status.iter_mut().for_each(|status| status.internal.workload = None);
        }
        Self { lists, coverage: leases.coverage, has_stopped }
    }
}

pub async fn list_reports(lister: &Lister, scopes: &[&str]) -> ReportLists {
    let Ok(Some(version)) = Collection::reports("").served_version(&lister.client).await else { return Vec::new() };
    let list = async |scope: &&str| {
        let mut reports = Vec::new();
        let keep = |report: &Json| reports.extend(parse_report(report));
        Collection::reports(scope).list(lister, version, keep).await.map(|_| reports)
    };
    futures::stream::iter(scopes).map(list).buffered(6).collect().await
}

/// Searches all namespaces. If that is not allowed, searches those of the operators that wrote `known`.
pub async fn list_reports_of_hub_apps(lister: &Lister, known: &[StoredReport]) -> Vec<StoredReport> {
    let operators: BTreeSet<&str> =
        known.iter().filter_map(|it| Some(it.written_by.as_ref()?.namespace.as_str())).collect();
    let mut reports = Vec::new();
    for scope in [""].into_iter().chain(operators) {
        let collection = Collection::reports(scope).labelled(Some(HUB_NAMESPACE_LABEL.into()));
        let listed = collection.list(lister, VERSION, |report| reports.extend(parse_report(report))).await;
        if scope.is_empty() && !listed.is_err_and(|error| error.has_code(403)) {
            break;
        }
    }
    reports
}

/// Empty after any error, which the full list reports.
async fn sample(lister: &Lister, scope: &str) -> Vec<StoredReport> {
    let Ok(request) = Collection::reports(scope).url(VERSION).list(&ListParams::default().limit(SAMPLE_SIZE)) else {
        return Vec::new();
    };
    let page = send(&lister.client, request).await;
    page.map(|page| page.json()["items"].items().iter().filter_map(parse_report).collect()).unwrap_or_default()
}

/// An empty name stands for an operator whose namespace is not known.
fn operator_namespaces<'a>(reports: impl IntoIterator<Item = &'a StoredReport>) -> BTreeSet<Name> {
    let following = reports.into_iter().filter(|it| it.status.as_ref().is_some_and(|it| it.internal.follows_values()));
    following.map(|report| report.written_by.as_ref().map(|by| by.namespace.clone()).unwrap_or_default()).collect()
}
