//! What `rotation` says to do about an old reader.

use super::*;

#[test]
fn for_an_opted_in_workload_it_says_what_the_operator_is_doing() {
    let operator = query(DB).with_operator();
    let mut world = rotated([web().opted_in().replicas(3)]);
    assert_eq!(operator.next(&mut world), "Wait: its restart is about to start.");
    world.wait(4);
    assert_eq!(operator.next(&mut world), "Wait: a restart is under way.");
    world.wait(20);
    assert!(operator.on(&mut world).safe_to_revoke);

    let mut world = rotated([web().opted_in().annotation("syncproof.dev/pause", "true")]);
    world.wait(10);
    let next = operator.next(&mut world);
    assert!(next.contains("is held") && next.contains("syncproof.dev/pause") && !next.contains("rollout"), "{next}");
}

#[test]
fn where_no_operator_restarts_it_the_command_is_given() {
    const COMMAND: &str = "`kubectl rollout restart -n ns deployment/web --context spoke`";
    assert_contains(query(DB).next(&mut rotated([web().opted_in()])), COMMAND);
    for workload in [web(), web().annotation(RESTART, "report")] {
        assert_contains(query(DB).with_operator().next(&mut rotated([workload])), COMMAND);
    }
    let mut world = shop([web().opted_in()]);
    world.redeploy_operator(&["--dry-run"], 7);
    world.upgrade(DB, "password", "b");
    world.wait(2);
    assert_contains(query(DB).with_operator().next(&mut world), COMMAND);
}

#[test]
fn a_rollout_that_is_under_way_is_not_started_again() {
    let mut world = rotated([web().replicas(3)]);
    world.put(world.get(WEB).template_annotation("restarted", "now"));
    world.wait(1);
    assert_eq!(query(DB).next(&mut world), "Wait: a rollout is replacing its pods.");
}

#[test]
fn no_restart_is_advised_if_the_new_pods_could_not_start() {
    let next = query(DB).next(&mut rotated([web().env_from("ConfigMap/absent")]));
    assert!(next.contains("could not start without ConfigMap/absent") && !next.contains("kubectl"), "{next}");
}

#[test]
fn the_pods_of_another_operator_are_deleted_one_at_a_time() {
    let owner = object("StrimziPodSet", "kafka").with("/metadata/uid", "kafka");
    let member = |name| pod(name).env_from(DB).controlled_by(&owner);
    let mut world = rotated([member("kafka-0"), member("kafka-1")]);
    assert_contains(query(DB).next(&mut world), "delete -n ns pod/kafka-1 --wait=false");
    world.delete("Pod/kafka-1");
    world.pods_start = false;
    world.run_pod(member("kafka-1"));
    assert_contains(query(DB).next(&mut world), "Wait until all its pods are ready");
}

#[test]
fn a_job_is_left_to_finish_and_a_bare_pod_is_saved_before_it_is_replaced() {
    let job = object("Job", "import").with("/metadata/uid", "import");
    let of_job = pod("import-x").env_from(DB).controlled_by(&job).with("/spec/restartPolicy", "Never");
    assert_eq!(query(DB).next(&mut rotated([of_job])), "Wait for the pod to finish.");
    let next = query(DB).next(&mut rotated([pod("bare").env_from(DB)]));
    assert!(next.contains(" --context spoke > pod-") && next.contains("&& kubectl replace --force"), "{next}");
}
