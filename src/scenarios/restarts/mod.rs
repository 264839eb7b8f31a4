//! Tests of the restart rules, and the workload and helpers that they share.

mod availability;
mod history;
mod holds;
mod lost_state;
mod merging;
mod obstacles;
mod phases;
mod pod_owners;
mod property;
mod references;
mod rollouts;
mod storms;
mod tenants;
mod vaults;

use super::support::*;

const WEB: &str = "Deployment/web";
const DB: &str = "Secret/db";
const SET: &str = "StatefulSet/web";
const STRATEGY: &str = "syncproof.dev/restart-strategy";

/// An opted-in Deployment with two replicas that read the password of [`DB`] and all of `ConfigMap/app`.
fn web() -> Value {
    deployment("web").opted_in().replicas(2).env_key("password", "Secret/db", "password").env_from("ConfigMap/app")
}

fn shop(flags: &[&str], workload: Value) -> World {
    World::settled(
        flags,
        [secret("db", &[("password", "a"), ("unused", "a")]), config_map("app", &[("k", "a")]), workload],
    )
}

/// The password that each pod started with.
fn passwords(world: &World, workload: &str) -> Vec<String> {
    world.pods(workload).iter().map(|pod| pod["saw"][DB].text("/password").to_owned()).collect()
}

/// Changes the pod template, as `kubectl rollout restart` or a release does.
fn roll_out_manually(world: &mut World, workload: &str) {
    let serial = world.next_serial().to_string();
    world.put(world.get(workload).template_annotation("example.test/release", &serial));
}
