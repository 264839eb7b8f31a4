//! Restarts of Argo Rollouts.

use super::*;

const ROLLOUT: &str = "Rollout/web";

fn web_rollout() -> Value {
    web().merged(json!({ "apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout" }))
}

#[test]
fn both_strategies_replace_the_pods_once() {
    for (strategy, write) in [("rollout", "mark"), ("restart", "restart-at")] {
        let mut world = shop(&[], web_rollout().annotation("reloader.stakater.com/rollout-strategy", strategy));
        world.set(DB, "password", "b");
        world.wait(5);
        // Simulate a crash after the write, but before the report recorded it.
        world
            .reports
            .get_mut(&id(ROLLOUT))
            .unwrap()
            .internal
            .workload
            .as_mut()
            .unwrap()
            .active
            .as_mut()
            .unwrap()
            .generation = None;
        world.restart_operator();
        world.wait(30);
        assert_eq!(
            (world.writes(ROLLOUT), passwords(&world, ROLLOUT), world.ready(ROLLOUT).1),
            (vec![write], vec!["b".to_owned(); 2], "NoDrift")
        );
    }
}

#[test]
fn a_workload_ref_is_followed_to_its_deployment() {
    let with_workload_ref = web_rollout()
        .merged(json!({ "spec": { "template": null, "workloadRef": { "kind": "Deployment", "name": "web" } } }));
    let mut world = shop(&[], web().replicas(0));
    world.put(with_workload_ref);
    world.wait(30);
    world.set(DB, "password", "b");
    world.wait(30);
    assert_eq!(
        world.actions.iter().map(|(subject, action)| (subject, &action.target.id)).collect::<Vec<_>>(),
        [(&id(ROLLOUT), &id(WEB))]
    );
    assert_eq!(
        (passwords(&world, ROLLOUT), world.ready(ROLLOUT).1, world.ready(WEB).1),
        (vec!["b".to_owned(); 2], "NoDrift", "NoDrift")
    );
}

#[test]
fn stable_pods_behind_a_waiting_canary_are_reported_as_stale_and_not_as_stuck() {
    let mut world = shop(&[], web_rollout());
    world.set(DB, "password", "b");
    world.wait(6);
    world.controllers_run = false;
    world.patch(ROLLOUT, json!({ "status": { "pauseConditions": [{ "reason": "CanaryPauseStep" }] } }));
    assert_eq!(world.finding(ROLLOUT, Code::PodsRunOldConfig).severity, Severity::Info);
    world.skip(3600);
    assert_eq!(
        (world.codes(ROLLOUT), world.findings(ROLLOUT)[0].severity),
        (vec![Code::PodsRunOldConfig], Severity::Warning)
    );
}

#[test]
fn reloaders_annotation_restarts_a_rollout_only_with_the_argo_rollouts_flag() {
    for (flags, restarts) in [(&[][..], 0), (&["--is-Argo-Rollouts=true"], 1)] {
        let mut world = shop(
            flags,
            web_rollout().merged(json!({ "metadata": { "annotations": { RESTART: null, AUTO: "true" } } })),
        );
        world.set(DB, "password", "b");
        world.wait(30);
        assert_eq!(
            (world.restarts(ROLLOUT), world.codes(ROLLOUT).contains(&Code::AnnotationInvalid)),
            (restarts, restarts == 0)
        );
    }
}

/// A Rollout whose restart has brought up two new pods beside the two old ones.
fn with_both_versions() -> World {
    let mut world = shop(&[], web_rollout());
    let (old, revision) = (world.pods(ROLLOUT), world.get(ROLLOUT)["status"]["currentPodHash"].clone());
    world.patch(ROLLOUT, json!({ "status": { "stableRS": revision } }));
    world.set(DB, "password", "b");
    world.wait(8);
    world.controllers_run = false;
    old.into_iter().for_each(|pod| world.put(pod));
    world
}

#[test]
fn the_old_pods_that_a_promoted_rollout_keeps_do_not_make_it_stuck() {
    let mut world = with_both_versions();
    world.patch(ROLLOUT, json!({ "status": { "stableRS": world.get(ROLLOUT)["status"]["currentPodHash"] } }));
    world.skip(3600);
    assert_eq!((world.phase(ROLLOUT), world.codes(ROLLOUT)), ("Rolling/Template".into(), vec![]));
    let kept = world.pods(ROLLOUT).into_iter().filter(|pod| pod["saw"][DB]["password"] == "a");
    kept.for_each(|pod| world.remove_pod(&pod));
    world.wait(1);
    assert_eq!(world.phase(ROLLOUT), "InSync");
}

#[test]
fn a_rollout_that_follows_its_steps_is_stuck_only_once_it_is_aborted() {
    let mut world = with_both_versions();
    world.skip(3600);
    assert_eq!((world.phase(ROLLOUT), world.codes(ROLLOUT)), ("Rolling/Template".into(), vec![]));

    world.patch(
        ROLLOUT,
        json!({
            "spec": { "strategy": { "canary": { "steps": [{ "pause": { "duration": "2h" } }] } } },
            "status": { "currentStepIndex": 0, "pauseConditions": [{ "reason": "CanaryPauseStep" }] },
        }),
    );
    assert_eq!(world.finding(ROLLOUT, Code::PodsRunOldConfig).severity, Severity::Info);

    let generation = world.get(ROLLOUT)["metadata"]["generation"].clone();
    world.patch(
        ROLLOUT,
        json!({ "status": { "pauseConditions": null, "abort": true, "observedGeneration": generation } }),
    );
    world.finding(ROLLOUT, Code::RestartStuck);
}

#[test]
fn a_workload_ref_to_another_kind_is_not_called_healthy() {
    let reference = json!({ "spec": { "template": null, "workloadRef": { "kind": "PodTemplate", "name": "web" } } });
    assert_eq!(shop(&[], web_rollout().merged(reference)).ready(ROLLOUT).1, "TemplateAbsent");
}
