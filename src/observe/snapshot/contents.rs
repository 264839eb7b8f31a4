//! A snapshot: the objects and reports that were read from a cluster or a dump.

use std::sync::Arc;

use crate::config::Settings;
use crate::model::Store;
use crate::observe::parse::report::StoredReport;

pub struct Snapshot {
    pub store: Store,
    pub settings: Arc<Settings>,
    /// The operator's reports.
    pub stored: Vec<StoredReport>,
    /// One sentence for each thing that could not be read.
    pub gaps: Vec<String>,
}
