//! The rules that `verify` uses to decide whether a rollout is complete.

pub mod claim;
pub mod expected;
mod images;
pub mod proof;
