//! Tests of restarting workloads, and of checking that a change has reached their pods.

mod downtime;
mod e2e;
mod limits;
mod lost_state;
mod needless;
mod once;
mod pod_owners;
mod progress;
mod unproven_rollouts;
