//! Creates the workloads, changes their Secrets, and counts their restarts.
//!
//! The counts do not rely on syncproof's reports. A restart is a new generation of a Deployment, whose spec no one else
//! writes, and a value has arrived when it is in the environment that the simulated kubelet gave each pod.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::support::*;

const NAMESPACES: usize = 4;
/// A restart that has not happened this long after the last fault counts as missed.
const RESTART_TIMEOUT: Duration = Duration::from_secs(180);

pub struct Workloads {
    pub namespaces: Vec<Namespace>,
    items: Vec<Workload>,
    turn: usize,
    pub counts: Counts,
}

struct Workload {
    name: String,
    value: String,
    generation: i64,
    /// The number of rotations since restarts were last counted.
    rotations: i64,
}

#[derive(Debug, Default)]
pub struct Counts {
    pub rotations: usize,
    pub irrelevant_writes: usize,
    pub restarts: i64,
    pub missed: usize,
    /// Restarts of a workload whose value had not changed.
    pub needless: i64,
    /// Restarts of a changed workload beyond one for each change.
    pub double: i64,
}

/// Creates a Secret, and an opted-in Deployment that reads one of its keys.
pub fn install(ns: &Namespace, name: &str) {
    ns.apply(secret(name, &[("password", "first"), ("unused", "first")]));
    let workload = deployment(name).env_key("PASSWORD", &format!("secret/{name}"), "password").opted_in();
    // Keep no old ReplicaSets. The operator caches them, so a growing history would look like a memory leak.
    ns.apply(workload.with("/spec/revisionHistoryLimit", 0));
}

impl Workloads {
    pub fn new(cluster: &Arc<Cluster>, size: usize) -> Self {
        let namespaces: Vec<_> = (0..NAMESPACES).map(|_| Namespace::on(cluster)).collect();
        let workload =
            |number| Workload { name: format!("web-{number}"), value: "first".into(), generation: 1, rotations: 0 };
        let workloads =
            Self { namespaces, items: (0..size).map(workload).collect(), turn: 0, counts: Counts::default() };
        for (ns, workload) in workloads.each() {
            install(ns, &workload.name);
        }
        for (ns, workload) in workloads.each() {
            ns.wait_rolled_out(&format!("deployment/{}", workload.name));
        }
        workloads
    }

    fn each(&self) -> impl Iterator<Item = (&Namespace, &Workload)> {
        self.namespaces.iter().cycle().zip(&self.items)
    }

    pub fn size(&self) -> usize {
        self.items.len()
    }

    /// Waits until each workload's report is stored and Ready.
    pub fn wait_for_reports(&self) {
        for (ns, workload) in self.each() {
            ns.wait_ready(&format!("deployment/{}", workload.name));
        }
    }

    pub fn rotate(&mut self, index: usize) {
        let workload = &mut self.items[index];
        self.counts.rotations += 1;
        workload.value = format!("value-{}", self.counts.rotations);
        workload.rotations += 1;
        self.namespaces[index % NAMESPACES].set_key(&format!("secret/{}", workload.name), "password", &workload.value);
    }

    /// Writes to the workload's Secret without changing the value that it reads. This must not restart the workload.
    pub fn write_irrelevant_change(&mut self, index: usize) {
        let (ns, workload) = (&self.namespaces[index % NAMESPACES], &self.items[index]);
        let id = format!("secret/{}", workload.name);
        self.turn += 1;
        self.counts.irrelevant_writes += 1;
        match self.turn % 3 {
            0 => ns.set_key(&id, "unused", &self.turn.to_string()),
            1 => ns.annotate(&id, "example.com/touched", self.turn.to_string()),
            _ => {
                ns.delete(&id);
                ns.apply(secret(&workload.name, &[("password", &workload.value), ("unused", "again")]))
            }
        };
    }

    pub fn delete_report(&self, index: usize) {
        let (ns, subject) = (&self.namespaces[index % NAMESPACES], format!("deployment/{}", self.items[index].name));
        ns.wait_baseline(&subject);
        ns.delete(&ns.report_id(&subject));
    }

    /// Takes the values and generations from the cluster, after it has gone back to an earlier state.
    pub fn reload(&mut self) {
        for (ns, workload) in self.namespaces.iter().cycle().zip(&mut self.items) {
            workload.value = from_base64(ns.get(&format!("secret/{}", workload.name)).text("/data/password"));
            workload.generation = ns.get(&format!("deployment/{}", workload.name)).number("/metadata/generation");
        }
    }

    /// The workloads that were rotated and have a pod without the latest value.
    pub fn stale(&self) -> Vec<(&Namespace, String)> {
        let pods: Vec<Value> = self.namespaces.iter().flat_map(|ns| ns.list("pod")).collect();
        let is_stale = |(ns, workload): &(&Namespace, &Workload)| {
            let own = pods.iter().filter(|pod| pod["metadata"]["labels"]["app"] == workload.name);
            workload.rotations > 0 && own.map(|pod| ns.env_of(pod, "PASSWORD")).ne([workload.value.as_str()])
        };
        self.each().filter(is_stale).map(|(ns, workload)| (ns, format!("deployment/{}", workload.name))).collect()
    }

    /// Waits for the values to arrive, and counts the restarts since the last count.
    pub fn count_restarts(&mut self) {
        let started = Instant::now();
        while !self.stale().is_empty() && started.elapsed() < RESTART_TIMEOUT {
            std::thread::sleep((started.elapsed() / 4).clamp(Duration::from_millis(300), Duration::from_secs(3)));
        }
        let missed = self.stale();
        for (ns, id) in &missed {
            println!("MISSED: {}/{id}, whose report is {}", ns.name, ns.report(id).unwrap_or_default()["status"]);
            println!("{}\n{:?}", ns.get(&id.replace("deployment", "secret")), ns.pod_env(id, "PASSWORD"));
        }
        self.counts.missed += missed.len();

        let live: Vec<Value> = self.namespaces.iter().flat_map(|ns| ns.list("deployment")).collect();
        for (ns, workload) in self.namespaces.iter().cycle().zip(&mut self.items) {
            let deployment = live.iter().find(|deployment| deployment.name() == workload.name).unwrap();
            let generation = deployment.number("/metadata/generation");
            let restarts = generation - workload.generation;
            if restarts > workload.rotations {
                let report = ns.report(&deployment.id()).unwrap_or_default();
                println!("TOO MANY: {restarts} restarts for {} changes: {}", workload.rotations, report["status"]);
                let count = if workload.rotations == 0 { &mut self.counts.needless } else { &mut self.counts.double };
                *count += restarts - workload.rotations;
            }
            self.counts.restarts += restarts;
            workload.generation = generation;
            workload.rotations = 0;
        }
    }
}
