//! The limits on restarts: flapping, concurrency, pauses, dry runs, reverted markers and `OnDelete`.

use crate::support::*;

#[test]
fn a_flapping_secret_is_named_with_its_writers_and_its_last_value_arrives() {
    let ns = Namespace::new();
    ns.apply(secret("unused", &[("k", "0")]));
    let _operator = ns.operate(web().opted_in(), &["--quiet-period=2s"]);
    for turn in 1..=30 {
        let manager = if turn % 2 == 0 { "issuer-a" } else { "issuer-b" };
        ns.patch_as(manager, DB, json!({"data": {"password": base64(turn.to_string())}}));
        ns.set_key("secret/unused", "k", &turn.to_string());
    }
    assert!(ns.wait_finding(DB, "SecretFlapping").text("/message").contains("issuer-a and issuer-b"));
    eventually("the last value", || {
        if ns.pod_env(WEB, "PASSWORD") == ["30"] { Ok(()) } else { Err("an older value".into()) }
    });
    assert!(ns.restarts(WEB) <= 4 && ns.report("secret/unused").is_none());
}

#[test]
fn the_cap_on_rollouts_holds_across_a_restart_of_the_operator() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let ids = ["a", "b", "c", "d"].map(|name| ns.deploy(deployment(name).opted_in().env_from(DB)).id());
    let begun = || ids.iter().map(|id| ns.restarts(id)).sum::<i64>();
    let wait_for_two_held = || {
        eventually("two held restarts", || match (ns.findings("RestartHeld").len(), begun()) {
            (2, 2) => Ok(()),
            other => Err(format!("held and begun: {other:?}")),
        })
    };
    let mut operator = ns.operator_with(&["--max-concurrent-rollouts=2"]);
    ids.iter().for_each(|id| drop(ns.wait_baseline(id)));
    ns.simulate("", Pods::Unready);
    ns.set_key(DB, "password", "second");
    wait_for_two_held();

    operator.terminate();
    let _operator = ns.operator_with(&["--max-concurrent-rollouts=2"]);
    ns.apply(deployment("late").annotation("syncproof.dev/restart", "report"));
    ns.wait_baseline("deployment/late");
    assert_eq!(begun(), 2);

    ns.simulate("", Pods::Healthy);
    ids.iter().for_each(|id| ns.wait_restarted(id, 1));
}

#[test]
fn a_stuck_rollout_gives_up_its_slot() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let ids = ["a", "b"].map(|name| ns.deploy(deployment(name).opted_in().env_from(DB)).id());
    let _operator = ns.operator_with(&["--max-concurrent-rollouts=1", "--rollout-slot-timeout=2s"]);
    ids.iter().for_each(|id| drop(ns.wait_baseline(id)));
    ns.simulate("", Pods::Unready);
    ns.set_key(DB, "password", "second");
    ids.iter().for_each(|id| ns.wait_restarts(id, 1));
}

#[test]
fn a_pause_on_the_namespace_holds_until_it_is_removed() {
    let ns = Namespace::new();
    let namespace = format!("namespace/{}", ns.name);
    ns.annotate(&namespace, "syncproof.dev/pause", "true");
    let _operator = ns.operate(web().opted_in(), &[]);
    ns.set_key(DB, "password", "second");
    assert!(ns.wait_finding(WEB, "RestartHeld").text("/message").contains("its Namespace"));
    ns.annotate(&namespace, "syncproof.dev/pause", Value::Null);
    ns.wait_restarted(WEB, 1);
}

#[test]
fn a_dry_run_writes_only_reports_and_a_normal_run_then_makes_its_pending_restart() {
    let ns = Namespace::new();
    let mut operator = ns.operate(web().opted_in(), &["--dry-run"]);
    ns.set_key(DB, "password", "second");
    assert!(ns.wait_finding(WEB, "PodsRunOldConfig").text("/message").contains("--dry-run"));
    operator.terminate();
    assert!(!ns.writes().iter().any(|write| write.contains("deployments/")));

    let _operator = ns.operator();
    ns.wait_restarted(WEB, 1);
}

#[test]
fn a_writer_that_enforces_the_template_is_named_after_two_retries() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    let marker = "/spec/template/metadata/annotations/syncproof.dev~1inputs";
    ns.simulate(WEB, Pods::Unready);
    ns.set_key(DB, "password", "second");
    for _ in 0..3 {
        ns.wait_for(WEB, "to be marked", |web| !web.text(marker).is_empty());
        ns.patch_as("acme-operator", WEB, json!({"metadata": {"annotations": {"enforced": now()}}, "spec": {"template": {"metadata": {"annotations": null}}}}));
    }
    assert!(ns.wait_finding(WEB, "RestartReverted").text("/message").contains("acme-operator"));
    assert_eq!(ns.get(WEB).text(marker), "");
}

#[test]
fn an_on_delete_stateful_set_is_reported_and_then_evicted_on_request() {
    let ns = Namespace::new();
    let set = stateful_set("web")
        .opted_in()
        .replicas(2)
        .env_key("PASSWORD", DB, "password")
        .with("/spec/updateStrategy/type", "OnDelete");
    let _operator = ns.operate(set, &[]);
    let id = "statefulset/web";
    ns.set_key(DB, "password", "second");
    ns.wait_finding(id, "PodsRunOldConfig");

    let finding = ns.wait_finding(id, "NotRestartable");
    let command: Vec<&str> = finding.text("/fix").split('`').nth(1).unwrap().split(' ').skip(1).collect();
    ns.kubectl(&command).ok();
    ns.wait_ready(id);
    assert_eq!((ns.pod_env(id, "PASSWORD"), ns.restarts(id)), (vec!["second".to_owned(); 2], 0));
}
