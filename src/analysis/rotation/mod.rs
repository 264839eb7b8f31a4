//! Finds who still has the old value after a rotation: `carriers` follows the value to each source, Secret and copy,
//! `sources` says whether those have the new one, and `readers` says the same of each container.

pub mod carriers;
mod changes;
mod limits;
mod next_step;
pub mod readers;
mod sources;
pub mod verdict;
pub mod view;
