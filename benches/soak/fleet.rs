//! The workloads, their changes, and the count of what became of them.
//!
//! The count asks nothing of syncproof. A restart is a new generation of a Deployment, whose spec no one else
//! writes, and a value has arrived when it is in the environment that the simulated kubelet gave each pod.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::support::*;

const NAMESPACES: usize = 4;
/// A restart that has not come this long after the last fault counts as missed.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Fleet {
    pub namespaces: Vec<Namespace>,
    workloads: Vec<Workload>,
    turn: usize,
    pub tally: Tally,
}

struct Workload {
    name: String,
    value: String,
    generation: i64,
    /// Since the last count.
    rotations: i64,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub rotations: usize,
    pub decoys: usize,
    pub restarts: i64,
    pub missed: usize,
    /// Restarts of a workload whose value had not changed.
    pub needless: i64,
    /// More restarts than changes.
    pub double: i64,
}

/// A Secret and the Deployment that reads one of its keys.
pub fn install(ns: &Namespace, name: &str) {
    ns.apply(secret(name, &[("password", "first"), ("unused", "first")]));
    let workload = deployment(name).env_key("PASSWORD", &format!("secret/{name}"), "password").opted_in();
    // Or the growing history would pass for a leak.
    ns.apply(workload.with("/spec/revisionHistoryLimit", 0));
}

impl Fleet {
    pub fn new(cluster: &Arc<Cluster>, size: usize) -> Self {
        let namespaces: Vec<_> = (0..NAMESPACES).map(|_| Namespace::on(cluster)).collect();
        let workload =
            |number| Workload { name: format!("web-{number}"), value: "first".into(), generation: 1, rotations: 0 };
        let fleet = Self { namespaces, workloads: (0..size).map(workload).collect(), turn: 0, tally: Tally::default() };
        fleet.each().for_each(|(ns, workload)| install(ns, &workload.name));
        fleet.each().for_each(|(ns, workload)| drop(ns.wait_rolled_out(&format!("deployment/{}", workload.name))));
        fleet
    }

    fn each(&self) -> impl Iterator<Item = (&Namespace, &Workload)> {
        self.namespaces.iter().cycle().zip(&self.workloads)
    }

    pub fn size(&self) -> usize {
        self.workloads.len()
    }

    /// Until each workload's report is stored and Ready.
    pub fn wait_for_reports(&self) {
        self.each().for_each(|(ns, workload)| drop(ns.wait_ready(&format!("deployment/{}", workload.name))));
    }

    pub fn rotate(&mut self, index: usize) {
        let workload = &mut self.workloads[index];
        self.tally.rotations += 1;
        (workload.value, workload.rotations) = (format!("value-{}", self.tally.rotations), workload.rotations + 1);
        self.namespaces[index % NAMESPACES].set_key(&format!("secret/{}", workload.name), "password", &workload.value);
    }

    /// A write to the workload's Secret that must not restart it.
    pub fn decoy(&mut self, index: usize) {
        let (ns, workload) = (&self.namespaces[index % NAMESPACES], &self.workloads[index]);
        let id = format!("secret/{}", workload.name);
        (self.turn, self.tally.decoys) = (self.turn + 1, self.tally.decoys + 1);
        match self.turn % 3 {
            0 => ns.set_key(&id, "unused", &self.turn.to_string()),
            1 => ns.annotate(&id, "example.com/touched", self.turn.to_string()),
            _ => {
                ns.delete(&id);
                ns.apply(secret(&workload.name, &[("password", &workload.value), ("unused", "again")]))
            }
        };
    }

    /// The workloads that were rotated and have a pod without the latest value.
    pub fn behind(&self) -> Vec<(&Namespace, String)> {
        let changed = self.each().filter(|(_, workload)| workload.rotations > 0);
        let ids = changed.map(|(ns, workload)| (ns, format!("deployment/{}", workload.name), &workload.value));
        ids.filter(|(ns, id, value)| ns.pod_env(id, "PASSWORD") != [value.as_str()])
            .map(|(ns, id, _)| (ns, id))
            .collect()
    }

    /// Waits for the values to arrive, and counts the restarts since the last count.
    pub fn count(&mut self) {
        let started = Instant::now();
        while !self.behind().is_empty() && started.elapsed() < PATIENCE {
            std::thread::sleep((started.elapsed() / 4).clamp(Duration::from_millis(300), Duration::from_secs(3)));
        }
        let missed = self.behind().into_iter().inspect(|(ns, id)| {
            println!("MISSED: {}/{id}, whose report is {}", ns.name, ns.report(id).unwrap_or_default()["status"]);
            println!("{}\n{:?}", ns.get(&id.replace("deployment", "secret")), ns.pod_env(id, "PASSWORD"));
        });
        self.tally.missed += missed.count();

        let live: Vec<Value> = self.namespaces.iter().flat_map(|ns| ns.list("deployment")).collect();
        for (ns, workload) in self.namespaces.iter().cycle().zip(&mut self.workloads) {
            let deployment = live.iter().find(|deployment| deployment.name() == workload.name).unwrap();
            let generation = deployment.number("/metadata/generation");
            let restarts = generation - workload.generation;
            if restarts > workload.rotations {
                let report = ns.report(&deployment.id()).unwrap_or_default();
                println!("TOO MANY: {restarts} restarts for {} changes: {}", workload.rotations, report["status"]);
                let count = if workload.rotations == 0 { &mut self.tally.needless } else { &mut self.tally.double };
                *count += restarts - workload.rotations;
            }
            self.tally.restarts += restarts;
            (workload.generation, workload.rotations) = (generation, 0);
        }
    }
}
