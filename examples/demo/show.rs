//! Narration, and commands with their real output.

use crate::support::{Namespace, Output};

pub fn heading(title: &str) {
    println!("\n{title}\n{}", "=".repeat(title.len()));
}

pub fn say(text: &str) {
    println!("\n{text}");
}

pub fn command(line: &str, output: &Output) {
    println!("\n  $ {line}");
    for line in output.stdout.lines().chain(output.stderr.lines()) {
        println!("  {line}");
    }
}

pub fn kubectl(ns: &Namespace, args: &[&str]) {
    command(&format!("kubectl {}", args.join(" ")), &ns.kubectl(args).exits(0));
}

/// A scan, which must find those faults.
pub fn findings(ns: &Namespace, codes: &[&str]) {
    let output = ns.syncproof(&["scan"]).exits(1);
    assert!(codes.iter().all(|code| output.stdout.contains(code)), "{codes:?} are not all in:\n{}", output.stdout);
    command("syncproof scan", &output);
}

pub fn syncproof(ns: &Namespace, args: &[&str], expected_status: i32) {
    command(&format!("syncproof {}", args.join(" ")), &ns.syncproof(args).exits(expected_status));
}

pub fn event(ns: &Namespace, subject: &str, reason: &str) {
    let event = ns.wait_event(subject, reason);
    println!("\n  Event {reason} on {subject}: {}", event["message"].as_str().unwrap_or_default());
}
