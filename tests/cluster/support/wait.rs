//! Polls for a condition, so that no test has to sleep for a fixed time.

use std::time::{Duration, Instant};

/// Waits until two more seconds have begun, so that Kubernetes' timestamps order what came before and what comes next.
pub fn let_timestamps_advance() {
    let started = super::now();
    eventually("the clock", || if super::seconds_ago(2) >= started { Ok(()) } else { Err(super::now()) });
}

/// Polls until `probe` returns `Ok`. An `Err` describes what the probe saw, and a timeout prints the last error.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Result<T, String>) -> T {
    let seconds = std::env::var("SYNCPROOF_TEST_TIMEOUT")
        .map_or(90, |text| text.parse().expect("SYNCPROOF_TEST_TIMEOUT is a number of seconds"));
    let started = Instant::now();
    loop {
        match probe() {
            Ok(found) => return found,
            Err(seen) if started.elapsed().as_secs() >= seconds => {
                panic!("waited {seconds}s for {what}; last saw:\n{seen}")
            }
            Err(_) => {}
        }
        // Long waits poll more slowly, to leave the CPU to the processes under test.
        std::thread::sleep((started.elapsed() / 5).clamp(Duration::from_millis(40), Duration::from_millis(400)));
    }
}
