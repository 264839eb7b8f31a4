//! How `scan` groups findings.

use super::*;
use crate::analysis::causes::{Group, group};

/// The title of each problem, followed by the codes of its effects.
fn problems(world: &World) -> Vec<String> {
    let snapshot = world.snapshot();
    let problems = group(snapshot.reports.values());
    let effects = |groups: &[Group]| -> String { groups.iter().map(|effect| format!(" > {}", effect.code)).collect() };
    problems.iter().map(|problem| problem.cause.title.clone() + &effects(&problem.effects)).collect()
}

#[test]
fn a_healthy_app_has_no_problem() {
    assert_eq!(problems(&shop(web())), [""; 0]);
}

#[test]
fn a_rollout_that_waits_for_a_missing_secret_is_listed_under_that_cause() {
    let mut world = shop(web());
    world.pods_start = false;
    world.put(world.get(WEB).env_from("Secret/absent"));
    world.wait(5);
    world.skip(700);
    assert_eq!(problems(&world), ["SourceMissing: Deployment ns/web in app shop > RolloutIncomplete"]);
}

#[test]
fn one_code_on_several_objects_is_one_problem_and_its_copy_in_the_app_report_is_not_counted() {
    let mut world = shop(web().annotation(RESTART, "report"));
    world.put(deployment("api").annotation(RESTART, "report").env_from(DB));
    world.wait(30);
    world.set(DB, "password", "b");
    world.wait(30);
    assert_eq!(problems(&world), ["PodsRunOldConfig: 2 objects, some in 1 app"]);
}

#[test]
fn a_muted_finding_from_the_operators_report_stays_muted_whatever_its_severity_flag() {
    let muted = web().annotation(RESTART, "report").annotation("syncproof.dev/mute", "PodsRunOldConfig");
    let mut world =
        World::settled(&["--severity=PodsRunOldConfig=critical"], [secret("db", &[("password", "a")]), muted]);
    world.set(DB, "password", "b");
    world.wait(30);
    assert_eq!(world.snapshot().reports[&id(WEB)].severity, Some(Severity::Info));
}
