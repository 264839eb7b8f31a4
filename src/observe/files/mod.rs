//! Fills the model from what people save of a cluster. No error quotes a file, because it may hold Secrets.

mod collect;
mod json;
mod paths;
pub mod read;
#[cfg(test)]
mod tests;
mod yaml;
