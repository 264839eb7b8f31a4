//! Findings and repairs that involve an Application. The tests play the part of Argo CD.

mod hook_secrets;
mod last_applied;
mod real;
mod requests;
