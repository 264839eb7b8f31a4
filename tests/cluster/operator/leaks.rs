//! No Secret value appears in a log, report, Event, metric or command output.

use md5::Md5;
use sha2::{Digest, Sha256, Sha512};

use crate::support::*;

const IN_DATA: &str = "marker-in-data-5c1e9a";
const IN_STRING_DATA: &str = "marker-in-string-data-07b4";
const IN_LAST_APPLIED: &str = "marker-in-last-applied-e2d8";
const ROTATED: &str = "marker-after-rotation-91f3";
const IN_VAULT: &str = "marker-in-vault-6a70";
const KEY: &str = "password";

/// The forms in which a value could leak: plain, encoded, or as a prefix of an unkeyed hash, which allows guessing it.
fn traces(value: &str) -> Vec<String> {
    let mut traces = vec![value.to_owned(), hex(value.as_bytes())];
    traces.push(format!("{:?}", value.as_bytes()).trim_matches(['[', ']']).to_owned());
    // Inside a longer base64 text the value can start at any of three offsets.
    traces.extend((0..3).map(|offset| base64(&value[offset..offset + 15])));
    for input in [value.to_owned(), base64(value), format!("{KEY}{value}"), format!("{KEY}={value}")] {
        for hash in [Md5::digest(&input).to_vec(), Sha256::digest(&input).to_vec(), Sha512::digest(&input).to_vec()] {
            traces.extend([hex(&hash[..6]), base64(&hash[..9])]);
        }
    }
    traces
}

fn find_trace(text: &str) -> Option<String> {
    let markers = [IN_DATA, IN_STRING_DATA, IN_LAST_APPLIED, ROTATED, IN_VAULT];
    markers.into_iter().flat_map(traces).find(|trace| text.contains(trace))
}

#[test]
fn no_value_reaches_a_log_report_event_metric_or_output() {
    let ns = Namespace::new();
    ns.apply(secret("data", &[(KEY, IN_DATA)]).helm_hook().tracked_by("shop", &ns));
    ns.kubectl_apply(object("Secret", "string-data").with("/stringData", json!({KEY: IN_STRING_DATA}))).ok();
    ns.kubectl_apply(secret("applied", &[(KEY, IN_LAST_APPLIED)])).ok();
    ns.export_and_apply("secret/applied");
    let vault = ns.apply(azure_key_vault_secret("vault", KEY).with("/status", polled_status("vault", KEY, IN_VAULT)));
    ns.apply(secret("vault", &[(KEY, IN_VAULT)]).owned_by(&vault));
    ns.export_and_apply(&vault.id());

    let secrets = ["secret/data", "secret/string-data", "secret/applied", "secret/vault"];
    let reader = |name| secrets.iter().fold(deployment(name), |workload, id| workload.env_from(id));
    let workload = ns.deploy(reader("web").opted_in().tracked_by("shop", &ns));
    ns.deploy(reader("watcher").annotation("syncproof.dev/restart", "report"));
    ns.deploy(reader("not-opted-in"));
    // A failed apply quotes its patch, values included, and Argo CD keeps that message.
    let quoted = format!("error when patching {{\"stringData\":{{\"{KEY}\":\"{IN_STRING_DATA}\"}}}}: {POISONED_SYNC}");
    let app = application("shop", &ns).runs_hook(&ns.get("secret/data")).manages(&workload).failed_on(&vault, &quoted);
    ns.apply(app);
    for object in secrets.into_iter().chain([vault.id().as_str(), "application/shop"]) {
        assert!(find_trace(&ns.get(object).to_string()).is_some(), "the search overlooks the marker in {object}");
    }

    let mut command = ns.operator_command(&["--log-level=trace"]);
    let operator = Operator::spawn(&ns.cluster, command.env("RUST_LOG", "trace")).ready();
    ns.wait_finding("application/shop", "HookSecretRecreated");
    ns.wait_finding("application/shop", "LastAppliedPoisoned");
    ns.wait_baseline(WEB);
    ns.wait_baseline("deployment/watcher");
    ns.set_key("secret/applied", KEY, ROTATED);
    ns.wait_restarts(WEB, 1);
    ns.wait_finding("deployment/watcher", "PodsRunOldConfig");
    ns.barrier();

    let mut outputs = vec![("the log", operator.logs()), ("the metrics", operator.metrics())];
    outputs.extend(["driftreport", "event", "deployment"].map(|kind| (kind, ns.get(kind).to_string())));
    for format in ["table", "json"] {
        let output = ns.syncproof(&["scan", "-o", format]).exits(1);
        outputs.push((format, output.stdout + &output.stderr));
    }
    for (target, format) in secrets.iter().flat_map(|id| [(id, "text"), (id, "json")]) {
        let output = ns.syncproof(&["rotation", target, "-o", format]);
        assert!(output.stdout.contains("watcher"), "{output:#?}");
        outputs.push(("rotation", output.stdout + &output.stderr));
    }
    for (place, text) in outputs {
        assert_eq!(find_trace(&text), None, "in {place}");
    }
}
