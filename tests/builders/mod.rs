//! Builders of Kubernetes objects as plain JSON. The scenario tests, the cluster tests and the benchmarks share them.

// Each of those targets uses only some of the builders.
#![allow(dead_code)]

pub mod json;
pub mod kinds;
pub mod objects;
