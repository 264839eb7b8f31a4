//! Decides what to report and what to write for each subject. Nothing here does I/O or reads the clock.
//!
//! Start with `reconcile`, which calls `evaluate`. That function runs the `checks`, the `restart` state machine and the
//! repairs.

pub mod action;
pub mod argocd;
pub mod checks;
pub mod command;
pub mod context;
mod decision;
pub mod evaluate;
pub mod key_vault;
mod last_applied_repair;
pub mod mounts;
mod pod_owner;
mod predecessors;
pub mod providers;
pub mod reconcile;
pub mod requeue;
mod restart;
mod results;
mod stored_state;
mod timers;
pub mod window;
pub mod workload;
mod write_failure;
