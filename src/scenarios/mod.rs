//! Objects in, findings and actions out, with no server and no real time. What depends on how a cluster behaves
//! is tested in `tests/cluster`.

pub mod support;

mod analysis;
mod annotations;
mod app_repairs;
mod app_status;
mod baseline;
mod bounds;
mod csi_sources;
mod external_secrets;
pub mod fuzz;
mod generated;
mod images;
mod key_vault;
mod layers;
mod missing_sources;
mod panics;
mod pin_mapping;
mod recorded;
mod restarts;
mod stored;
mod surface;
mod unproven_rollouts;
