//! Charts that invent their own secrets: what the next sync would break, and what the last one broke.

#[allow(dead_code)]
mod interlock;

#[allow(unused_imports)]
pub use interlock::{Interlock, interlock};
