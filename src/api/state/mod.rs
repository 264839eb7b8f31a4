//! `status.internal`: the state that the operator stores in a report.
//!
//! Every later release must be able to read this state. A new field needs a default, and a renamed field needs
//! `#[serde(rename)]`. Any other change needs a new version and a migration.

pub mod input;
pub mod internal;
pub mod render;
pub mod restart;
pub mod secrets;
pub mod small_map;
pub mod stamp;
pub mod timer;
