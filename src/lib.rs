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
mod analysis;
mod api;
mod cli;
mod client;
mod config;
mod decide;
mod helm;
mod model;
mod observe;
mod operator;
mod render;
#[cfg(test)]
mod scenarios;

pub use cli::main;
