//! What `refresh` and `sync` share: the interlock, a write that is decided anew after a conflict, and the wait.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, sleep};

use super::app::App;
use super::progress::Progress;
use super::{Failure, output};
use crate::act::{Event, Writer};
use crate::checks::interlock;
use crate::inputs::Scene;
use crate::model::{Application, View};
use crate::observe::ApiError;
use crate::plan::{Target, Write};
use crate::settings::parse_duration;

const ATTEMPTS: u32 = 5;
const POLL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, clap::Args)]
pub struct Flags {
    /// Go ahead although that may replace Secrets or volumes
    #[arg(long)]
    pub allow_unsafe: bool,

    /// Make the request, and do not wait for Argo CD
    #[arg(long)]
    pub no_wait: bool,

    /// How long to wait for Argo CD
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    timeout: SignedDuration,
}

impl Flags {
    pub fn deadline(self) -> Instant {
        Instant::now() + self.timeout.unsigned_abs()
    }
}

pub struct Request {
    /// Such as "refresh".
    pub verb: &'static str,
    /// The reason of the Event.
    pub reason: &'static str,
    pub write: Write,
    pub allow_unsafe: bool,
    /// What stands in the way besides the interlock, completing "… because".
    pub obstacle: fn(&Scene, View<Application>) -> Option<String>,
}

impl Request {
    /// The Application as it was just before, or `None` after a refusal, which has been printed.
    pub async fn send(&self, app: &App) -> Result<Option<Application>, Failure> {
        let (writer, verb, id) = (Writer::unfenced(app.hub.clone()), self.verb, &app.id);
        for _ in 0..ATTEMPTS {
            let look = app.look().await?;
            let (scene, judged) = (look.scene(), app.within(&look)?);
            let lock = interlock(&scene, judged);
            if let Some(lock) = lock.as_ref().filter(|_| !self.allow_unsafe) {
                look.gaps.iter().for_each(|gap| output::note(gap));
                output::note(&format!("Refusing to {verb} {id}, because {}.", lock.why));
                output::note(&format!("{} To go ahead regardless, pass --allow-unsafe.", lock.way_out));
                return Ok(None);
            }
            if let Some(why) = (self.obstacle)(&scene, judged) {
                output::note(&format!("Refusing to {verb} {id}, because {why}."));
                return Ok(None);
            }
            let subject = Target::from(judged.meta);
            match writer.perform(&subject, &self.write).await {
                Ok(()) => {}
                Err(ApiError { code: 409, .. }) => continue,
                Err(error) => return Err(format!("cannot {verb} {id}: {error}").into()),
            }
            let mut note = format!("Requested with `syncproof {verb}`.");
            if let Some(lock) = &lock {
                note = format!("Requested with `syncproof {verb} --allow-unsafe`, although {}.", lock.why);
                output::note(&format!("warning: going ahead, although {}", lock.why));
            }
            // Someone who may patch the Application need not be allowed to create Events.
            let event = Event { subject, warning: lock.is_some(), reason: self.reason, note, at: Timestamp::now() };
            let _ = writer.publish(&event).await;
            return Ok(Some(judged.facts.clone()));
        }
        Err(format!("cannot {verb} {id}: it changed each time before the request could be made. Try again").into())
    }
}

/// Reads the app until `ended` gives `Ok`. Its `Err` says what is awaited, and the last one is returned at the deadline.
pub async fn follow<T>(
    app: &App,
    deadline: Instant,
    ended: impl Fn(View<Application>) -> Result<T, String>,
) -> Result<Result<T, String>, Failure> {
    let progress = Progress::start();
    let mut failures = 0;
    loop {
        match app.fetch().await {
            Ok(object) => {
                failures = 0;
                match ended(object.view().ok_or("it is no Application")?) {
                    Err(awaited) if Instant::now() < deadline => progress.say(awaited),
                    outcome => return Ok(outcome),
                }
            }
            // The request has been made, so one lost answer must not fail a pipeline.
            Err(_) if failures < ATTEMPTS => failures += 1,
            Err(failure) => return Err(failure),
        }
        sleep(POLL).await;
    }
}
