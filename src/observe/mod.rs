//! Fills the model from watches, lists or files. Values are digested while parsing and never kept.

pub mod chart;
mod client;
mod connect;
mod discovery;
mod dump;
mod health;
mod json;
mod key;
mod list;
mod parse;
mod redact;
mod snapshot;
mod splitter;
mod target;
mod watch;

pub use client::*;
pub use connect::Connection;
pub use discovery::*;
pub use dump::read_dump;
pub use json::Json;
pub use key::HmacKey;
pub use list::list_all;
pub use parse::{Parser, SERVER_FIELDS, StoredReport, parse_report};
pub use snapshot::*;
pub use target::*;
pub use watch::*;
