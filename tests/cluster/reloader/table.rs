//! A table of test cases that share one operator. Each case has a workload, a Secret, a ConfigMap and one change.

use crate::support::*;

/// In a case's workload, `SELF` is replaced by the case's name. The case's Secret and ConfigMap have that name too.
pub const SELF: &str = "this-case";
pub const ITS_SECRET: &str = "secret/this-case";
pub const ITS_CONFIG: &str = "configmap/this-case";

#[derive(Clone, Copy)]
pub enum Change {
    Data(&'static str),
    Label(&'static str),
    Create(&'static str),
    Delete(&'static str),
}

struct Case {
    name: &'static str,
    workload: Value,
    config_metadata: Value,
    change: Change,
    restarts: bool,
}

#[derive(Default)]
pub struct Table(Vec<Case>);

pub fn app() -> Value {
    deployment(SELF)
}

/// An Argo Rollout. No Rollouts controller runs in the tests, so a restart shows only in the spec.
pub fn rollout(name: &str) -> Value {
    object("Rollout", name).with("/spec", deployment(name)["spec"].take())
}

pub fn on_template(workload: Value, key: &str, value: &str) -> Value {
    workload.with("/spec/template/metadata/annotations", json!({key: value}))
}

impl Table {
    pub fn restarts(self, name: &'static str, workload: Value, change: Change) -> Self {
        self.case(name, workload, change, true)
    }

    pub fn ignores(self, name: &'static str, workload: Value, change: Change) -> Self {
        self.case(name, workload, change, false)
    }

    fn case(mut self, name: &'static str, workload: Value, change: Change, restarts: bool) -> Self {
        let workload = serde_json::from_str(&workload.to_string().replace(SELF, name)).unwrap();
        self.0.push(Case { name, workload, config_metadata: json!({}), change, restarts });
        self
    }

    /// Gives the Secret and ConfigMap of the last case a label or an annotation. `map` is `labels` or `annotations`.
    pub fn where_config_has(mut self, map: &str, key: &str, value: &str) -> Self {
        self.0.last_mut().unwrap().config_metadata = json!({map: {key: value}});
        self
    }

    /// The first case must restart on a change of data: a second change to it shows that the operator has caught up.
    pub fn run(self, flags: &[&str]) {
        let ns = Namespace::new();
        let config = |case: &Case, id: &str| {
            let config =
                if id == ITS_SECRET { secret(case.name, &[("k", "1")]) } else { config_map(case.name, &[("k", "1")]) };
            config.with("/metadata", case.config_metadata.clone().with("/name", case.name))
        };
        let mut before = Vec::new();
        for case in &self.0 {
            for id in [ITS_SECRET, ITS_CONFIG]
                .into_iter()
                .filter(|id| !matches!(case.change, Change::Create(late) if late == *id))
            {
                ns.apply(config(case, id));
            }
            before.push(ns.apply(&case.workload));
        }
        // Finish the rollouts first: a pod created after the change would make the restart unnecessary.
        let has_controller = |workload: &&Value| !["Rollout", "CronJob"].contains(&workload.text("/kind"));
        before.iter().filter(has_controller).for_each(|workload| drop(ns.wait_rolled_out(&workload.id())));
        // Turn the concurrency limit off: without a controller, a Rollout never finishes and would keep its slot.
        let _operator = ns.operator_with(&[flags, &["--max-concurrent-rollouts=0"]].concat());
        self.0.iter().filter(|case| case.restarts).for_each(|case| drop(ns.wait_baseline(&case.workload.id())));

        let change = |case: &Case, value: &str| match case.change {
            Change::Data(id) => drop(ns.set_key(&id.replace(SELF, case.name), "k", value)),
            Change::Label(id) => {
                drop(ns.patch(&id.replace(SELF, case.name), json!({"metadata": {"labels": {"x": "y"}}})))
            }
            Change::Create(id) => drop(ns.apply(config(case, id))),
            Change::Delete(id) => ns.delete(&id.replace(SELF, case.name)),
        };
        let wait_restart =
            |before: &Value| ns.wait_for(&before.id(), "to be restarted", |now| now["spec"] != before["spec"]);
        self.0.iter().rev().for_each(|case| change(case, "2"));
        let restarted: Vec<Value> = self
            .0
            .iter()
            .zip(&before)
            .filter(|(case, _)| case.restarts)
            .map(|(_, before)| wait_restart(before))
            .collect();
        ns.wait_rolled_out(&restarted[0].id());
        change(&self.0[0], "3");
        wait_restart(&restarted[0]);

        for (case, before) in self.0.iter().zip(&before).skip(1) {
            let generations =
                ns.get(&before.id()).number("/metadata/generation") - before.number("/metadata/generation");
            assert_eq!(generations, i64::from(case.restarts), "{}", case.name);
        }
    }
}
