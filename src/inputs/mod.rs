//! Who opted in, what a workload reads, and what changed since its baseline. No I/O and no clock.

mod apps;
mod command;
mod consumer;
mod dependents;
mod freshness;
pub mod generated;
mod glob;
mod mounts;
mod policy;
mod promises;
mod reading;
mod reloader;
mod scene;
mod siblings;
mod sync_windows;
mod syncs;
mod vault;
mod window;

pub use command::*;
pub use consumer::*;
pub use dependents::*;
pub use freshness::*;
pub use glob::*;
pub use mounts::*;
pub use policy::*;
pub use promises::*;
pub use reading::*;
pub use reloader::*;
pub use scene::*;
pub use siblings::*;
pub use sync_windows::*;
pub use syncs::*;
pub use vault::*;
pub use window::*;
