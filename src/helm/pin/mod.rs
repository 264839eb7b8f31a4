//! Moving a chart's generated values into a vault: which ones, from where, and under which names.

pub mod deliver;
mod error;
pub mod input;
mod manifests;
pub mod options;
pub mod originals;
pub mod plan;
pub mod recover;
pub mod secrets_to_pin;
