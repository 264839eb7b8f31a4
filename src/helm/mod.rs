//! What a chart generates anew on each render, and how to stop that: the logic of `preflight` and `pin`.

pub mod pin;
pub mod preflight;
mod release;
