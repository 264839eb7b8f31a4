//! Compares renders of a chart to find what would go wrong under Argo CD, and which values prevent it.

pub mod analyse;
pub mod candidates;
pub mod content;
pub mod copies;
pub mod cure;
pub mod fixes;
pub mod flaws;
pub mod issues;
pub mod key_mapping;
pub mod renders;
pub mod search;
mod side_effects;
mod trials;
