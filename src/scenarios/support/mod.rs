mod objects;
mod pods;
mod world;

pub use objects::*;
pub use serde_json::{Value, json};
pub use world::*;

pub use crate::api::{Code, Severity};
