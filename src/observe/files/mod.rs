//! Fills the store from a dump: objects saved as YAML or JSON. No error quotes a file, because it may contain Secrets.

pub mod collect;
mod json;
mod paths;
pub mod read;
#[cfg(test)]
mod tests;
mod yaml;
