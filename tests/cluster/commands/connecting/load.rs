//! A busy API server, and a slow connection to it.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::*;

/// Responds to the first `times` requests for a path that ends in `ending` with a 429 and `Retry-After: seconds`.
/// Returns the times of all requests for such a path.
fn throttle(home: &mut Home, ending: &'static str, times: usize, seconds: u64) -> Arc<Mutex<Vec<Instant>>> {
    let requested_at = Arc::new(Mutex::new(Vec::new()));
    let seen = requested_at.clone();
    home.intercept(move |request, status, body| {
        if request.target.split('?').next().unwrap().ends_with(ending) {
            let mut seen = seen.lock().unwrap();
            seen.push(Instant::now());
            if seen.len() <= times {
                return response(429, &[&format!("retry-after: {seconds}")], b"");
            }
        }
        response(status, &[], &body)
    });
    requested_at
}

#[test]
fn a_list_and_a_get_obey_retry_after() {
    for ending in ["/secrets", "/apis/spv.no/v2beta1"] {
        let mut home = Home::new();
        let requested_at = throttle(&mut home, ending, 1, 2);
        assert_connects(&mut home.scan());
        let requested_at = requested_at.lock().unwrap();
        assert!(requested_at[1] - requested_at[0] >= Duration::from_secs(2));
    }
}

#[test]
fn a_read_is_repeated_ten_times_and_not_after_a_very_long_wait() {
    for (times, seconds, code, requests) in [(10, 0, 0, 11), (99, 0, 2, 11), (99, 3600, 2, 1)] {
        let mut home = Home::new();
        let requested_at = throttle(&mut home, "/secrets", times, seconds);
        home.scan().run().exits(code);
        assert_eq!(requested_at.lock().unwrap().len(), requests);
    }
}

#[test]
fn lists_are_compressed_unless_the_kubeconfig_says_otherwise() {
    let mut home = Home::new();
    home.intercept(|request, status, body| {
        if request.header("accept-encoding") != "gzip" {
            return response(406, &[], b"");
        }
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&body).unwrap();
        response(status, &["content-encoding: gzip"], &encoder.finish().unwrap())
    });
    assert_connects(&mut home.scan());
    home.set_cluster("disable-compression", true);
    assert_one_message(home.scan().run(), &["406"]);
}

/// Truncates each response. The API server does that after a minute, however much of the response has been sent.
fn cut_off_after(home: &mut Home, bytes: usize) {
    home.intercept(move |_, status, body| response(status, &[], &body).into_iter().take(bytes).collect());
}

#[test]
fn a_page_that_is_cut_off_is_read_in_smaller_ones_and_no_object_twice() {
    let mut home = Home::new();
    let names: Vec<_> = (0..12).map(|index| format!("big-{index:02}")).collect();
    for name in &names {
        let exported = json!({"metadata": {"name": name, "resourceVersion": "1"}}).to_string();
        let object = azure_key_vault_secret(name, "token").annotation("padding", &"x".repeat(40_000));
        home.ns.apply(object.annotation(LAST_APPLIED, &exported));
    }
    cut_off_after(&mut home, 300_000);
    let listed = home.command(&["repair", "--dry-run"]).run().exits(1).stdout;
    let counts: BTreeMap<_, _> = names.iter().map(|name| (name, listed.matches(name).count())).collect();
    assert!(counts.values().all(|count| *count == 1), "{listed}");

    cut_off_after(&mut home, 30_000);
    let output = home.scan().run().exits(2);
    assert!(output.stderr.contains("too slow"), "{output:?}");
}
