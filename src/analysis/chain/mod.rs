//! Builds the chain from Git to the pods around one object, which `explain` prints.

mod graph;
mod state;
mod usage;
pub mod view;
