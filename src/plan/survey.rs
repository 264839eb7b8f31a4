//! Judges a whole model once, as the commands do.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::judge;
use crate::api::{Code, Finding, Status, Truth};
use crate::inputs::{Scene, subjects_in, with_cluster_flags};
use crate::model::{Id, Kind, Model};
use crate::settings::Settings;

/// The findings that take a baseline, or having watched.
const REMEMBERED: [Code; 9] = [
    Code::SecretRegenerated,
    Code::SelfHealRotatesSecrets,
    Code::SecretFlapping,
    Code::CredentialNewerThanVolume,
    Code::CertificateAuthorityReplaced,
    Code::RestartStuck,
    Code::RestartReverted,
    Code::RestartHeld,
    Code::PodsRunOldConfig,
];

/// The statuses of the subjects that are to have a report. `stored` holds what the operator has written, if anything.
pub fn judge_all(
    model: &Model,
    stored: &BTreeMap<Id, Status>,
    settings: &Settings,
    now: Timestamp,
) -> BTreeMap<Id, Status> {
    let mut reports = stored.clone();
    let scene = Scene { model, reports: &reports, settings, now };
    let all = model.namespaces().flat_map(|namespace| subjects_in(&scene, namespace));
    let (apps, others): (Vec<Id>, Vec<Id>) = all.partition(|subject| subject.kind == Kind::Application);
    // Objects read what their app has learnt, and apps repeat what their objects, and their apps, have found.
    for subject in [&apps, &others, &apps, &apps].into_iter().flatten().filter_map(|id| model.object(id)) {
        let id = &subject.meta.id;
        let judgement = judge(&Scene { model, reports: &reports, settings, now }, subject, &|| true);
        let status = match stored.get(id) {
            Some(stored) => with_memory(id, judgement.status, stored, settings, now),
            None => judgement.status,
        };
        if judgement.reported || !status.findings.is_empty() {
            reports.insert(id.clone(), status);
        } else {
            reports.remove(id);
        }
    }
    reports
}

/// Adds to a fresh judgement what only the operator can know. All else is judged anew, as a report may be stale.
fn with_memory(subject: &Id, fresh: Status, stored: &Status, settings: &Settings, now: Timestamp) -> Status {
    let mut findings = fresh.findings.clone();
    if stored.internal.workload.is_some() {
        // The operator compares content, where one look can only guess from times.
        findings.retain(|finding| finding.inherited || finding.code != Code::PodsRunOldConfig);
    }
    for known in stored.own_findings().filter(|finding| REMEMBERED.contains(&finding.code)) {
        let chosen = settings.judging.severities.iter().rfind(|(code, _)| *code == known.code);
        let severity = chosen.map_or(known.severity, |(_, severity)| *severity);
        let is_guess = known.code == Code::PodsRunOldConfig && !known.alerts() && stored.internal.workload.is_none();
        if is_guess || findings.iter().any(|seen| seen.is_same_fault(known) && seen.severity >= severity) {
            continue;
        }
        findings.retain(|seen| !seen.is_same_fault(known));
        let fix = with_cluster_flags(&settings.clusters, subject, &known.fix);
        findings.push(Finding { severity, fix, ..known.clone() }.evidence(["This is from the operator's report."]));
    }

    let mut merged = Status::compose(Some(stored), findings, &[], now);
    for condition in Arc::make_mut(&mut merged.conditions).iter_mut().filter(|condition| condition.message.is_empty()) {
        if let Some(unknown) = fresh.condition(condition.type_).filter(|fresh| fresh.status == Truth::Unknown) {
            condition.clone_from(unknown);
        }
    }
    let omitted_findings = merged.omitted_findings + fresh.omitted_findings;
    Status { application: fresh.application, internal: fresh.internal, omitted_findings, ..merged }
}
