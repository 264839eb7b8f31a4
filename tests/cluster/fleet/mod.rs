//! A hub and a spoke on two real control planes. The tests simulate Argo CD, and `make e2e-argocd` uses the real one.

mod commands;
mod publishing;
mod spoke;

const SHOP: &str = "application/shop";
const HOOK: &str = "HookSecretRecreated";
