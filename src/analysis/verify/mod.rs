//! The rules by which `verify` proves a rollout.

pub mod claim;
pub mod expected;
mod images;
pub mod proof;
