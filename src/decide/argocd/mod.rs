//! Rules about Argo CD: which app manages an object, what an app's status means, and when a sync is unsafe.

pub mod generated;
pub mod glob;
pub mod interlock;
mod ownership;
pub mod repair;
pub mod same_app;
pub mod sync;
pub mod sync_windows;
