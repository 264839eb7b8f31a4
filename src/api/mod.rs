//! The public contract: the `DriftReport` resource, finding codes and annotation keys.

pub mod annotations;
mod catalogue;
mod code;
mod finding;
mod memory;
#[cfg(test)]
mod reference;
mod report;
mod shortcuts;
mod status;
pub mod text;

pub use code::*;
pub use finding::*;
pub use memory::*;
pub use report::*;
pub use status::*;

/// The field manager of every write.
pub const FIELD_MANAGER: &str = "syncproof";
