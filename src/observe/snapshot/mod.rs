//! Reads a live cluster once, for the commands. It only lists and gets.

pub mod app;
pub mod cluster;
pub mod contents;
pub mod error;
pub mod poisoned;
pub mod reader;
