//! Defines a hold: a reason to delay a restart that is due. `holds` finds the holds that apply.

use jiff::{SignedDuration, Timestamp};

use super::context::RestartContext;
use crate::api::{Code, Finding, Severity, Timer, Wait};
use crate::decide::timers::Timers;
use crate::model::ObjectKey;

/// The variant names are published as `status.restart.reason`, so they must not change.
#[derive(Clone, Copy, strum::IntoStaticStr)]
pub enum HoldReason {
    SourceMissing,
    GeneratedValueReplaced,
    VaultDisagrees,
    FailedElsewhere,
    SurgeUnschedulable,
    AppSyncing,
    AppStatusBehind,
    Paused,
    Backoff,
    WindowClosed,
    WindowInvalid,
    /// Never published: the phase is `Queued`.
    NoSlot,
    /// The write keeps failing, or a PodDisruptionBudget keeps blocking the eviction.
    WriteRefused,
}

pub struct Hold {
    pub reason: HoldReason,
    pub end: HoldEnd,
    /// Completes "The restart is held because …".
    pub why: String,
    /// Completes "The restart goes ahead …".
    pub until: String,
    /// The Secret whose new value is the reason.
    pub secret: Option<ObjectKey>,
}

/// How a hold ends. Every hold also ends when a watch event shows that its cause is gone.
pub enum HoldEnd {
    /// Only a watch event ends the hold.
    Watched,
    At(Timestamp),
    /// No watch event shows the end of the hold, so it is checked again at this interval.
    Polled(SignedDuration),
    After(WaitLimit),
}

/// The longest time that a restart spends in one kind of wait.
pub struct WaitLimit(pub Wait, pub SignedDuration);

impl WaitLimit {
    /// Whether the wait has reached its limit. The first call starts the timer.
    pub fn is_reached(&self, timers: &mut Timers) -> bool {
        timers.has_run_for(Timer::Wait(self.0), self.1)
    }
}

impl Hold {
    pub fn new(reason: HoldReason, why: impl Into<String>, until: impl Into<String>) -> Self {
        Self { reason, end: HoldEnd::Watched, why: why.into(), until: until.into(), secret: None }
    }

    pub fn ending(self, end: HoldEnd) -> Self {
        Self { end, ..self }
    }

    /// Whether the hold still applies. If it does, the workload is requeued for when the hold may have ended.
    pub fn is_in_force(&self, timers: &mut Timers) -> bool {
        match &self.end {
            HoldEnd::Watched => true,
            HoldEnd::At(time) => !timers.is_due(*time),
            HoldEnd::Polled(interval) => {
                timers.requeue_after(*interval);
                true
            }
            HoldEnd::After(limit) => !limit.is_reached(timers),
        }
    }

    pub fn finding(&self, restart: &RestartContext, change: &str) -> Finding {
        let workload = restart.resolved.workload;
        // A hold that ends by itself needs nobody's attention.
        let ends_by_itself = matches!(self.end, HoldEnd::At(_) | HoldEnd::After(_));
        let severity = if ends_by_itself { Severity::Info } else { Severity::Warning };
        let message = format!("The restart of {} for {change} is held because {}.", workload.id(), self.why);
        let finding = restart.finding(Code::RestartHeld, severity, message);
        finding.related(self.secret.clone()).fix(format!("The restart goes ahead {}.", self.until))
    }
}
