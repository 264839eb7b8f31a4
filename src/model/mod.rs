//! Slim facts about each kind, and the per-namespace index that links them.
//!
//! Nothing here can hold a Secret's value: content is present only as a [`Digest`].

mod argocd;
mod chart;
mod cluster;
mod coverage;
mod digest;
mod image;
mod index;
mod kind;
mod links;
mod meta;
mod object;
mod placement;
mod pod;
mod pool;
mod slot;
mod source;
mod uid;
mod vault;
mod workload;

pub use argocd::*;
pub use chart::*;
pub use cluster::*;
pub use coverage::*;
pub use digest::*;
pub use image::*;
pub use index::*;
pub use kind::*;
pub use links::*;
pub use meta::*;
pub use object::*;
pub use placement::*;
pub use pod::*;
pub use pool::*;
pub use source::*;
pub use uid::*;
pub use vault::*;
pub use workload::*;

/// Most names fit inline, which saves an allocation per name.
pub type Name = compact_str::CompactString;
