//! Which Secrets a render invents, what a sync has replaced, and who depends on the old values.

mod history;
mod signs;
mod stakes;

pub use history::*;
pub use signs::*;
pub use stakes::*;
