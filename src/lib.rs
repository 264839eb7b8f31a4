//! syncproof follows the chain from Git through Argo CD, vault and Secret to the pod, and names the broken link.
//!
//! The crate is a program, and [`main`] is this library's whole interface. Data flows one way, and only the first and
//! the last stage use the network:
//!
//! ```text
//! watches, lists or files  →  store  →  findings and actions  →  API, metrics, terminal
//!         observe             model            decide              act, operator, cli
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
