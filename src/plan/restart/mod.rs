//! The life of a restart.
//!
//! ```text
//! baseline ──change──▶ pending ──due, needed, not held──▶ rollout ──old pods gone, new ones ready──▶ baseline
//!  (track)               │ (timing, holds)       (start)   (follow)
//!                        └──undone, or the pods were replaced anyway──▶ baseline
//! ```

mod backoff;
mod follow;
mod holds;
mod marker;
mod pending;
mod resume;
mod start;
mod timing;
mod track;

use super::judge::Plan;
use crate::api::{Code, ConditionType, Finding, Reason, Severity, WorkloadMemory, text};
use crate::inputs::{Consumer, Policy, Scene, describe_input};

/// One opted-in workload, as every step sees it.
struct Case<'a> {
    scene: &'a Scene<'a>,
    consumer: &'a Consumer<'a>,
    policy: &'a Policy<'a>,
}

pub(super) fn plan<'a>(scene: &'a Scene<'a>, consumer: &'a Consumer<'a>, plan: &mut Plan) {
    let (earlier, mut is_held) = (plan.memory.workload.take(), false);
    if let Some(policy) = &consumer.policy {
        let case = Case { scene, consumer, policy };
        let (mut memory, current) = track::track(&case, earlier.map(|memory| *memory));
        follow::follow(&case, &mut memory, plan);
        if plan.action.is_none() {
            pending::decide(&case, &current, &mut memory, plan);
        }
        is_held = consumer.workload.paused && follow::is_interrupted(&case);
        plan.memory.key_id = scene.model.key_id.clone();
        plan.memory.workload = Some(Box::new(memory));
    } else {
        plan.memory.key_id = Default::default();
    }
    resume::plan(scene, consumer.workload, is_held, plan);
}

impl Case<'_> {
    fn finding(&self, code: Code, severity: Severity, message: impl AsRef<str>) -> Finding {
        Finding::about(self.consumer.workload.id(), code, severity, message)
    }

    /// Not Ready yet, and nothing to warn about.
    fn in_progress(&self, plan: &mut Plan, message: impl Into<String>) {
        plan.verdict.unknown(ConditionType::PodsStale, Reason::Restarting, message);
    }

    /// The subject's whole memory, with `memory` as the workload's part.
    fn remembering(&self, plan: &Plan, memory: WorkloadMemory) -> crate::api::Memory {
        crate::api::Memory {
            key_id: self.scene.model.key_id.clone(),
            workload: Some(Box::new(memory)),
            ..plan.memory.clone()
        }
    }
}

/// The changed inputs in words.
fn describe<'a>(inputs: impl IntoIterator<Item = &'a compact_str::CompactString>) -> String {
    let words = text::list(inputs.into_iter().map(|input| describe_input(input)));
    if words.is_empty() { "its configuration".to_owned() } else { words }
}
