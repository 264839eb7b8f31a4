//! The result of one evaluation while it is being built.

use super::action::Action;
use super::results::Results;
use crate::api::{InternalState, RestartStatus};

pub struct Decision {
    pub results: Results,
    /// The state to store at once. `Action::state_on_success` replaces it when the write has succeeded.
    pub state: InternalState,
    pub action: Option<Action>,
    pub restart: Option<RestartStatus>,
    /// A restart is due, and waits only for a free rollout slot.
    pub wants_slot: bool,
}
