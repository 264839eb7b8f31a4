//! Which Secrets a render invents, what a sync has replaced, and who depends on the old values.

pub mod advice;
pub mod evidence;
pub mod history;
pub mod tracking;
