//! Charts that invent their own secrets. `make e2e-argocd` holds the same against the real Argo CD.

mod argocd;
mod certificates;
mod credentials;
mod holds;
mod hooks;
mod ignore_rules;
mod interlock;
mod regenerated;
mod reports;
