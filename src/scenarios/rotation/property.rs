//! A property test: no container with an old value is ever called current, and the operator makes the answer exact.

use proptest::prelude::*;

use super::*;
use crate::scenarios::fuzz::check;

const KEYS: [&str; 2] = ["password", "user"];
const WORKLOADS: [&str; 2] = ["Deployment/opted-in", WEB];

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Sets one of [`KEYS`] to one of three values, so that changes are often undone.
    Set(usize, u8),
    Relabel,
    Recreate,
    KillPod(usize),
    RestartContainer(usize),
    Wait(i64),
    /// The operator stops, or a new one starts.
    ToggleOperator,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (0..2usize, 0..3u8).prop_map(|(key, value)| Step::Set(key, value)),
        2 => Just(Step::Relabel),
        1 => Just(Step::Recreate),
        2 => (0..2usize).prop_map(Step::KillPod),
        2 => (0..2usize).prop_map(Step::RestartContainer),
        5 => (1..6i64).prop_map(Step::Wait),
        1 => Just(Step::ToggleOperator),
    ]
}

fn apply(world: &mut World, step: Step) {
    match step {
        Step::Set(key, value) => world.upgrade(DB, KEYS[key], &value.to_string()),
        Step::Relabel => world.relabel(DB),
        Step::Recreate => {
            let data = world.get(DB)["data"].take();
            world.delete(DB);
            world.install(object("Secret", "db").with("/data", data));
        }
        Step::KillPod(workload) => world.pods(WORKLOADS[workload]).iter().take(1).for_each(|it| world.remove_pod(it)),
        Step::RestartContainer(workload) => {
            world.pods(WORKLOADS[workload]).into_iter().take(1).for_each(|pod| world.run_pod(pod));
        }
        Step::Wait(seconds) => world.wait(seconds),
        Step::ToggleOperator if world.operator_runs => world.operator_runs = false,
        Step::ToggleOperator => world.redeploy_operator(&[], 7),
    }
}

/// For each reader, whether it is called current, and whether it really has the password.
fn answers(world: &mut World, query: Query) -> Vec<(bool, bool)> {
    let password = from_base64(world.get(DB).text("/data/password"));
    let has_it = |world: &World, pod: &str| world.get(&format!("Pod/{pod}"))["saw"][DB]["password"] == password;
    query.on(world).readers.iter().map(|it| (it.verdict.is_current(), has_it(world, &it.pod))).collect()
}

fn cluster() -> World {
    shop([web(), deployment("opted-in").opted_in().replicas(2).env_key("PASSWORD", DB, "password")])
}

#[test]
fn no_container_with_an_old_value_is_called_current() {
    check(4, prop::collection::vec(step(), 1..20), |steps| {
        let mut world = cluster();
        for step in steps {
            apply(&mut world, step);
            let query = Query { has_operator: world.operator_runs, ..query(DB) };
            assert!(!answers(&mut world, query).contains(&(true, false)), "after {step:?}");
        }
    });
}

#[test]
fn with_the_operator_the_answer_is_exact_unless_times_are_too_close() {
    let steps = step().prop_filter("the operator runs", |step| !matches!(step, Step::ToggleOperator));
    // The operator keeps only the last four values of a key.
    check(4, prop::collection::vec(steps, 1..4), |steps| {
        let mut world = cluster();
        for step in steps {
            apply(&mut world, step);
            world.wait(20);
            let answers = answers(&mut world, query(DB).with_operator());
            assert!(answers.iter().all(|(is_current, has_it)| is_current == has_it), "after {step:?}: {answers:?}");
        }
    });
}
