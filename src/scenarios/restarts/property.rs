//! A property test: after any sequence of steps, no pod ends up stale, and no restart was made without a change.
//!
//! One sequence is left out because the operator cannot detect it: a value changes, a container starts and the value
//! is reverted, all while the operator is down. `SYNCPROOF_PROPERTY_CASES` sets the number of cases, and
//! `SYNCPROOF_PROPERTY_SEED` the seed.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::api::{ConditionStatus, Status};
use crate::decide::action::EventKind;
use crate::model::Id;

#[derive(Clone, Copy, Debug)]
enum Step {
    Change,
    /// Sets the password back to one of its earlier values.
    Revert(usize),
    ChangeUnusedKey,
    RecreateSecret,
    Wait(i64),
    KillPod(usize),
    RestartContainer(usize),
    Scale(u32),
    Release,
    TogglePause,
    /// The operator crashes and loses the state that it has not stored, which is up to a second's work.
    Crash {
        stays_down: bool,
    },
    SetClock(i64),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => Just(Step::Change),
        2 => (0..8usize).prop_map(Step::Revert),
        1 => Just(Step::ChangeUnusedKey),
        1 => Just(Step::RecreateSecret),
        6 => (1..9i64).prop_map(Step::Wait),
        2 => (0..4usize).prop_map(Step::KillPod),
        1 => (0..4usize).prop_map(Step::RestartContainer),
        1 => (0..4u32).prop_map(Step::Scale),
        1 => Just(Step::Release),
        1 => Just(Step::TogglePause),
        3 => any::<bool>().prop_map(|stays_down| Step::Crash { stays_down }),
        1 => (-900..900i64).prop_map(Step::SetClock),
    ]
}

struct Run {
    world: World,
    stored: BTreeMap<Id, Status>,
    values: Vec<String>,
    changes: usize,
    with_managed_fields: bool,
    /// Whether the password has changed since the operator last ran.
    has_unseen_change: bool,
    /// Whether `managedFields` lacks the time of the first change made while the operator was down, because it has no
    /// times or a second change overwrote it. The operator cannot handle a revert of such a change: see the known gap
    /// in docs/restarts.md.
    has_undated_change: bool,
}

impl Run {
    fn write(&mut self, value: String) {
        self.changes += usize::from(self.world.get(DB)["data"]["password"] != base64(&value));
        let fields =
            json!([{ "manager": "vault", "time": self.world.time(0), "fieldsV1": { "f:data": { "f:password": {} } } }]);
        let fields = if self.with_managed_fields { fields } else { Value::Null };
        self.world
            .patch(DB, json!({ "metadata": { "managedFields": fields }, "data": { "password": base64(&value) } }));
        self.values.push(value);
        if !self.world.operator_runs {
            self.has_undated_change |= self.has_unseen_change || !self.with_managed_fields;
            self.has_unseen_change = true;
        }
    }

    fn wait(&mut self, seconds: i64) {
        for _ in 0..seconds {
            self.stored = self.world.reports.clone();
            let before = self.world.actions.len();
            self.world.wait(1);
            self.persist_if_required(before);
        }
    }

    /// Stores the reports if a new action has `persist_before_write`, as the operator does before such a write.
    fn persist_if_required(&mut self, earlier_actions: usize) {
        if self.world.actions[earlier_actions..].iter().any(|(_, action)| action.persist_before_write) {
            self.stored = self.world.reports.clone();
        }
    }

    fn apply(&mut self, step: Step) {
        let (pods, before) = (self.world.pods(WEB), self.world.actions.len());
        let pod = |index: usize| pods.get(index % pods.len().max(1)).cloned();
        match step {
            Step::Revert(index) if self.world.operator_runs && !self.has_undated_change => {
                self.wait(1);
                self.write(self.values[index % self.values.len()].clone());
            }
            Step::Change | Step::Revert(_) => self.write(format!("value-{}", self.values.len())),
            Step::ChangeUnusedKey => self.world.set(DB, "unused", &self.world.time(0)),
            Step::RecreateSecret => {
                let recreated =
                    self.world.get(DB).merged(json!({ "metadata": { "uid": null, "creationTimestamp": null } }));
                self.world.delete(DB);
                self.world.put(recreated);
            }
            Step::Wait(seconds) => self.wait(seconds),
            Step::KillPod(index) => {
                if let Some(pod) = pod(index) {
                    self.world.remove_pod(&pod);
                }
            }
            Step::RestartContainer(index) => {
                if let Some(pod) = pod(index) {
                    self.world.start_containers(pod, true);
                }
            }
            Step::Scale(replicas) => self.world.put(self.world.get(WEB).replicas(replicas.into())),
            Step::Release => roll_out_manually(&mut self.world, WEB),
            Step::TogglePause => {
                let paused = self.world.get(WEB)["metadata"]["annotations"]["syncproof.dev/pause"] == "true";
                self.world.put(self.world.get(WEB).annotation("syncproof.dev/pause", &(!paused).to_string()));
            }
            Step::Crash { stays_down } => {
                self.world.reports = self.stored.clone();
                self.world.operator_runs = false;
                if !stays_down {
                    self.world.restart_operator();
                    self.has_unseen_change = false;
                }
            }
            Step::SetClock(seconds) => self.world.skew = SignedDuration::from_secs(seconds),
        }
        self.world.reconcile_due();
        self.persist_if_required(before);
    }

    fn restarts(&self) -> usize {
        let events = self.world.actions.iter().filter_map(|(_, action)| action.event.as_ref());
        events.filter(|event| matches!(event.kind, EventKind::Restart { .. })).count()
    }
}

fn config() -> Config {
    let cases = std::env::var("SYNCPROOF_PROPERTY_CASES").map_or(48, |cases| cases.parse().unwrap());
    let seed = std::env::var("SYNCPROOF_PROPERTY_SEED").map_or(3, |seed| seed.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn in_the_end_no_pod_is_stale_and_every_restart_had_a_change(
        steps in prop::collection::vec(step(), 1..40),
        quiet in prop::sample::select(&["--quiet-period=0s", "--quiet-period=5s"][..]),
        strategy in prop::sample::select(&["template", "evict"][..]),
        with_managed_fields: bool,
    ) {
        let mut world = World::new(&[quiet]);
        world.put(secret("db", &[("password", "a")]));
        world.put(deployment("web").opted_in().replicas(2).env_key("password", "Secret/db", "password").annotation("syncproof.dev/restart-strategy", strategy));
        world.wait(3);
        let mut run = Run { stored: world.reports.clone(), world, values: vec!["a".into()], changes: 0, with_managed_fields, has_unseen_change: false, has_undated_change: false };
        for step in steps {
            run.apply(step);
            prop_assert!(run.restarts() <= run.changes, "{} restarts for {} changes", run.restarts(), run.changes);
        }

        run.world.put(run.world.get(WEB).annotation("syncproof.dev/pause", "false"));
        run.world.restart_operator();
        for _ in 0..2 {
            run.world.skip(3600);
            run.world.wait(16);
        }
        let latest = run.values.last().unwrap();
        prop_assert!(passwords(&run.world, WEB).iter().all(|password| password == latest), "{:?}", passwords(&run.world, WEB));
        prop_assert!(run.restarts() <= run.changes, "{} restarts for {} changes", run.restarts(), run.changes);
        prop_assert_eq!(run.world.ready(WEB).0, ConditionStatus::True);
    }
}
