//! Each printed command that writes is taken from real output and pasted into a shell. It must reach the cluster
//! that was read, clear its finding, and change nothing else.

mod apps;
mod providers;
mod sources;
pub mod terminal;
mod workloads;

use terminal::*;
