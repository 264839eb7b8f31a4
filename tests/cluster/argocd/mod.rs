//! Findings and repairs that involve an Application. The tests simulate Argo CD, except those in `real`.

mod guard;
mod hook_secrets;
mod last_applied;
mod real;
mod refusals;
mod render_checks;
mod requests;
mod stable_render;
mod sync_loops;
