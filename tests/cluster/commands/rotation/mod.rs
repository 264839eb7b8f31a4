//! `syncproof rotation`. Its rules are tested in `src/scenarios/rotation`.

mod e2e;

use crate::support::*;

fn rotation(ns: &Namespace, args: &[&str]) -> Output {
    ns.syncproof(&[&["rotation"], args].concat())
}

fn states(rotation: &Value) -> Vec<String> {
    let state = |reader: &Value| format!("{} {}", reader.text("/owner/name"), reader.text("/state"));
    rotation.items("/readers").iter().map(state).collect()
}

#[test]
fn it_lists_each_reader_with_its_next_step_and_writes_nothing() {
    let ns = Namespace::new();
    ns.apply(external_secret("db"));
    ns.refresh_external("db", "first", 0);
    let reading = |workload: Value| workload.env_key("PASSWORD", DB, "password");
    ns.apply(reading(pod("bare")));
    ns.deploy(stateful_set("files").volume(DB));
    let _controller = ns.pod_set(reading(pod("kafka")), 2);
    let_timestamps_advance();
    ns.refresh_external("db", "second", 0);
    let_timestamps_advance();
    ns.deploy(reading(stateful_set("fresh")));

    let output = rotation(&ns, &["vault/vault/db"]).exits(1);
    insta::assert_snapshot!(ns.steady(&output.stdout).replace(ns.get("pod/bare").uid(), "UID"));
    assert_eq!((output.stderr, ns.writes()), (String::new(), vec![]));
}

#[test]
fn it_waits_for_a_terminating_pod_and_shows_progress() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &["--quiet-period=2s"]);
    ns.simulate(WEB, Pods::SlowToStop);
    let since = now();
    ns.set_key(DB, "password", "second");
    eventually("the old pod to terminate", || {
        let answer = rotation(&ns, &[DB, "--since", &since, "--timeout=1s"]).exits(1);
        let is_waiting = answer.stderr.contains("waiting: Deployment ") && answer.stderr.contains("is terminating");
        if is_waiting { Ok(()) } else { Err(format!("{answer:#?}")) }
    });
    ns.simulate(WEB, Pods::Healthy);
    let answer = rotation(&ns, &[DB, "--since", &since, "--timeout=80s", "-o", "json"]).exits(0).json();
    assert_eq!((states(&answer), &answer["safeToRevoke"]), (vec!["web current".into()], &json!(true)));
}

#[test]
fn straight_after_the_vaults_write_only_since_prevents_a_pass() {
    let ns = Namespace::new();
    ns.apply(azure_key_vault_secret("db", "token"));
    ns.poll_key_vault("db", "first");
    let_timestamps_advance();
    ns.deploy(deployment("web").env_from(DB));
    assert!(rotation(&ns, &["akvs/db"]).ok().contains("Without --since"));
    let answer = rotation(&ns, &["akvs/db", "--since=0s", "-o", "json"]).exits(1).json();
    assert!(answer.items("/sources").iter().all(|source| source["state"] == "old"), "{answer:#}");
}

#[test]
fn with_the_operator_it_is_exact_for_each_key_and_scan_agrees() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let_timestamps_advance();
    ns.deploy(web());
    ns.deploy(deployment("other").env_key("UNUSED", DB, "unused"));
    let _operator = ns.operator();
    let_timestamps_advance();
    ns.apply(db_secret().label("chart", "2"));
    rotation(&ns, &[DB, "--timeout=80s"]).ok();
    assert_eq!(ns.findings("PodsRunOldConfig"), [Value::Null; 0]);

    ns.apply(db_secret().key("password", "second"));
    let finding = ns.wait_finding(WEB, "PodsRunOldConfig");
    assert!(finding["severity"] == "info" && finding.text("/message").contains("/web runs old configuration"));
    rotation(&ns, &[DB, "--key=unused", "--timeout=80s"]).ok();
    assert_eq!(states(&rotation(&ns, &[DB, "-o", "json"]).exits(1).json()), ["web old", "other current"]);
    let scanned = ns.syncproof(&["scan", "-o", "json"]).json();
    assert_eq!(
        (scanned.items("/problems").len(), &scanned["problems"][0]["cause"]["findings"][0]["message"]),
        (1, &finding["message"])
    );
}

#[test]
fn what_it_may_not_list_is_never_safe() {
    let (ns, folder) = (Namespace::new(), tempfile::tempdir().unwrap());
    ns.apply(db_secret());
    let without_pods = ns.reader_of(&["secrets", "configmaps", "deployments"], folder.path());
    let output = ns.syncproof_as(&without_pods, &["rotation", DB]).exits(1);
    assert!(output.stdout.contains("Not allowed to list") && output.stdout.contains("pods"), "{output:#?}");

    let ns = Namespace::new();
    ns.apply(db_secret());
    let only_here = ns.reader_of(&["*"], folder.path());
    assert!(ns.syncproof_as(&only_here, &["rotation", DB]).ok().contains("no container reads it"));
    ns.annotate(DB, "reflector.v1.k8s.emberstack.com/reflection-allowed", "true");
    let output = ns.syncproof_as(&only_here, &["rotation", DB]).exits(1);
    assert!(output.stdout.contains("copies in other namespaces"), "{output:#?}");
}

#[test]
fn a_mistake_in_the_arguments_is_an_error_and_never_a_pass() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.apply(external_secret("db"));
    for (args, error) in [
        (&["secret/bd"][..], "Did you mean db?"),
        (&[DB, "--key=pasword"], "Did you mean password?"),
        (&["vault/vault/bd"], "no secret source"),
        (&["deployment/web"], "not a supported kind"),
        (&["es/db", "--key=password"], "--key is only for"),
        (&[DB, "--since=2999-01-01T00:00:00Z"], "in the future"),
        (&[DB, "--since=2026-01-31T09:00"], "with its zone"),
    ] {
        let output = rotation(&ns, args).exits(2);
        assert!(output.stderr.contains(error), "{args:?}: {}", output.stderr);
    }
}

#[test]
fn the_command_for_a_bare_pod_brings_it_back_even_after_kubectl_debug() {
    let (ns, folder) = (Namespace::new(), tempfile::tempdir().unwrap());
    ns.apply(db_secret());
    let old = ns.apply(pod("bare").env_key("PASSWORD", DB, "password"));
    ns.wait_for("pod/bare", "to be ready", Value::is_ready);
    ns.kubectl(&["debug", "bare", "--image", IMAGE, "--profile=general"]).ok();
    ns.set_key(DB, "password", "second");
    let answer = rotation(&ns, &[DB, "-o", "json"]).exits(1).json();
    ns.cluster.shell(next_commands(&answer).first().unwrap()).current_dir(&folder).run().ok();
    assert_ne!(ns.get("pod/bare").uid(), old.uid());
}
