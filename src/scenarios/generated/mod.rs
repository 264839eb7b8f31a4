//! Charts that generate their own secrets. `make e2e-argocd` tests the same rules against the real Argo CD.

mod argocd;
mod certificates;
mod credentials;
mod holds;
mod hooks;
mod ignore_rules;
mod interlock;
mod regenerated;
mod reports;
