//! The logic of `preflight` and `pin`: finds what a chart regenerates on each render, and how to stop that.

pub mod pin;
pub mod preflight;
mod release;
