//! Tests that put objects into a simulated cluster and check the findings and actions, with no server and no real
//! time. Behaviour that depends on a real cluster is tested in `tests/cluster`.

pub mod support;

mod analysis;
mod annotations;
mod app_repairs;
mod app_status;
mod baseline;
mod bounds;
mod copies;
mod csi_sources;
mod external_secrets;
pub mod fuzz;
mod generated;
mod images;
mod key_vault;
mod layers;
mod missing_sources;
mod more_sources;
mod old_config;
mod overrides;
mod panics;
mod pending_hooks;
mod pin_mapping;
mod recorded;
mod refusals;
mod restarts;
mod rotation;
mod stored;
mod stores;
mod surface;
mod sync_loops;
mod unproven_rollouts;
mod watched_values;
