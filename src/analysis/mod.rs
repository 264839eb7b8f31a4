//! Views of a snapshot for people and scripts. No I/O and no clock.

pub mod causes;
pub mod chain;
pub mod snapshot;
pub mod sync_result;
pub mod unchecked;
pub mod verify;
