//! Fixes for workloads. Most come from the operator's reports, and `scan` adds the user's connection flags.

use super::*;
use crate::reloader::table::rollout;
use crate::support::*;

const OLD_CONFIG: &str = "PodsRunOldConfig";
const PAUSE: &str = "syncproof.dev/pause";

fn reading_db(workload: Value) -> Value {
    workload.env_key("PASSWORD", DB, "password").opted_in()
}

fn restarted_at(id: &str) -> String {
    format!("{id}/spec/template/metadata/annotations/kubectl.kubernetes.io/restartedAt")
}

#[test]
fn each_kind_is_restarted_by_hand() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let rolling =
        [deployment("web"), stateful_set("store"), daemon_set("agent")].map(|it| ns.deploy(reading_db(it)).id());
    let canary = ns.apply(reading_db(rollout("canary"))).id();
    let nightly = ns.apply(cron_job("nightly").env_from(DB).annotation("reloader.stakater.com/auto", "true")).id();
    let _operator = ns.operator_with(&["--dry-run"]);
    rolling.iter().chain([&canary, &nightly]).for_each(|id| drop(ns.wait_baseline(id)));
    ns.set_key(DB, "password", "second");
    let terminal = Terminal::new(&ns);

    for id in &rolling {
        ns.wait_finding(id, OLD_CONFIG);
        terminal.apply_fix(id, OLD_CONFIG, "kubectl rollout restart", &[&restarted_at(id)]);
        ns.wait_rolled_out(id);
        assert!(ns.pod_env(id, "PASSWORD").iter().all(|value| value == "second"));
    }
    terminal.apply_fix(&nightly, OLD_CONFIG, "kubectl create job", &["job/nightly-"]);

    // No Rollouts controller runs in the tests, so only the patch can be checked.
    terminal
        .paste(command_in(&terminal.finding(&canary, OLD_CONFIG), "kubectl patch"), &["rollout/canary/spec/restartAt"]);
    assert!((seconds_ago(60)..=now()).contains(&ns.get(&canary).text("/spec/restartAt").to_owned()));
}

#[test]
fn a_pause_is_lifted_on_the_workload_and_then_on_its_namespace() {
    let ns = Namespace::new();
    let namespace = format!("namespace/{}", ns.name);
    ns.annotate(&namespace, PAUSE, "true");
    let operator = ns.operate(web().opted_in().annotation(PAUSE, "true"), &[]);
    ns.set_key(DB, "password", "second");
    let terminal = Terminal::new(&ns);

    for (id, place) in [(WEB, "it has"), (&namespace, "its Namespace has")] {
        ns.wait_report(WEB, "to be held", |it| {
            it.finding("RestartHeld").is_some_and(|it| it.text("/message").contains(place))
        });
        let finding = terminal.finding(WEB, "RestartHeld");
        // Freeze the operator, so that the restart that follows does not count as a change made by the command.
        operator.freeze();
        terminal.paste(command_in(&finding, "kubectl annotate"), &[&format!("{id}/metadata/annotations/{PAUSE}")]);
        operator.thaw();
    }
    ns.wait_restarted(WEB, 1);
    terminal.wait_cleared(WEB, "RestartHeld");
}

#[test]
fn a_workload_that_cannot_roll_is_switched_to_evictions() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let id = ns.apply(reading_db(stateful_set("store")).with("/spec/updateStrategy/type", "OnDelete")).id();
    let annotation = "statefulset/store/metadata/annotations/syncproof.dev/restart-strategy";
    Terminal::new(&ns).apply_fix(&id, "NotRestartable", "kubectl annotate", &[annotation]);
}

#[test]
fn an_unschedulable_surge_is_turned_off() {
    let ns = Namespace::new();
    ns.deploy(spread_deployment("web"));
    Terminal::new(&ns).apply_fix(
        WEB,
        "SurgeUnschedulable",
        "kubectl patch",
        &["deployment/web/spec/strategy/rollingUpdate/"],
    );
    assert_eq!(ns.get(WEB)["spec"]["strategy"]["rollingUpdate"], json!({"maxSurge": 0, "maxUnavailable": 1}));
}

#[test]
fn replicas_of_a_moved_tag_are_aligned() {
    let ns = Namespace::new();
    ns.deploy(deployment("web").replicas(2).image("registry.test/shop:latest"));
    ns.pull_moved_tag(WEB);
    Terminal::new(&ns).apply_fix(WEB, "ReplicaDigestsDiverge", "kubectl rollout restart", &[&restarted_at(WEB)]);
}

#[test]
fn the_unready_pod_that_blocks_a_stateful_set_is_deleted() {
    let (ns, id) = (Namespace::new(), "statefulset/store");
    let _operator = ns.operate(reading_db(stateful_set("store")), &["--evict-fallback=false", "--stuck-after=2s"]);
    let wait_for_value = |value: &str| {
        eventually(value, || if ns.pod_env(id, "PASSWORD") == [value] { Ok(()) } else { Err("another value".into()) })
    };
    ns.simulate(id, Pods::Unready);
    ns.set_key(DB, "password", "bad");
    wait_for_value("bad");
    ns.set_key(DB, "password", "good");
    let names_pod = |finding: &Value| finding.text("/fix").contains("kubectl delete");
    ns.wait_report(id, "to name the pod", |report| report.finding("RestartStuck").is_some_and(names_pod));

    let terminal = Terminal::new(&ns);
    terminal.run(command_in(&terminal.finding(id, "RestartStuck"), "kubectl delete"));
    wait_for_value("good");
}

#[test]
fn deleting_the_broken_pod_lets_a_stateful_set_roll_out() {
    let ns = Namespace::new();
    ns.simulate("", Pods::CrashLooping);
    ns.apply(stateful_set("db").image("registry.test/db:1"));
    ns.wait_for("pod/db-0", "to crash", |pod| pod.to_string().contains("CrashLoopBackOff"));
    ns.apply(stateful_set("db").image("registry.test/db:2"));
    let terminal = Terminal::new(&ns);
    let finding = eventually("the pod to be named", || {
        let scan = terminal.syncproof(&["scan", "--stuck-after=1s", "-o", "json"]).json();
        let found = scan.items("/items").iter().find_map(|report| report.finding("RolloutIncomplete"));
        found.filter(|it| it.text("/fix").contains("kubectl delete")).cloned().ok_or(format!("{scan:#}"))
    });
    terminal.paste(command_in(&finding, "kubectl delete"), &[]);
    ns.simulate("", Pods::Healthy);
    ns.wait_rolled_out("statefulset/db");
    assert_eq!(ns.get("pod/db-0").text("/spec/containers/0/image"), "registry.test/db:2");
}
