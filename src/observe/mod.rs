//! Fills the model from watches, lists or files. Values are digested while parsing and never kept.

pub mod files;
pub mod key;
pub mod parse;
pub mod progress;
mod providers;
pub mod read;
mod read_error;
pub mod scopes;
pub mod snapshot;
pub mod watch;
pub mod yaml;
