//! The rules that `verify` uses to decide whether a rollout is complete.

pub mod claim;
pub mod evidence;
pub mod expected;
mod images;
pub mod proof;
mod render;
pub mod sync;
pub mod workloads;
