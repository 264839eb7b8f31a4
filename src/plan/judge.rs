//! Everything about one subject, in one pure step. The operator, the commands and the tests all come through here.

use jiff::Timestamp;

use super::{Action, refusal, repair, restart, stand_in};
use crate::api::annotations::MUTE;
use crate::api::{Finding, Memory, Severity, Status};
use crate::checks::{self, Verdict};
use crate::inputs::{Consumer, Scene};
use crate::model::{Application, Kind, Meta, Object, Workload};

pub struct Judgement {
    pub status: Status,
    /// Whether the subject is to have a report.
    pub reported: bool,
    pub action: Option<Action>,
    /// When to judge it again even if nothing changes.
    pub wake: Option<Timestamp>,
    /// A restart is due, and waits only for a free slot.
    pub wants_slot: bool,
}

/// What the planners share while they work on one subject.
pub(super) struct Plan<'a> {
    pub verdict: Verdict,
    pub memory: Memory,
    pub action: Option<Action>,
    pub wants_slot: bool,
    pub slot_is_free: &'a dyn Fn() -> bool,
}

pub fn judge(scene: &Scene, subject: &Object, slot_is_free: &dyn Fn() -> bool) -> Judgement {
    let meta = &subject.meta;
    let mut plan = Plan {
        verdict: Verdict::new(scene, meta),
        memory: scene.memory(meta).cloned().unwrap_or_default(),
        action: None,
        wants_slot: false,
        slot_is_free,
    };
    let workload = subject.view::<Workload>();
    let consumer = workload
        .filter(|workload| workload.stands_in_for.is_none())
        .and_then(|workload| Consumer::gather(scene, workload));
    match workload.filter(|workload| workload.stands_in_for.is_some()) {
        Some(stand_in) => stand_in::plan(scene, stand_in, &mut plan),
        None => checks::run(scene, subject, consumer.as_ref(), &mut plan.verdict),
    }
    if let Some(app) = subject.view::<Application>() {
        checks::follow_secrets(scene, app, &mut plan.memory, &mut plan.verdict);
    }

    // What is held of a kind that can no longer be watched may be stale, and is not acted on.
    if scene.model.coverage.get(meta.id.kind, &meta.id.namespace).is_known() && !meta.deleting {
        if let Some(consumer) = &consumer {
            restart::plan(scene, consumer, &mut plan);
        }
        repair::plan(scene, subject, &mut plan);
    }
    if scene.settings.dry_run {
        plan.action = None;
    }
    refusal::wait_out(&meta.id, &mut plan);

    let Plan {
        verdict: Verdict { mut findings, unchecked, wake, timers, .. }, mut memory, mut action, wants_slot, ..
    } = plan;
    for memory in action.iter_mut().map(|action| &mut action.then).chain([&mut memory]) {
        memory.timers.clone_from(&timers);
    }
    findings.iter_mut().for_each(|finding| adjust_severity(scene, meta, finding));
    findings.extend(inherited(scene, subject));

    let mut status = Status::compose(scene.reports.status(meta), findings, &unchecked, scene.now);
    let always = matches!(meta.id.kind, Kind::Application | Kind::AzureKeyVaultSecret) || memory.workload.is_some();
    let reported = always || !status.findings.is_empty();
    status.application = scene.app_name(meta).unwrap_or_default();
    status.internal = memory;
    Judgement { status, reported, action, wake, wants_slot }
}

/// The findings of the objects that an Application manages.
fn inherited(scene: &Scene, subject: &Object) -> Vec<Finding> {
    let managed = subject.view::<Application>().map(|app| scene.managed(app)).unwrap_or_default();
    let statuses = managed
        .iter()
        .filter(|(_, object)| object.meta.id != subject.meta.id)
        .filter_map(|(_, object)| scene.reports.status(&object.meta));
    let inherit = |finding: &Finding| {
        let severity = if mutes(&subject.meta, finding) { Severity::Info } else { finding.severity };
        Finding { inherited: true, severity, ..finding.clone() }
    };
    statuses.flat_map(Status::own_findings).map(inherit).collect()
}

fn mutes(object: &Meta, finding: &Finding) -> bool {
    object.annotations.list(MUTE).any(|code| code.parse() == Ok(finding.code))
}

fn adjust_severity(scene: &Scene, subject: &Meta, finding: &mut Finding) {
    if let Some((_, severity)) = scene.settings.judging.severities.iter().rfind(|(code, _)| *code == finding.code) {
        finding.severity = *severity;
    }
    // An app speaks for its objects, whose own findings are the ones that alert.
    let apps = scene.apps_of(subject);
    let mut muters =
        apps.iter().map(|app| app.meta).chain([subject]).chain(scene.model.namespace(&subject.id.namespace));
    if muters.any(|object| mutes(object, finding)) {
        finding.severity = Severity::Info;
    }
}
