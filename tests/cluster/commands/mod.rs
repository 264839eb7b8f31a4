//! Tests of the commands other than `run`.

mod check;
mod connecting;
mod explain;
mod page;
pub mod pasted;
pub mod pin;
pub mod preflight;
mod repair;
mod rotation;
mod scan;
mod scan_files;
mod surface;
mod verify;
mod verify_repo;
