//! Everything that a scenario needs: the builders of objects, and the simulated cluster.

mod application;
#[path = "../../../tests/builders/mod.rs"]
mod builders;
mod pods;
mod world;
mod writes;

pub use application::application;
pub use builders::json::{JsonExt, base64, from_base64};
pub use builders::objects::{
    Fixture, config_map, daemon_set, deployment, object, pod, rollout, secret, stateful_set, workload,
};
pub use serde_json::{Value, json};
pub use world::{NAMESPACE, World, assert_parsed, id};
pub use writes::{managed_by, warning};

pub use crate::api::{Code, Severity};

pub const AUTO: &str = "reloader.stakater.com/auto";
pub const RESTART: &str = "syncproof.dev/restart";
