//! The operator as a process: starting, reports, endpoints, leadership and upgrades.

mod bad_input;
mod endpoints;
mod healthy_cluster;
mod leadership;
mod leaks;
mod reports;
pub mod startup;
mod upgrade;
