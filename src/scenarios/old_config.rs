//! `PodsRunOldConfig` on workloads that have not opted in: mounted files, and readers that disagree on a password.

use super::app_status::{SHOP, synced};
use super::support::*;

const WEB: &str = "Deployment/web";
const REDIS: &str = "Deployment/redis";

/// Writes the Secret `db`. If the writer owns a label too, its time does not prove that a value changed.
fn write(world: &mut World, value: &str, owns_label: bool) {
    let mut owned = json!({ "f:data": { "f:password": {} } });
    if owns_label {
        owned["f:metadata"] = json!({ "f:labels": { "f:chart": {} } });
    }
    world.put(managed_by(world, secret("db", &[("password", value)]), "installer", owned));
}

/// A cluster in which the Secret was written again after the pods of `workloads` started, while no operator ran.
fn rewritten(workloads: impl IntoIterator<Item = Value>, owns_label: bool) -> World {
    let mut world = World::new(&[]);
    write(&mut world, "a", owns_label);
    workloads.into_iter().for_each(|workload| world.put(workload));
    world.wait(30);
    world.operator_runs = false;
    write(&mut world, "b", owns_label);
    world.redeploy_operator(&[], 7);
    world.wait(5);
    world
}

fn reader(name: &str, image: &str) -> Value {
    deployment(name).image(image).env_key("PASSWORD", "Secret/db", "password")
}

/// The server has the old value, and the client has been restarted.
fn split(server: &str, client: &str, owns_label: bool) -> World {
    let mut world = rewritten([reader(server, &format!("{server}:7")), reader(client, "shop:1")], owns_label);
    let client = format!("Deployment/{client}");
    world.put(world.get(&client).template_annotation("restarted", "now"));
    world.wait(30);
    world
}

fn crash(world: &mut World, workload: &str) {
    let pod = world.pods(workload).remove(0).with("/status/conditions/0/status", "False");
    world.put(pod.with("/status/containerStatuses/0/restartCount", 3));
    world.wait(20);
}

#[test]
fn a_refreshed_file_is_info_unless_something_reloads_it() {
    let mounting = || deployment("web").volume("Secret/db");
    let world = rewritten([mounting()], false);
    let finding = world.finding(WEB, Code::PodsRunOldConfig);
    assert!(finding.severity == Severity::Info && finding.message.contains("may never read them again"));

    let sidecar = json!({ "name": "config-reloader", "image": "reloader:1" });
    assert_eq!(rewritten([mounting().pod_spec_item("/containers", sidecar)], false).codes(WEB), []);
}

#[test]
fn a_sub_path_file_is_a_warning_only_if_its_value_is_known_to_have_changed() {
    let mounting =
        || deployment("web").volume("Secret/db").pod_spec("/containers/0/volumeMounts/0/subPath", "password");
    assert_eq!(rewritten([mounting()], false).finding(WEB, Code::PodsRunOldConfig).severity, Severity::Warning);
    rewritten([mounting()], true).assert_silent();
}

#[test]
fn a_server_that_disagrees_with_its_client_is_as_severe_as_the_evidence() {
    let mut world = split("redis", "web", true);
    crash(&mut world, WEB);
    world.assert_silent();
    assert!(world.finding(REDIS, Code::PodsRunOldConfig).fix.starts_with("If the logs of Deployment/web say"));

    let mut world = split("redis", "web", false);
    assert_eq!(world.finding(REDIS, Code::PodsRunOldConfig).severity, Severity::Warning);
    crash(&mut world, WEB);
    let finding = world.finding(REDIS, Code::PodsRunOldConfig);
    assert!(finding.severity == Severity::Critical && finding.fix.contains("rollout restart -n ns deployment/redis"));

    let pod = world.pods(WEB).remove(0);
    world.put(pod.with("/status/containerStatuses/0/lastState/terminated/reason", "OOMKilled"));
    world.wait(20);
    assert_eq!(world.finding(REDIS, Code::PodsRunOldConfig).severity, Severity::Warning);
}

#[test]
fn argo_cds_redis_is_the_cause_of_its_comparison_errors() {
    let mut world = split("redis", "argocd-repo-server", true);
    let error = json!({ "type": "ComparisonError", "message": "failed to list refs: WRONGPASS invalid username-password pair" });
    world.put(synced(&world).merged(json!({ "status": { "sync": { "status": "Unknown" }, "conditions": [error] } })));
    world.skip(600);
    let cause = world.finding(REDIS, Code::PodsRunOldConfig);
    assert_eq!(cause.severity, Severity::Critical);
    assert!(cause.related.contains(&world.finding(SHOP, Code::RefreshOverdue).related[0]));
}

#[test]
fn a_database_and_the_readers_that_still_work_are_never_to_be_restarted() {
    for server in ["postgres", "worker"] {
        let mut world = split(server, "web", false);
        world.assert_silent();
        crash(&mut world, WEB);
        let fix = &world.finding(&format!("Deployment/{server}"), Code::PodsRunOldConfig).fix;
        assert!(fix.starts_with("Do not restart") && !fix.contains("kubectl"), "{fix}");
    }
}

#[test]
fn nothing_advises_a_restart_while_it_is_held_or_could_not_start() {
    let held = reader("web", "shop:dev").opted_in().annotation("syncproof.dev/pause", "true");
    let mut world = rewritten([held], false);
    world.wait(10);
    assert_eq!(world.codes(WEB), [Code::RestartHeld, Code::MutableImageTag]);
    assert!(!format!("{:?}{:?}", world.findings(WEB), world.snapshot().reports).contains("rollout restart"));

    let mut world = rewritten([reader("web", "shop:1").env_from("ConfigMap/absent")], false);
    world.wait(1);
    assert!(world.finding(WEB, Code::PodsRunOldConfig).fix.contains("could not start without ConfigMap/absent"));
}
