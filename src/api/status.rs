//! A report's status, and how findings become conditions.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::condition::{ConditionType, Reason, Severity};
use super::finding::Finding;
use super::history::{History, PastRestart};
use super::state::internal::InternalState;
use super::text;
use crate::model::Name;

pub const MAX_FINDINGS: usize = 25;
const MAX_CONDITION_MESSAGE: usize = 512;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The Argo CD Application that manages the subject.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    #[schemars(with = "String")]
    pub application: Name,
    /// The severity of the worst finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub severity: Option<Severity>,
    /// `Ready`, and one condition for each link of the chain from Git to the pod.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Arc<[Condition]>,
    /// The findings, most severe first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// How many findings were left out because the list is limited in length.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(with = "i32")]
    pub omitted_findings: usize,
    /// The state of the restart, for a workload that has opted in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restart: Option<RestartStatus>,
    /// The last ten restarts of a workload that has opted in, oldest first.
    #[serde(default, skip_serializing_if = "History::is_empty")]
    #[schemars(with = "Vec<PastRestart>")]
    pub history: History,
    /// For an Application whose next sync is proved to lose data or generated values: what would be lost, and the way
    /// out. The report then has the label syncproof.dev/sync-unsafe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsafe_sync: Option<Box<str>>,
    /// On a hub, for an Application that deploys to another cluster: the operator there that publishes this report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub publisher: Option<Box<Publisher>>,
    /// The operator's internal state, in a versioned format. Not for users.
    #[serde(default, skip_serializing_if = "InternalState::is_empty")]
    #[schemars(schema_with = "opaque_object")]
    pub internal: InternalState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RestartStatus {
    /// InSync, Debouncing, WaitingForRollout, Skipped, Held, Queued, Rolling, Stuck or Reverted.
    #[schemars(with = "String")]
    pub phase: Name,
    /// Why the restart is held or skipped, or how the pods are being replaced.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    #[schemars(with = "String")]
    pub reason: Name,
    /// When the phase or the reason last changed.
    #[schemars(with = "Time")]
    pub since: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Publisher {
    /// The name or server URL of the cluster, as in the Application's destination.
    #[schemars(with = "String")]
    pub cluster: Name,
    /// When the operator in that cluster last wrote this report.
    #[schemars(with = "Time")]
    pub renew_time: Timestamp,
    /// For how long a write keeps all of that cluster's reports fresh.
    #[schemars(with = "i32")]
    pub duration_seconds: u32,
}

impl RestartStatus {
    pub fn new(phase: &str, reason: &str, previous: Option<&Status>, now: Timestamp) -> Self {
        match previous.and_then(|status| status.restart.as_ref()) {
            Some(same) if same.phase == phase && same.reason == reason => same.clone(),
            _ => Self { phase: phase.into(), reason: reason.into(), since: whole_second(now) },
        }
    }
}

pub fn whole_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

fn opaque_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true })
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    #[schemars(with = "String")]
    pub type_: ConditionType,
    pub status: ConditionStatus,
    #[schemars(with = "String")]
    pub reason: Name,
    pub message: Box<str>,
    #[schemars(with = "Time")]
    pub last_transition_time: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum ConditionStatus {
    True,
    False,
    Unknown,
}

/// A check that could not run, and the condition that is unknown as a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Unchecked {
    pub condition: ConditionType,
    pub reason: Reason,
    pub message: String,
}

impl Status {
    /// Builds a status from findings. Timestamps are copied from `previous`, so unchanged findings give an equal
    /// status.
    pub fn compose(
        previous: Option<&Status>,
        mut findings: Vec<Finding>,
        unchecked: &[Unchecked],
        now: Timestamp,
    ) -> Self {
        let now = whole_second(now);
        findings.sort_by(|a, b| a.rank().cmp(&b.rank()));
        findings.dedup_by(|a, b| a.is_same_fault(b) && a.message == b.message);

        let condition = |type_: ConditionType| {
            let concerns = |other: ConditionType| type_ == ConditionType::Ready || type_ == other;
            let (good, bad, good_reason) = match type_ {
                ConditionType::Ready => (ConditionStatus::True, ConditionStatus::False, Reason::NoDrift),
                _ => (ConditionStatus::False, ConditionStatus::True, Reason::NoFindings),
            };
            let worst = findings.iter().find(|finding| finding.alerts() && concerns(finding.code.condition()));
            let (status, reason, message) = match (worst, unchecked.iter().find(|gap| concerns(gap.condition))) {
                (Some(worst), _) => (bad, worst.code.into(), worst.message.as_str()),
                (None, Some(gap)) => (ConditionStatus::Unknown, gap.reason.name(), gap.message.as_str()),
                (None, None) => (good, good_reason.name(), ""),
            };
            let unchanged = previous.and_then(|previous| previous.condition(type_)).filter(|old| old.status == status);
            Condition {
                type_,
                status,
                reason: reason.into(),
                message: text::clip(message, MAX_CONDITION_MESSAGE).into(),
                last_transition_time: unchanged.map_or(now, |old| old.last_transition_time),
            }
        };
        let conditions = <ConditionType as strum::VariantArray>::VARIANTS.iter().copied().map(condition).collect();

        let omitted_findings = cap(&mut findings);
        for finding in findings.iter_mut().filter(|finding| !finding.inherited) {
            let known = previous.and_then(|previous| previous.findings.iter().find(|old| old.is_same_fault(finding)));
            finding.since = known.map_or(now, |old| old.since);
        }
        let severity = findings.first().map(|worst| worst.severity);
        Status { severity, conditions, findings, omitted_findings, ..Status::default() }
    }

    /// Sets the internal state, and the history that is part of it.
    pub fn set_internal(&mut self, state: InternalState) {
        self.history = state.workload.as_ref().map(|restart| restart.history.clone()).unwrap_or_default();
        self.internal = state;
    }

    /// The internal state, with the history that is stored beside it.
    pub fn take_internal(&mut self) -> InternalState {
        let mut state = std::mem::take(&mut self.internal);
        state.workload.iter_mut().for_each(|restart| restart.history = self.history.clone());
        state
    }

    pub fn update_internal(&mut self, update: impl FnOnce(&mut InternalState)) {
        let mut state = self.take_internal();
        update(&mut state);
        self.set_internal(state);
    }

    pub fn condition(&self, type_: ConditionType) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// The conditions that could not be checked. Excludes a condition that is unknown because a restart is in progress.
    pub fn unchecked(&self) -> impl Iterator<Item = &Condition> {
        self.conditions.iter().filter(|condition| {
            condition.status == ConditionStatus::Unknown && condition.reason != Reason::Restarting.name()
        })
    }

    pub fn own_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.inherited)
    }
}

/// Truncates sorted findings to [`MAX_FINDINGS`] and returns how many were removed. The worst finding of each code is
/// kept first, so that many findings of one code cannot hide another code.
fn cap(findings: &mut Vec<Finding>) -> usize {
    let total = findings.len();
    if total > MAX_FINDINGS {
        let mut seen = std::collections::BTreeSet::new();
        let is_first_of_code: Vec<bool> =
            findings.iter().map(|finding| seen.insert((finding.code, finding.inherited))).collect();
        let mut order: Vec<usize> = (0..total).collect();
        order.sort_by_key(|index| !is_first_of_code[*index]);
        order.truncate(MAX_FINDINGS);
        order.sort_unstable();
        *findings = order.into_iter().map(|index| findings[index].clone()).collect();
    }
    findings.shrink_to_fit();
    total - findings.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::catalogue::Code;
    use crate::model::ObjectKey;

    fn finding(code: Code, severity: Severity, name: &str) -> Finding {
        Finding::new(
            code,
            severity,
            ObjectKey { kind: "Secret".into(), namespace: "ns".into(), name: name.into() },
            name,
        )
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn state(status: &Status, type_: ConditionType) -> (ConditionStatus, &str) {
        let condition = status.condition(type_).unwrap();
        (condition.status, &condition.reason)
    }

    #[test]
    fn the_worst_finding_gives_the_reason_and_info_gives_none() {
        let findings = vec![
            finding(Code::MutableImageTag, Severity::Info, "a"),
            finding(Code::SecretFlapping, Severity::Warning, "b"),
            finding(Code::SourceMissing, Severity::Critical, "c"),
        ];
        let status = Status::compose(None, findings, &[], at(1));
        assert_eq!(state(&status, ConditionType::Ready), (ConditionStatus::False, "SourceMissing"));
        assert_eq!(state(&status, ConditionType::SecretDrifted), (ConditionStatus::True, "SourceMissing"));
        assert_eq!(state(&status, ConditionType::RolloutUnproven).0, ConditionStatus::False);
    }

    #[test]
    fn a_check_that_could_not_run_makes_ready_unknown() {
        let gap = Unchecked { condition: ConditionType::PodsStale, reason: Reason::Forbidden, message: String::new() };
        let status = Status::compose(None, Vec::new(), &[gap], at(1));
        assert_eq!(state(&status, ConditionType::Ready), (ConditionStatus::Unknown, "Forbidden"));
        assert_eq!(state(&status, ConditionType::SyncBlocked).0, ConditionStatus::False);
    }

    #[test]
    fn unchanged_findings_give_an_equal_status_later() {
        let findings = || vec![finding(Code::SourceMissing, Severity::Warning, "a")];
        let first = Status::compose(None, findings(), &[], at(1));
        assert_eq!(Status::compose(Some(&first), findings(), &[], at(500)), first);
    }

    #[test]
    fn many_findings_of_one_code_do_not_hide_another_code() {
        let mut findings: Vec<_> =
            (0..100).map(|n| finding(Code::SourceMissing, Severity::Critical, &n.to_string())).collect();
        findings.push(finding(Code::HookSecretRecreated, Severity::Warning, "hook"));
        let status = Status::compose(None, findings, &[], at(1));
        assert_eq!((status.findings.len(), status.omitted_findings), (MAX_FINDINGS, 101 - MAX_FINDINGS));
        assert_eq!(status.findings.last().unwrap().code, Code::HookSecretRecreated);
    }
}
