//! Restarting workloads, and following a change into their pods.

mod downtime;
mod e2e;
mod limits;
mod needless;
mod once;
mod progress;
mod unproven_rollouts;
