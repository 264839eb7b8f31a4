//! Sends a hard refresh or a sync that a user requested on the command line.

use jiff::Timestamp;

use super::events::EventRecord;
use crate::client::error::ApiError;
use crate::client::writer::Writer;
use crate::decide::action::{SyncRequest, Write, WriteTarget};
use crate::decide::argocd::interlock::{Interlock, interlock, interlock_given};
use crate::decide::argocd::sync::{refresh_obstacle, sync_obstacle};
use crate::decide::argocd::sync_windows::{Initiator, WindowStatus, sync_windows};
use crate::decide::context::Context;
use crate::model::{Application, Id, Meta, RenderProof, View};
use crate::observe::progress::Progress;
use crate::observe::snapshot::app::App;
use crate::observe::snapshot::error::SnapshotError;

/// How many times the request is tried if the Application keeps changing between the check and the write.
const ATTEMPTS: u32 = 5;

pub enum AppRequest {
    HardRefresh,
    Sync(SyncRequest),
}

/// The user's reasons to go ahead despite the interlock.
#[derive(Default)]
pub struct Consent {
    pub allow_unsafe: bool,
    pub proof: Option<RenderProof>,
}

pub struct SentRequest {
    /// The Application just before the write.
    pub before: (Meta, Application),
    /// The interlock that `allow_unsafe` overrode.
    pub ignored: Option<Interlock>,
    /// The request has set `syncproof.dev/allow-sync`.
    pub passed_guard: bool,
}

pub enum RequestOutcome {
    Sent(Box<SentRequest>),
    /// `gaps` says what could not be read.
    Unsafe {
        interlock: Interlock,
        gaps: Vec<String>,
    },
    /// Argo CD would not act on the request. The text completes "… because".
    Blocked(String),
}

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    Read(#[from] SnapshotError),
    #[error("cannot {0} {1}: {2}")]
    Write(&'static str, Id, ApiError),
    #[error("cannot {0} {1}: the Application kept changing before the request could be sent. Try again")]
    KeepsChanging(&'static str, Id),
}

impl AppRequest {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::HardRefresh => "refresh",
            Self::Sync(_) => "sync",
        }
    }

    /// Checks that the request is safe, sends it and records an Event. After a conflict it checks again.
    pub async fn send(
        &self,
        app: &App,
        consent: &Consent,
        progress: &dyn Progress,
    ) -> Result<RequestOutcome, RequestError> {
        let (writer, verb) = (Writer::unfenced(app.hub.clone()), self.verb());
        for _ in 0..ATTEMPTS {
            let snapshot = app.read(progress).await?.evaluate(Timestamp::now());
            let (ctx, current) = (snapshot.ctx(), app.view_in(&snapshot.store)?);
            let ignored = match interlock_given(&ctx, current, consent.proof.as_ref()) {
                Some(interlock) if !consent.allow_unsafe => {
                    return Ok(RequestOutcome::Unsafe { interlock, gaps: snapshot.gaps.clone() });
                }
                ignored => ignored,
            };
            if let Some(why) = self.obstacle(&ctx, current) {
                return Ok(RequestOutcome::Blocked(why));
            }
            let has_consent = consent.allow_unsafe || consent.proof.as_ref().is_some_and(|it| it.covers(&current));
            // The operator may know of harm that this command does not see, so its report counts too.
            let is_reported = snapshot.stored.get(&app.id).is_some_and(|report| report.unsafe_sync.is_some());
            let passes_guard = has_consent && (is_reported || interlock(&ctx, current).is_some());
            let (write, reason) = match self {
                Self::HardRefresh => (Write::HardRefresh, "RefreshRequested"),
                Self::Sync(request) => (Write::Sync(SyncRequest { passes_guard, ..request.clone() }), "SyncRequested"),
            };
            let subject = WriteTarget::from(current.meta);
            match writer.perform(&subject, &write).await {
                Ok(()) => {}
                Err(error) if error.has_code(409) => continue,
                Err(error) => return Err(RequestError::Write(verb, app.id.clone(), error)),
            }
            let note = match &ignored {
                Some(lock) => format!("Requested with `syncproof {verb} --allow-unsafe`, although {}.", lock.why),
                None => format!("Requested with `syncproof {verb}`."),
            };
            // Ignore a failure: a user who may patch the Application may lack permission to create Events.
            let event = EventRecord { subject, warning: ignored.is_some(), reason, note, at: Timestamp::now() };
            let _ = writer.publish(&event).await;
            let before = (current.meta.clone(), current.facts.clone());
            return Ok(RequestOutcome::Sent(SentRequest { before, ignored, passed_guard: passes_guard }.into()));
        }
        Err(RequestError::KeepsChanging(verb, app.id.clone()))
    }

    fn obstacle(&self, ctx: &Context, app: View<Application>) -> Option<String> {
        match self {
            Self::HardRefresh => refresh_obstacle(app.meta).map(str::to_owned),
            // Sync windows that cannot be read do not block a user's request. Argo CD 2.11 and later enforces them
            // itself.
            Self::Sync(_) => sync_obstacle(app).or_else(|| match sync_windows(ctx, app, Initiator::Person) {
                WindowStatus::Closed(why) => Some(why),
                WindowStatus::Open | WindowStatus::Unknown(_) => None,
            }),
        }
    }
}
