//! Finds the workloads that one Application deploys together.

use std::collections::BTreeSet;

use crate::decide::context::Context;
use crate::model::{Application, Kind, View, Workload};

/// The workloads that are deployed together with one workload.
pub struct SameApp<'a> {
    ctx: Context<'a>,
    workload: View<'a, Workload>,
    pub apps: Vec<View<'a, Application>>,
}

impl<'a> SameApp<'a> {
    pub fn of(ctx: &Context<'a>, workload: View<'a, Workload>) -> Self {
        Self { ctx: *ctx, workload, apps: ctx.apps_of(workload.meta) }
    }

    /// The namespaces that can hold such workloads.
    pub fn namespaces(&self) -> BTreeSet<&'a str> {
        self.apps.iter().flat_map(|app| app.facts.namespaces()).chain([self.workload.namespace()]).collect()
    }

    /// A workload with the same tracking mark counts too, but only in the same namespace. That covers the hook Jobs
    /// that the app does not list, and the workloads of an app that is in another cluster.
    pub fn includes(&self, other: View<Workload>) -> bool {
        let has_same_mark = || {
            (self.apps.is_empty() || other.kind() == Kind::Job)
                && other.namespace() == self.workload.namespace()
                && self
                    .ctx
                    .tracking_mark(other.meta)
                    .is_some_and(|mark| self.ctx.tracking_mark(self.workload.meta) == Some(mark))
        };
        let is_listed =
            |app: &View<Application>| app.resource(other.id()).is_some() && self.ctx.may_claim(app.id(), other.meta);
        other.backup_of.is_none()
            && !other.meta.is_scheduled_job()
            && (other.id() == self.workload.id() || self.apps.iter().any(is_listed) || has_same_mark())
    }
}
