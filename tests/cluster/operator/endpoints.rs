//! The operator's probes, metrics and logs.

use crate::support::*;

#[test]
fn the_probes_answer() {
    let ns = Namespace::new();
    let operator = ns.operator();
    assert_eq!(["/livez", "/readyz", "/other"].map(|path| operator.http(path).0), [200, 200, 404]);
}

#[test]
fn a_condition_has_a_series_only_while_it_is_bad() {
    let ns = Namespace::new();
    let operator = ns.operate(web().annotation("syncproof.dev/restart", "report"), &[]);
    ns.wait_ready(WEB);
    operator.wait_metric("syncproof_condition", &[], None);

    ns.set_key(DB, "password", "second");
    let labels = [
        ("namespace", ns.name.as_str()),
        ("kind", "Deployment"),
        ("name", "web"),
        ("type", "PodsStale"),
        ("reason", "PodsRunOldConfig"),
        ("severity", "warning"),
    ];
    operator.wait_metric("syncproof_condition", &labels, Some(1.0));

    ns.delete(WEB);
    operator.wait_metric("syncproof_condition", &[], None);
}

#[test]
fn a_finding_that_two_reports_show_is_counted_once() {
    let ns = Namespace::new();
    let git = ns.vault_secret_from_git("token", "shop");
    ns.export_and_apply(&git.id());
    let app = ns.apply(application("shop", &ns).manages(&git)).id();
    let operator = ns.operator();
    ns.wait_finding(&app, "LastAppliedPoisoned");
    ns.barrier();

    assert_eq!(operator.metric("syncproof_condition", &[("type", "SyncBlocked")]), Some(1.0));
    assert_eq!(operator.metric("syncproof_condition", &[("type", "SyncBlocked"), ("app", "shop")]), Some(1.0));
}

#[test]
fn json_logs_are_one_object_a_line_and_a_healthy_run_has_no_warning() {
    let ns = Namespace::new();
    let mut operator = ns.operator();
    ns.barrier();
    assert_eq!(operator.terminate(), Some(0));

    for line in operator.logs().lines() {
        let entry: Value = serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
        assert_eq!(entry.text("/level").to_lowercase(), "info", "{line}");
    }
}

#[test]
fn logs_are_plain_text_by_default() {
    let ns = Namespace::new();
    let line = ns.operator_with(&["!--log-format"]).wait_log("listening");
    assert!(!line.starts_with('{') && !line.contains('\x1b'), "{line:?}");
}

#[test]
fn reconciles_are_counted_and_timed_and_the_queues_drain() {
    let ns = Namespace::new();
    let operator = ns.operate(web().opted_in(), &[]);
    assert!(operator.metric("syncproof_reconciles_total", &[("kind", "Deployment")]) >= Some(1.0));
    assert!(operator.metric("syncproof_reconcile_duration_seconds_count", &[]) >= Some(1.0));
    assert_eq!(operator.metric("syncproof_reconcile_errors_total", &[("cause", "panic")]), Some(0.0));
    for queue in ["reconcile", "reports"] {
        operator.wait_metric("syncproof_queue_depth", &[("queue", queue)], Some(0.0));
    }
}
