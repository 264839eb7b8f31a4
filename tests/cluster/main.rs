//! Black-box tests that run the built binary against a real control plane. Each topic has a module.

mod support;

mod argocd;
mod commands;
mod fleet;
mod install;
mod operator;
mod providers;
mod reloader;
mod restarts;
mod simulator;
