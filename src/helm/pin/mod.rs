//! Plans the move of a chart's generated values to a vault: which values, from where, and under which names.

pub mod app_chart;
pub mod cluster;
pub mod deliver;
mod error;
mod gaps;
pub mod input;
mod manifests;
pub mod options;
pub mod originals;
pub mod plan;
pub mod recover;
pub mod secrets_to_pin;
pub mod versions;
