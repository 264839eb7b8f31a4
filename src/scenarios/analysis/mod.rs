//! The views behind `verify`, `explain` and `scan`.

mod causes;
mod chain;
mod verify;

use super::app_status::{SHOP, synced};
use super::support::*;

const WEB: &str = "Deployment/web";
const DB: &str = "Secret/db";

/// Two replicas that read the password of [`DB`].
fn web() -> Value {
    deployment("web").replicas(2).image("example.test/shop:1.0.1").env_key("PASSWORD", DB, "password")
}

/// A Synced Application that manages the workload, whose pods are running.
fn shop(workload: Value) -> World {
    let tracked = workload.annotation("argocd.argoproj.io/tracking-id", "shop:apps/Deployment:ns/web");
    let mut world = World::settled(&[], [secret("db", &[("password", "a")]), tracked]);
    let resources = application("shop", &["apps/Deployment/web"])["status"]["resources"].take();
    world.put(synced(&world).with("/status/resources", resources));
    world
}
