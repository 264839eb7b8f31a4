//! Builds the chain from Git to the pods around one object, which `explain` prints.

mod graph;
pub mod overview;
mod state;
pub mod usage;
pub mod view;
