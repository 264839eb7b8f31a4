//! Charts that generate their own secrets. `make e2e-argocd` tests the same rules against the real Argo CD.

pub mod argocd;
mod argocd_config;
mod certificates;
mod credentials;
mod guard;
mod holds;
mod hooks;
mod hub;
mod ignore_rules;
mod interlock;
mod plugins;
mod regenerated;
mod render_stable;
mod reports;
