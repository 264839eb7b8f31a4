//! Takes a snapshot of a live cluster for the one-shot commands, using only list and get requests.

pub mod app;
pub mod cluster;
pub mod contents;
pub mod error;
pub mod hub;
mod leases;
pub mod poisoned;
pub mod reader;
mod reports;
pub mod spoke;
