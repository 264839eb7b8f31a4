//! Black-box tests: the built binary against a real control plane, a module per topic.

mod support;

mod argocd;
mod commands;
mod install;
mod operator;
mod providers;
mod reloader;
mod restarts;
mod simulator;
