//! Fills the store from watches, lists or files. Secret and ConfigMap values are digested while parsing and never kept.

pub mod files;
pub mod key;
pub mod loops;
pub mod parse;
pub mod progress;
mod providers;
pub mod read;
pub mod read_error;
pub mod scopes;
pub mod snapshot;
pub mod watch;
pub mod yaml;
