//! Rules about Argo CD: which app manages an object, what an app's status means, and when a sync is unsafe.

mod config;
pub mod generated;
pub mod guard;
pub mod hub;
pub mod interlock;
mod ownership;
pub mod render_check;
pub mod render_stable;
pub mod repair;
pub mod same_app;
pub mod skipped_hooks;
pub mod sync;
pub mod sync_windows;
