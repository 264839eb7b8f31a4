//! Runs the built `syncproof` binary against a real control plane. See docs/development.md.

// A toolbox shared by the tests and the demo, each of which uses a part of it.
#![allow(dead_code, unused_imports)]

mod api;
mod argocd;
mod cli;
mod cluster;
mod command;
mod fixtures;
mod http;
mod json;
mod kubelet;
mod namespace;
mod operator;
mod pod_status;
mod releases;
mod reports;
mod restore;
mod scenes;
mod shell;
mod vaults;
mod wait;
mod workloads;

pub use self::http::{Request, closed_port, response, serve};
pub use api::{Api, ApiError};
pub use argocd::*;
pub use cli::kubeconfig_of;
pub use cluster::{Cluster, neighbour_crd};
pub use command::{Output, Run, in_environment_of, in_repository, syncproof};
pub use fixtures::*;
pub use json::{Json, base64, hex, now, seconds_ago};
pub use kubelet::Pods;
pub use namespace::Namespace;
pub use operator::Operator;
pub use releases::*;
pub use reports::Report;
pub use scenes::*;
pub use serde_json::{Value, json};
pub use shell::command_in;
pub use vaults::*;
pub use wait::eventually;
