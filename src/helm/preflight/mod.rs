//! Compares renders of a chart to find what would go wrong under Argo CD, and which values prevent it.

pub mod analyse;
pub mod fixes;
pub mod issues;
pub mod key_mapping;
