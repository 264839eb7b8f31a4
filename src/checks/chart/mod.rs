//! Compares renders of a chart: what would go wrong under Argo CD, and which values prevent it.

mod cures;
mod hazards;
mod replacement;

pub use cures::{Cure, Trial, choose};
pub use hazards::{Fault, Hazard, hazards, long_lived_users};
pub use replacement::{Fill, KeyOf, pinned_name};
