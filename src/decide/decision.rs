//! The result of one evaluation while it is being built.

use super::action::Action;
use super::results::Results;
use crate::api::{InternalState, RestartStatus};

pub struct Decision {
    pub results: Results,
    /// The state to store now. An action has its own, which replaces this once the write has succeeded.
    pub state: InternalState,
    pub action: Option<Action>,
    pub restart: Option<RestartStatus>,
    /// A restart is due, and waits only for a free rollout slot.
    pub wants_slot: bool,
}
