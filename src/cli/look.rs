//! One look at a cluster or a dump, judged.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::api::Status;
use crate::inputs::Scene;
use crate::model::{Id, Model};
use crate::observe::StoredReport;
use crate::plan::judge_all;
use crate::settings::Settings;

/// What has been read, before it is judged.
pub struct Gathered {
    pub model: Model,
    pub stored: Vec<StoredReport>,
    /// What could not be read, a sentence each.
    pub gaps: Vec<String>,
}

pub struct Look {
    pub model: Model,
    pub settings: Arc<Settings>,
    pub now: Timestamp,
    /// The status of each subject that would have a report.
    pub reports: BTreeMap<Id, Status>,
    /// The operator's own reports about objects that still exist.
    pub stored: BTreeMap<Id, Status>,
    pub gaps: Vec<String>,
}

impl Gathered {
    pub fn new(model: Model) -> Self {
        Self { model, stored: Vec::new(), gaps: Vec::new() }
    }

    pub fn judge(self, settings: &Arc<Settings>, now: Timestamp) -> Look {
        let Self { model, stored, gaps } = self;
        let current = |report: &StoredReport| {
            model.object(&report.subject).is_some_and(|subject| subject.meta.uid == report.subject_uid)
        };
        let stored: BTreeMap<Id, Status> =
            stored.into_iter().filter(current).filter_map(|report| Some((report.subject, report.status?))).collect();

        let reports = judge_all(&model, &stored, settings, now);
        Look { model, settings: settings.clone(), now, reports, stored, gaps }
    }
}

impl Look {
    pub fn scene(&self) -> Scene<'_> {
        Scene { model: &self.model, reports: &self.reports, settings: &self.settings, now: self.now }
    }
}
