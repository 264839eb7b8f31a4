//! Runs the built `syncproof` binary against a real control plane. See docs/development.md.

// The tests, the demo and the soak share this module, and each uses only a part of it.
#![allow(dead_code, unused_imports)]

mod api;
mod argocd;
#[path = "../../builders/mod.rs"]
mod builders;
mod cli;
mod cluster;
mod command;
mod fleet;
mod guard;
mod http;
mod kubelet;
mod namespace;
mod operator;
mod pod_set;
mod pod_status;
mod releases;
mod reports;
mod repository;
mod restore;
mod setups;
mod shell;
mod vaults;
mod wait;
mod workloads;

pub use api::{Api, ApiError};
pub use argocd::{ArgoCd, REVISION, application};
pub use builders::json::{JsonExt, base64, from_base64, hex, now, seconds_ago};
pub use builders::objects::{
    Fixture, IMAGE, LAST_APPLIED, azure_key_vault_secret, config_map, cron_job, daemon_set, deployment,
    disruption_budget, job, object, pod, polled_status, secret, stateful_set,
};
pub use cli::kubeconfig_of;
pub use cluster::{Cluster, neighbour_crd};
pub use command::{Output, Run, in_environment_of, in_repository, syncproof};
pub use fleet::{Fleet, Link};
pub use kubelet::Pods;
pub use namespace::Namespace;
pub use operator::Operator;
pub use pod_set::KAFKA;
pub use releases::spread_deployment;
pub use reports::Report;
pub use repository::{RENDER_PATH, Repository};
pub use serde_json::{Value, json};
pub use setups::{DB, POISONED_SYNC, WEB, db_secret, web};
pub use shell::{command_in, next_commands};
pub use vaults::{AKV2K8S, external_secret, mounting_class, provider_class};
pub use wait::{eventually, let_timestamps_advance};

pub use self::http::{Request, closed_port, response, serve};
