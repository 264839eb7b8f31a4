//! The API client: connecting, reads, discovery, errors, and the fenced `Writer` that sends every write.

pub mod argocd;
pub mod collection;
pub mod connect;
pub mod discovery;
pub mod error;
pub mod fence;
pub mod json;
pub mod list;
pub mod probe;
pub mod recent;
pub mod redact;
pub mod request;
pub mod splitter;
pub mod urls;
pub mod writer;
