//! Reads and waits for reports and Events, which are looked up by the `kind/name` of their subject.

use serde_json::Value;

use super::{JsonExt, Namespace, eventually};

pub trait Report {
    fn finding(&self, code: &str) -> Option<&Value>;
    /// The codes of the findings above info.
    fn warnings(&self) -> Vec<&str>;
}

impl Report for Value {
    fn finding(&self, code: &str) -> Option<&Value> {
        self.items("/status/findings").iter().find(|finding| finding["code"] == code)
    }

    fn warnings(&self) -> Vec<&str> {
        let alerting = self.items("/status/findings").iter().filter(|finding| finding["severity"] != "info");
        alerting.map(|finding| finding.text("/code")).collect()
    }
}

impl Namespace {
    /// The `kind/name` of a subject's report.
    pub fn report_id(&self, subject: &str) -> String {
        format!("driftreport/{}", subject.replace('/', "-"))
    }

    pub fn report(&self, subject: &str) -> Option<Value> {
        self.find(&self.report_id(subject))
    }

    /// All reports, except those of barrier workloads.
    pub fn reports(&self) -> Vec<Value> {
        self.list("driftreport").into_iter().filter(|it| !it.name().contains(super::operator::BARRIER)).collect()
    }

    /// Every finding with this code, in any report.
    pub fn findings(&self, code: &str) -> Vec<Value> {
        let all = self.reports().into_iter().flat_map(|report| report.items("/status/findings").to_vec());
        all.filter(|finding| finding["code"] == code).collect()
    }

    #[track_caller]
    pub fn wait_report(&self, subject: &str, what: &str, predicate: impl Fn(&Value) -> bool) -> Value {
        self.wait_for(&self.report_id(subject), what, |report| report["status"].is_object() && predicate(report))
    }

    /// Waits until the subject's report has a status. For a workload, this means that its baseline is stored.
    #[track_caller]
    pub fn wait_baseline(&self, subject: &str) -> Value {
        self.wait_report(subject, "to have a status", |_| true)
    }

    #[track_caller]
    pub fn wait_ready(&self, subject: &str) -> Value {
        self.wait_report(subject, "to be Ready", Value::is_ready)
    }

    /// Waits for a finding, and returns it.
    #[track_caller]
    pub fn wait_finding(&self, subject: &str, code: &str) -> Value {
        let report = self.wait_report(subject, &format!("to show {code}"), |report| report.finding(code).is_some());
        report.finding(code).unwrap().clone()
    }

    /// Waits until the finding, or the whole report, is gone.
    #[track_caller]
    pub fn wait_cleared(&self, subject: &str, code: &str) {
        eventually(&format!("{code} to clear on {subject}"), || {
            self.report(subject).unwrap_or_default().finding(code).map_or(Ok(()), |found| Err(format!("{found:#}")))
        });
    }

    pub fn events(&self, subject: &str, reason: &str) -> Vec<Value> {
        let matches = |event: &Value| {
            let about = format!("{}/{}", event.text("/involvedObject/kind"), event.text("/involvedObject/name"));
            about.eq_ignore_ascii_case(subject) && event["reason"] == reason
        };
        self.list("event").into_iter().filter(matches).collect()
    }

    #[track_caller]
    pub fn wait_event(&self, subject: &str, reason: &str) -> Value {
        eventually(&format!("an Event {reason} on {subject}"), || {
            self.events(subject, reason).pop().ok_or("none".into())
        })
    }
}
