//! Detects the Secrets whose values a chart generates anew at each render, and records which values a sync has
//! replaced.
//!
//! `evidence` reads the current objects, `history` follows one Secret through the `syncs` that wrote it, and `tracking`
//! combines the two in the Application's internal state.

pub mod advice;
pub mod credential;
pub mod evidence;
pub mod history;
pub mod lookup;
pub mod origin;
mod syncs;
pub mod tracking;
