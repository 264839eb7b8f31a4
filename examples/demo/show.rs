//! Prints the demo's text, and runs commands and prints their output.

use crate::support::{Namespace, Output, Run};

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

/// Runs a scan, and checks that it reports all `codes`.
pub fn findings(ns: &Namespace, codes: &[&str]) {
    let output = syncproof(ns, &["scan"], 1);
    assert!(codes.iter().all(|code| output.stdout.contains(code)), "{codes:?} are not all in:\n{}", output.stdout);
}

pub fn syncproof(ns: &Namespace, args: &[&str], expected_status: i32) -> Output {
    let output = ns.syncproof_command(args).env("COLUMNS", "110").run().exits(expected_status);
    command(&format!("syncproof {}", args.join(" ")), &output);
    output
}

pub fn event(ns: &Namespace, subject: &str, reason: &str) {
    let event = ns.wait_event(subject, reason);
    println!("\n  Event {reason} on {subject}: {}", event["message"].as_str().unwrap_or_default());
}
