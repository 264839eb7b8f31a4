//! The chain from Git to the pods around one object: what `explain` shows.

mod graph;
mod state;
mod usage;
pub mod view;
