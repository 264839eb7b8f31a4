//! Tests of the Helm chart, its roles and its alerts.

mod alert_rules;
mod argocd;
mod chart;
mod documentation;
mod e2e;
mod fleet;
pub mod helm;
mod monitoring;
mod rbac;

use std::process::Command;

use crate::support::{Run, in_repository};

fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn read_yaml(path: &str) -> serde_json::Value {
    serde_saphyr::from_str(&read(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// A program that `hack/tools` knows, with no cluster.
fn tool(name: &str) -> Command {
    let search_path = Command::new(in_repository("hack/tools")).arg(name).run().ok();
    let mut command = Command::new(name);
    command.env("PATH", search_path.trim_end()).env("KUBECONFIG", "/dev/null");
    command
}
