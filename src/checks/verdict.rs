//! What the checks have found about one subject, and when to look again.

use std::collections::BTreeMap;

use compact_str::CompactString;
use jiff::{SignedDuration, Timestamp};

use crate::api::{Code, ConditionType, Finding, Reason, Severity, Unchecked};
use crate::inputs::{Scene, object_ref};
use crate::model::{Id, Meta};

pub struct Verdict {
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
    /// The earliest time at which the passing of time alone changes the outcome.
    pub wake: Option<Timestamp>,
    /// The timers that were asked about. The others have ended.
    pub timers: BTreeMap<CompactString, Timestamp>,
    earlier_timers: BTreeMap<CompactString, Timestamp>,
    now: Timestamp,
    single_look: bool,
}

impl Verdict {
    pub fn new(scene: &Scene, subject: &Meta) -> Self {
        Self {
            findings: Vec::new(),
            unchecked: Vec::new(),
            wake: None,
            timers: BTreeMap::new(),
            earlier_timers: scene
                .reports
                .status(subject)
                .map(|status| status.internal.timers.clone())
                .unwrap_or_default(),
            now: scene.now,
            single_look: scene.settings.single_look,
        }
    }

    pub fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Says that `condition` could not be judged, which is not the same as healthy.
    pub fn unknown(&mut self, condition: ConditionType, reason: Reason, message: impl Into<String>) {
        self.unchecked.push(Unchecked { condition, reason, message: message.into() });
    }

    /// Whether `time` has come. If not, the subject is judged again when it does.
    pub fn reached(&mut self, time: Timestamp) -> bool {
        if time > self.now {
            self.wake = Some(self.wake.map_or(time, |wake| wake.min(time)));
        }
        time <= self.now
    }

    /// Whether a state that holds now has held for `grace`, where the cluster does not say since when.
    /// A single look cannot time it, and counts from `earliest`: the soonest that it can have begun.
    pub fn lasted(&mut self, state: impl Into<CompactString>, grace: SignedDuration, earliest: Timestamp) -> bool {
        if self.single_look {
            return self.reached(earliest + grace);
        }
        let state = state.into();
        let since = self.earlier_timers.get(&state).copied().unwrap_or(self.now);
        self.timers.insert(state, since);
        self.reached(since + grace)
    }

    /// Lets the timers of those states run on, although it cannot be told just now whether they hold.
    pub fn keep_timers(&mut self, states: &[&str]) {
        let kept = states.iter().filter_map(|state| self.earlier_timers.get_key_value(*state));
        self.timers.extend(kept.map(|(state, since)| (state.clone(), *since)));
    }
}

impl Finding {
    pub fn about(object: &Id, code: Code, severity: Severity, message: impl AsRef<str>) -> Self {
        Finding::new(code, severity, object_ref(object), message)
    }
}
