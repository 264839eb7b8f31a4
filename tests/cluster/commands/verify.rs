//! Tests of `syncproof verify`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::*;

const NEW_IMAGE: &str = "registry.test/busybox:2";
const NEW_REVISION: &str = "9b1e22c04d6f8a3b5c7d9e0f1a2b3c4d5e6f7a8b";

fn stage(ns: &Namespace, workloads: &[Value]) -> Value {
    ns.apply(db_secret());
    let mut app = application("shop", ns);
    for workload in workloads.iter().map(|workload| workload.clone().tracked_by("shop", ns)) {
        app = app.manages(&if workload.text("/kind").ends_with("Job") {
            ns.apply(workload)
        } else {
            ns.deploy(workload)
        });
    }
    ns.apply(&app);
    app
}

fn verify_once(ns: &Namespace, args: &[&str]) -> Output {
    ns.syncproof(&[&["verify", "shop", "--timeout=0s"], args].concat())
}

#[track_caller]
fn assert_unproven(ns: &Namespace, args: &[&str], words: &str) {
    let result = verify_once(ns, args).exits(1).stdout;
    assert!(result.lines().any(|line| line.starts_with('✗') && line.contains(words)), "no {words:?} in:\n{result}");
}

#[track_caller]
fn assert_unchecked(ns: &Namespace, args: &[&str], code: i32, words: &str) {
    let result = verify_once(ns, args).exits(code).stdout;
    assert!(result.lines().any(|line| line.starts_with('?') && line.contains(words)), "no {words:?} in:\n{result}");
    assert!(!result.contains("is proven"), "{result}");
}

fn set_image(ns: &Namespace, id: &str) {
    ns.kubectl(&["set", "image", id, &format!("main={NEW_IMAGE}")]).ok();
}

#[test]
fn a_synced_app_with_ready_pods_passes_with_its_render_unchecked() {
    let ns = Namespace::new();
    stage(&ns, &[web().replicas(2), stateful_set("db"), daemon_set("agent"), cron_job("prune")]);
    let result = verify_once(&ns, &["--image", IMAGE, "--revision", &REVISION[..7]]).ok();
    insta::assert_snapshot!("proven", ns.steady(&result));
    assert_unchecked(&ns, &["--strict"], 1, "Pass --repo");
    assert!(verify_once(&ns, &["--strict"]).stdout.contains("waiting cannot change that"));
    assert_eq!(verify_once(&ns, &["-ojson"]).exits(0).json()["proven"], false);
    assert_unproven(&ns, &["--revision", NEW_REVISION], "is at 4f6c1d0, not at 9b1e22c");
    assert_unproven(&ns, &["--revision", &REVISION[..2]], ", not at");
    assert_unproven(&ns, &["--image", "registry.test/other:1"], "Nothing in the app uses");
    assert!(ns.writes().is_empty(), "{:?}", ns.writes());
}

#[test]
fn synced_at_a_revision_with_a_stale_render_is_unproven() {
    let ns = Namespace::new();
    let app = stage(&ns, &[web()]);
    ns.apply(app.with("/status/sync/revision", NEW_REVISION));
    assert_unchecked(&ns, &["--revision", NEW_REVISION], 1, "No full sync has deployed 9b1e22c");
    for moving in ["latest", "main"] {
        assert_unchecked(&ns, &["--image", &format!("registry.test/busybox:{moving}")], 1, "No full sync has deployed");
    }
    let expected = ["--revision", NEW_REVISION, "--image", NEW_IMAGE];
    insta::assert_snapshot!("stale_render", ns.steady(&verify_once(&ns, &expected).exits(1).stdout));

    set_image(&ns, WEB);
    ns.wait_rolled_out(WEB);
    verify_once(&ns, &expected).ok();
}

#[test]
fn a_hard_refresh_is_proof_once_argo_cd_has_completed_it() {
    const REFRESH: &str = "argocd.argoproj.io/refresh";
    let ns = Namespace::new();
    ns.apply(stage(&ns, &[web()]).with("/status/sync/revision", NEW_REVISION));
    let verify = |timeout: &str| ns.syncproof(&["verify", "shop", "--hard-refresh", timeout]);
    assert!(verify("--timeout=1s").exits(1).stderr.contains("has not refreshed"));
    ns.annotate("application/shop", REFRESH, Value::Null);

    let proven = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| verify("--timeout=2m"));
        ns.wait_for("application/shop", "to be asked", |app| app["metadata"]["annotations"][REFRESH] == "hard");
        ns.annotate("application/shop", REFRESH, Value::Null);
        waiting.join().unwrap().ok()
    });
    assert!(proven.contains("A hard refresh rendered 9b1e22c again."), "{proven}");
}

#[test]
fn a_hard_refresh_obeys_the_interlock() {
    let ns = Namespace::new();
    ns.app_with_hook_secret("shop");
    assert!(verify_once(&ns, &["--hard-refresh"]).exits(1).stderr.contains("HookSecretRecreated"));
    assert_eq!(ns.writes(), [""; 0]);
}

#[test]
fn verify_prints_what_it_waits_for_until_the_old_pods_are_gone() {
    let ns = Namespace::new();
    stage(&ns, &[web()]);
    ns.simulate(WEB, Pods::Unready);
    set_image(&ns, WEB);
    let mut command = syncproof();
    command.args(["verify", "shop", "--image", NEW_IMAGE, "--timeout=2m", "--argocd-namespaces", &ns.name]);
    command.arg("--kubeconfig").arg(ns.cluster.product_kubeconfig());
    let mut verify = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(verify.stderr.take().unwrap()).lines().map(Result::unwrap);

    assert!(notes.any(|line| line == "waiting: Deployment/web has 0 of 1 new pods ready, and 1 old pod left."));
    ns.simulate(WEB, Pods::SlowToStop);
    assert!(notes.any(|line| line == "waiting: Deployment/web has 1 old pod left."));
    ns.simulate(WEB, Pods::Healthy);
    let output = verify.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(ns.pods(WEB).len(), 1);
}

#[test]
fn a_paused_deployment_has_not_rolled_out() {
    let ns = Namespace::new();
    stage(&ns, &[web()]);
    ns.patch(WEB, json!({"spec": {"paused": true}}));
    set_image(&ns, WEB);
    ns.wait_for(WEB, "to be observed", |it| it["status"]["observedGeneration"] == it["metadata"]["generation"]);
    assert_unproven(&ns, &[], "is paused");
}

#[test]
fn an_outdated_cron_job_is_unproven_with_or_without_an_image() {
    let ns = Namespace::new();
    stage(&ns, &[web().image("registry.test/shop:2"), cron_job("prune").image("registry.test/shop:1")]);
    assert_unproven(&ns, &[], "prune uses registry.test/shop:1");
    assert_unproven(&ns, &["--image", "registry.test/shop:2"], "CronJob/prune has registry.test/shop:1");
}

#[test]
fn an_app_with_a_failed_job_is_unproven() {
    let ns = Namespace::new();
    stage(&ns, &[web(), job("migrate").with("/spec/parallelism", 0).with("/spec/activeDeadlineSeconds", 1)]);
    ns.wait_for("job/migrate", "to fail", |job| job.condition("Failed").0 == "True");
    assert_unproven(&ns, &[], "Job/migrate has failed");
    assert!(ns.syncproof(&["verify", "shop"]).exits(1).stdout.contains("waiting cannot change that"));
}

#[test]
fn stable_for_fails_if_a_container_restarts() {
    let ns = Namespace::new();
    stage(&ns, &[web()]);
    assert!(verify_once(&ns, &["--stable-for=1s"]).ok().contains("That lasted for 1s"));

    let mut command = ns.syncproof_command(&["verify", "shop", "--timeout=0s", "--stable-for=10m"]);
    let mut verify = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(verify.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(notes.any(|line| line.contains("must last for 10m")));
    let pod = ns.pods(WEB).remove(0).with("/status/containerStatuses/0/restartCount", 1);
    ns.patch(&format!("{}/status", pod.id()), json!({"status": pod["status"]}));
    let output = verify.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("has restarted a container"), "{output:?}");
}

#[test]
fn a_report_counts_only_while_an_operator_keeps_it_up_to_date() {
    for election in ["--leader-elect=true", "--leader-elect=false"] {
        let ns = Namespace::new();
        stage(&ns, &[web().opted_in()]);
        let operator = ns.operator_with(&[election]);
        ns.wait_baseline(WEB);
        let started = ns.pods(WEB)[0].text("/status/containerStatuses/0/state/running/startedAt").to_owned();
        eventually("the pod to be clearly older", || if seconds_ago(3) >= started { Ok(()) } else { Err(now()) });
        ns.patch(DB, json!({"metadata": {"labels": {"team": "shop"}}}));
        assert!(ns.syncproof(&["verify", "shop", "--timeout=90s"]).ok().contains("✓ No pod runs old configuration"));

        drop(operator);
        ns.set_key(DB, "password", "second");
        assert_unproven(&ns, &[], "probably runs old configuration");
    }
}

#[test]
fn a_pod_that_is_older_than_its_secret_is_unproven() {
    let ns = Namespace::new();
    stage(&ns, &[web()]);
    let started = ns.pods(WEB)[0].text("/status/containerStatuses/0/state/running/startedAt").to_owned();
    eventually("the pod to be clearly older", || if seconds_ago(3) >= started { Ok(()) } else { Err(now()) });
    ns.set_key(DB, "password", "second");
    assert_unproven(&ns, &[], "probably runs old configuration");
    verify_once(&ns, &["--ignore-config"]).ok();
}

#[test]
fn a_workload_with_a_held_restart_is_unproven() {
    let ns = Namespace::new();
    stage(&ns, &[web().opted_in().annotation("syncproof.dev/pause", "true")]);
    let _operator = ns.operator();
    ns.wait_baseline(WEB);
    verify_once(&ns, &[]).ok();
    ns.set_key(DB, "password", "second");
    ns.wait_finding(WEB, "RestartHeld");
    assert_unproven(&ns, &[], "web");
    ns.annotate(WEB, "syncproof.dev/pause", Value::Null);
    ns.syncproof(&["verify", "shop", "--timeout=90s"]).ok();
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["second"]);
}

#[test]
fn an_app_that_has_not_settled_or_is_degraded_is_unproven() {
    let ns = Namespace::new();
    let app = stage(&ns, &[web()]);
    for (unsettled, words) in [
        (app.clone().with("/status/operationState/phase", "Running"), "A sync is under way"),
        (app.clone().with("/status/operationState/phase", "Failed"), "The sync of 4f6c1d0 failed"),
        (app.clone().with("/status/sync/status", "OutOfSync"), "The app is OutOfSync"),
        (app.clone().with("/spec/source/targetRevision", "next"), "has not compared"),
        (app.manages(&deployment("absent")), "does not exist"),
        (application("shop", &ns).with("/status/health/status", "Degraded"), "Degraded"),
    ] {
        ns.apply(unsettled);
        assert_unproven(&ns, &[], words);
    }
}

#[test]
fn verify_cannot_run_without_the_app_or_permission_to_list_pods() {
    let ns = Namespace::new();
    stage(&ns, &[web()]);
    assert!(ns.syncproof(&["verify", "shopp"]).exits(2).stderr.contains("Did you mean"));
    let folder = ns.cluster.scratch();
    let reader = ns.reader_of(&["applications", "deployments", "replicasets"], folder.path());
    let output = ns.syncproof_as(&reader, &["verify", "shop", "--argocd-namespaces", &ns.name]).exits(2);
    assert!(output.stderr.contains("permission to list pods"), "{output:?}");
}

#[test]
fn a_hub_is_proven_by_the_pods_of_its_spoke() {
    let hub = Namespace::new();
    let spoke = Namespace::named(&Cluster::bare(), &hub.name);
    // The hub has a workload of the same name that would pass.
    hub.deploy(deployment("web").image(NEW_IMAGE));
    let workload =
        spoke.deploy(deployment("web").tracked_by("shop", &spoke).annotation("syncproof.dev/restart", "yes"));
    let app = application("shop", &hub).manages(&workload);
    hub.apply(app.with("/spec/destination", json!({"name": "spoke", "namespace": spoke.name})));
    let folder = hub.cluster.scratch();
    let contexts =
        kubeconfig_of(&[("hub", &hub.cluster), ("spoke", &spoke.cluster), ("unused", &spoke.cluster)], folder.path());
    let run = |args: &[&str]| hub.syncproof_as(&contexts, &[args, &["--argocd-namespaces", &hub.name]].concat());

    assert!(run(&["verify", "shop", "--image", NEW_IMAGE]).exits(2).stderr.contains("--destination-context"));
    let verify = ["verify", "shop", "--image", NEW_IMAGE, "--destination-context=spoke", "--timeout=0s"];
    assert!(run(&verify).exits(1).stdout.contains("Deployment/web has registry.test/busybox:1"));
    set_image(&spoke, WEB);
    spoke.wait_rolled_out(WEB);
    run(&verify).ok();
    let elsewhere = run(&["verify", "shop", "--image", NEW_IMAGE, "--destination-context=hub"]).exits(2).stderr;
    assert!(elsewhere.contains("deploys to spoke, and not to hub"), "{elsewhere}");

    assert!(run(&["scan"]).ok().contains("name it with --destination-context"));
    assert!(run(&["scan", "--destination-context=spoke"]).exits(1).stdout.contains("/web in app shop"));
    assert!(
        run(&["scan", "--destination-context=unused"])
            .exits(2)
            .stderr
            .contains("no readable Application deploys to unused")
    );
    for target in ["app/shop", "deploy/web"] {
        let tree = run(&["explain", target, "--destination-context=spoke"]).exits(1).stdout;
        assert!(tree.starts_with("Application") && tree.contains(spoke.pods(WEB)[0].name()), "{tree}");
    }
}
