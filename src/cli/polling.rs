//! The pace and the progress lines of a command that reads the cluster again and again.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use super::output;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// How long a read of the cluster may continue after the timeout.
pub const READ_GRACE_PERIOD: Duration = Duration::from_secs(30);
/// The least time for which to wait for the operator to catch up, even with `--timeout=0s`.
pub const REPORT_DELAY: Duration = Duration::from_secs(6);

pub struct Polling {
    pause: Duration,
    printed: BTreeSet<String>,
}

impl Polling {
    pub fn new() -> Self {
        Self { pause: FIRST_PAUSE, printed: BTreeSet::new() }
    }

    /// Prints those of `awaited` that were not awaited the last time.
    pub fn show(&mut self, awaited: BTreeSet<String>) {
        awaited.difference(&self.printed).for_each(|text| output::note(&format!("waiting: {text}")));
        self.printed = awaited;
    }

    /// Pauses after a read that `began` then, but not beyond `until`.
    pub async fn pause(&mut self, began: Instant, until: Instant) {
        // Pause for at least twice as long as the read took, so that a slow API server is polled less often.
        let pause_ends = Instant::now() + self.pause.max(began.elapsed().min(LONGEST_PAUSE * 6) * 2);
        tokio::time::sleep_until(until.min(pause_ends)).await;
        self.pause = LONGEST_PAUSE.min(self.pause * 3 / 2);
    }
}
