//! Tests of the analysis behind `verify`, `explain` and `scan`.

mod causes;
mod chain;
mod verify;

use super::app_status::{SHOP, synced};
use super::support::*;

const WEB: &str = "Deployment/web";
const DB: &str = "Secret/db";

/// A Deployment with two replicas that read the password of [`DB`].
fn web() -> Value {
    deployment("web").replicas(2).image("example.test/shop:1.0.1").env_key("PASSWORD", DB, "password")
}

/// A cluster in which a Synced Application manages the workload, and the workload's pods are running.
fn shop(workload: Value) -> World {
    let tracked = workload.annotation("argocd.argoproj.io/tracking-id", "shop:apps/Deployment:ns/web");
    let mut world = World::settled(&[], [secret("db", &[("password", "a")]), tracked]);
    let resources = application("shop", &["apps/Deployment/web"])["status"]["resources"].take();
    world.put(synced(&world).with("/status/resources", resources));
    world
}
