//! Renders Helm charts as Argo CD does. Rendered values are digested while parsing and never written to disk.

pub mod application;
pub mod chart;
mod chart_files;
pub mod error;
pub mod flags;
mod helm_error;
mod helm_process;
pub mod manifest;
pub mod overrides;
pub mod rendered;
pub mod values;
