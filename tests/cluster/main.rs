//! Black-box tests: the built binary against a real control plane, a module per topic.

mod support;

mod app_requests;
mod bad_input;
mod connecting;
mod downtime;
mod e2e;
mod endpoints;
mod explain;
mod healthy_estate;
mod hook_secrets;
mod install;
mod last_applied;
mod leaks;
mod needless_restarts;
mod pasted;
mod pin;
mod preflight;
mod real_argocd;
mod reloader;
mod repair_command;
mod reports;
mod restarts;
mod rollouts;
mod scan;
mod scan_files;
mod secret_sources;
mod simulator;
mod startup;
mod surface;
mod unproven_rollouts;
mod upgrade;
mod verify;
