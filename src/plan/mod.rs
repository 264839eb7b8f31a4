//! Whether to restart, hold or repair now. Actions leave as values. No I/O and no clock.

mod action;
mod judge;
pub mod pin;
mod refusal;
mod repair;
mod restart;
mod slots;
mod stand_in;
mod survey;

pub use action::*;
pub use judge::*;
pub use refusal::refused;
pub use slots::Slots;
pub use survey::judge_all;
