//! A progress line that shows the current step. It appears only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::api::text;
use crate::observe::progress::Progress;

/// Dropping the spinner clears its line.
pub struct Spinner(ProgressBar);

impl Spinner {
    pub fn start() -> Self {
        let bar = ProgressBar::new_spinner();
        if let Ok(style) = ProgressStyle::with_template("{spinner} {wide_msg} {elapsed}") {
            bar.set_style(style);
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self(bar)
    }
}

impl Progress for Spinner {
    fn set_message(&self, doing: &str) {
        self.0.set_message(text::printable(doing).into_owned());
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
