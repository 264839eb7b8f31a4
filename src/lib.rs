//! syncproof follows the chain from Git through Argo CD, vault and Secret to the pod, and names the broken link.
//!
//! It is a program, and [`main`] is this library's whole interface. Data flows one way, and only the two ends
//! touch the network:
//!
//! ```text
//! watches, lists or files  →  facts  →  findings  →  actions  →  API, metrics, terminal
//!         observe             model      checks       plan           act, cli
//! ```

#![forbid(unsafe_code)]

mod act;
mod api;
mod checks;
mod cli;
mod inputs;
mod model;
mod observe;
mod operator;
mod plan;
#[cfg(test)]
mod scenarios;
mod settings;

pub use cli::main;
