//! Turns a snapshot into the results that the one-shot commands print, and groups the operator's alerts.
//! Does no I/O and does not read the clock.

pub mod alerts;
pub mod causes;
pub mod chain;
pub mod check;
pub mod locate;
pub mod rotation;
pub mod snapshot;
pub mod sync_result;
pub mod unchecked;
pub mod verify;
