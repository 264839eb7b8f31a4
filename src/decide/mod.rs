//! Who opted in, what a workload reads, and what changed since its baseline. No I/O and no clock.

pub mod action;
pub mod argocd;
mod checks;
pub mod command;
pub mod context;
mod decision;
pub mod evaluate;
pub mod key_vault;
mod last_applied_repair;
mod providers;
pub mod reconcile;
pub mod requeue;
mod restart;
mod results;
mod timers;
pub mod window;
pub mod workload;
mod write_failure;
