//! Prometheus metrics. The number of series grows with the number of problems, not with the size of the cluster.

use std::time::Duration;

use clap::ValueEnum;
use prometheus::core::Collector;
use prometheus::{Histogram, HistogramOpts, IntCounterVec, IntGaugeVec, Opts, Registry, TextEncoder};

use super::report_cache::CachedReport;
use crate::analysis::alerts::{AlertPlan, Covered};
use crate::api::{ConditionType, Finding, Status};
use crate::config::Repair;
use crate::decide::action::EventKind;
use crate::model::{Id, Kind};

pub struct Metrics {
    registry: Registry,
    condition: IntGaugeVec,
    covered: IntGaugeVec,
    leader: IntGaugeVec,
    reports: IntGaugeVec,
    restarts_open: IntGaugeVec,
    watch_failing: IntGaugeVec,
    standing_back: IntGaugeVec,
    hub_up: IntGaugeVec,
    hub_applications: IntGaugeVec,
    queue_depth: IntGaugeVec,
    reconciles: IntCounterVec,
    reconcile_errors: IntCounterVec,
    reconcile_duration: Histogram,
    restarts: IntCounterVec,
    repairs: IntCounterVec,
    writes: IntCounterVec,
    notifications: IntCounterVec,
    reloads: IntCounterVec,
    reloads_by_namespace: Option<IntCounterVec>,
}

fn result(succeeded: bool) -> &'static str {
    if succeeded { "success" } else { "failure" }
}

impl Metrics {
    pub fn new(by_namespace: bool) -> prometheus::Result<Self> {
        let registry = Registry::new();
        fn register<C: Collector + Clone + 'static>(registry: &Registry, collector: C) -> prometheus::Result<C> {
            registry.register(Box::new(collector.clone())).map(|()| collector)
        }
        let gauge = |name: &str, help: &str, labels: &[&str]| {
            register(&registry, IntGaugeVec::new(Opts::new(name, help), labels)?)
        };
        let counter = |name: &str, help: &str, labels: &[&str]| {
            register(&registry, IntCounterVec::new(Opts::new(name, help), labels)?)
        };
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        gauge("syncproof_build_info", "The running version.", &["version"])?
            .with_label_values(&[env!("CARGO_PKG_VERSION")])
            .set(1);

        let metrics = Self {
            condition: gauge(
                "syncproof_condition",
                "1 for each condition that is not in its good state. Only the leader exports it.",
                &["namespace", "kind", "name", "app", "type", "reason", "severity"],
            )?,
            covered: gauge(
                "syncproof_condition_covered",
                "1 for each condition whose cause is another condition, which alerts in its place.",
                &["namespace", "kind", "name", "type", "role", "cause"],
            )?,
            leader: gauge("syncproof_leader", "1 while this replica is the leader.", &[])?,
            reports: gauge("syncproof_reports", "Reports, by the status of their Ready condition.", &["ready"])?,
            restarts_open: gauge("syncproof_restarts_open", "Restarts that are pending or rolling.", &["phase"])?,
            watch_failing: gauge(
                "syncproof_watch_failing",
                "1 for each watch that is failing.",
                &["resource", "scope"],
            )?,
            standing_back: gauge(
                "syncproof_standing_back",
                "Subjects that this release leaves to another release which watches the same namespace.",
                &["namespace"],
            )?,
            hub_up: gauge("syncproof_hub_up", "1 while all watches of the hub, and all writes to it, succeed.", &[])?,
            hub_applications: gauge(
                "syncproof_hub_applications",
                "The hub's Applications that deploy to this cluster.",
                &[],
            )?,
            queue_depth: gauge("syncproof_queue_depth", "Items that are due and waiting in each queue.", &["queue"])?,
            reconciles: counter("syncproof_reconciles_total", "Reconciles, by the subject's kind.", &["kind"])?,
            reconcile_errors: counter(
                "syncproof_reconcile_errors_total",
                "Reconciles whose checks panicked or whose write failed.",
                &["cause"],
            )?,
            reconcile_duration: register(
                &registry,
                Histogram::with_opts(
                    HistogramOpts::new(
                        "syncproof_reconcile_duration_seconds",
                        "The time of a reconcile, without its write.",
                    )
                    .buckets(prometheus::exponential_buckets(0.0001, 4.0, 9)?),
                )?,
            )?,
            restarts: counter(
                "syncproof_restarts_total",
                "Restarts that were made, and restarts whose write keeps failing.",
                &["kind", "result"],
            )?,
            repairs: counter(
                "syncproof_repairs_total",
                "Repairs that were made, and repairs whose write keeps failing.",
                &["repair", "result"],
            )?,
            writes: counter("syncproof_writes_total", "Writes of reports and Events.", &["object", "result"])?,
            notifications: counter("syncproof_notifications_total", "Notifications, after retries.", &["result"])?,
            reloads: counter("reloader_reload_executed_total", "Restarts, as Reloader counts them.", &["success"])?,
            reloads_by_namespace: by_namespace
                .then(|| {
                    counter(
                        "reloader_reload_executed_total_by_namespace",
                        "Restarts, as Reloader counts them.",
                        &["success", "namespace"],
                    )
                })
                .transpose()?,
            registry,
        };
        // Start the counters at zero, because `increase()` misses the first increment of a new series.
        for succeeded in [true, false] {
            metrics.reloads.with_label_values(&[succeeded.to_string()]).reset();
            for object in ["report", "event"] {
                metrics.writes.with_label_values(&[object, result(succeeded)]).reset();
            }
            for repair in Repair::value_variants() {
                metrics.repairs.with_label_values(&[repair.into(), result(succeeded)]).reset();
            }
            metrics.notifications.with_label_values(&[result(succeeded)]).reset();
            for kind in Kind::WORKLOADS {
                metrics.restarts.with_label_values(&[kind.name(), result(succeeded)]).reset();
            }
        }
        for cause in ["panic", "write"] {
            metrics.reconcile_errors.with_label_values(&[cause]).reset();
        }
        Ok(metrics)
    }

    pub fn count_reconcile(&self, kind: Kind, duration: Duration) {
        self.reconciles.with_label_values(&[kind.name()]).inc();
        self.reconcile_duration.observe(duration.as_secs_f64());
    }

    pub fn count_reconcile_error(&self, cause: &'static str) {
        self.reconcile_errors.with_label_values(&[cause]).inc();
    }

    pub fn set_queue_depth(&self, queue: &'static str, depth: usize) {
        self.queue_depth.with_label_values(&[queue]).set(depth.try_into().unwrap_or(i64::MAX));
    }

    pub fn count_action(&self, subject: &Id, kind: &EventKind, succeeded: bool) {
        match kind {
            EventKind::Restart { .. } => {
                self.restarts.with_label_values(&[subject.kind_and_name().0, result(succeeded)]).inc();
                let success = succeeded.to_string();
                self.reloads.with_label_values(&[&success]).inc();
                if let Some(reloads) = &self.reloads_by_namespace {
                    reloads.with_label_values(&[success.as_str(), &subject.namespace]).inc();
                }
            }
            EventKind::Repair(repair) => self.repairs.with_label_values(&[repair, result(succeeded)]).inc(),
            EventKind::Eviction | EventKind::Resume => {}
        }
    }

    pub fn count_write(&self, object: &'static str, succeeded: bool) {
        self.writes.with_label_values(&[object, result(succeeded)]).inc();
    }

    pub fn count_notification(&self, delivered: bool) {
        self.notifications.with_label_values(&[result(delivered)]).inc();
    }

    pub fn set_watch_failing(&self, resource: &str, scope: &str, failing: bool) {
        if failing {
            self.watch_failing.with_label_values(&[resource, scope]).set(1);
        } else {
            let _ = self.watch_failing.remove_label_values(&[resource, scope]);
        }
    }

    pub fn set_hub_up(&self, is_up: bool) {
        self.hub_up.with_label_values::<&str>(&[]).set(is_up.into());
    }

    pub fn set_hub_applications(&self, count: usize) {
        self.hub_applications.with_label_values::<&str>(&[]).set(count.try_into().unwrap_or(i64::MAX));
    }

    /// The gauges about reports are computed at each scrape, so that none can go stale.
    pub fn render<'a>(
        &self,
        is_leader: bool,
        reports: impl Iterator<Item = (&'a Id, &'a CachedReport)>,
    ) -> prometheus::Result<String> {
        self.leader.with_label_values::<&str>(&[]).set(is_leader.into());
        [&self.condition, &self.covered, &self.reports, &self.restarts_open, &self.standing_back]
            .iter()
            .for_each(|gauge| gauge.reset());
        let mut with_findings = Vec::new();
        // A spoke exports the reports that it publishes.
        for (subject, report) in reports.filter(|(_, report)| is_leader && !report.is_published) {
            if report.other_release.as_ref().is_some_and(|other| other.has_priority && other.is_running) {
                self.standing_back.with_label_values(&[&subject.namespace]).inc();
            } else {
                self.export(subject, &report.status);
                with_findings.extend(report.status.severity.map(|_| (subject, &report.status)));
            }
        }
        with_findings.sort_by_key(|(subject, _)| *subject);
        self.export_causes(&AlertPlan::of(&with_findings));
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }

    fn export_causes(&self, plan: &AlertPlan) {
        for Finding { object, code, severity, .. } in &plan.stores {
            let labels = [
                &*object.namespace,
                &object.kind,
                &object.name,
                "",
                code.condition().into(),
                code.into(),
                severity.into(),
            ];
            self.condition.with_label_values::<&str>(&labels).set(1);
        }
        for Covered { subject, condition, role, by } in &plan.covered {
            let by = format!("{}/{}", by.code.condition(), by.severity);
            let (kind, name) = subject.kind_and_name();
            let labels = [&*subject.namespace, kind, name, condition.into(), role.into(), &by];
            self.covered.with_label_values::<&str>(&labels).set(1);
        }
    }

    fn export(&self, subject: &Id, status: &Status) {
        if let Some(ready) = status.condition(ConditionType::Ready) {
            self.reports.with_label_values(&[ready.status.to_string()]).inc();
        }
        if let Some(workload) = &status.internal.workload {
            self.restarts_open.with_label_values(&["pending"]).add(workload.pending.is_some().into());
            self.restarts_open.with_label_values(&["rolling"]).add(workload.active.is_some().into());
        }
        for type_ in ConditionType::DRIFT {
            // A finding that an Application inherits is exported only for the object that it is about.
            let worst = status.own_findings().find(|finding| finding.alerts() && finding.code.condition() == *type_);
            let unknown = status.unchecked().find(|condition| condition.type_ == *type_);
            let (reason, severity): (&str, &str) = match (worst, unknown) {
                (Some(worst), _) => (worst.code.into(), worst.severity.into()),
                (None, Some(unknown)) => (&unknown.reason, "unknown"),
                (None, None) => continue,
            };
            let (kind, name) = subject.kind_and_name();
            let labels = [&subject.namespace, kind, name, &status.application, type_.into(), reason, severity];
            self.condition.with_label_values::<&str>(&labels).set(1);
        }
    }
}

/// A sample of every metric.
#[cfg(test)]
pub fn samples() -> Vec<prometheus::proto::MetricFamily> {
    use crate::api::{Reason, Unchecked};

    let (metrics, subject) = (Metrics::new(true).unwrap(), Id::new(Kind::Deployment, "ns", "web"));
    let gap = Unchecked { condition: ConditionType::PodsStale, reason: Reason::Forbidden, message: String::new() };
    let mut status = Status::compose(None, Vec::new(), &[gap], jiff::Timestamp::UNIX_EPOCH);
    status.internal.workload = Some(Box::default());
    metrics.export(&subject, &status);
    metrics.count_action(&subject, &EventKind::Restart { reloader: true, source: None }, true);
    metrics.count_reconcile(subject.kind, Duration::ZERO);
    metrics.covered.with_label_values(&["ns", "Deployment", "web", "PodsStale", "effect", "SyncUnsafe/warning"]).set(1);
    metrics.set_queue_depth("reconcile", 0);
    metrics.set_hub_up(true);
    metrics.set_hub_applications(0);
    metrics.standing_back.with_label_values(&["ns"]).set(1);
    metrics.set_watch_failing("secrets", "", true);
    metrics.leader.with_label_values::<&str>(&[]).set(1);
    metrics.registry.gather()
}

#[test]
fn every_metric_has_a_row_in_the_docs() {
    use std::collections::BTreeSet;

    let (page, samples) = (include_str!("../../docs/metrics-and-alerts.md"), samples());
    let is_ours = |name: &&str| name.starts_with("syncproof_") || name.starts_with("reloader_");
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let exported: BTreeSet<&str> = samples.iter().map(|family| family.name()).filter(is_ours).collect();
    assert_eq!(exported, rows.filter(is_ours).collect());
}
