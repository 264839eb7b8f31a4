//! Objects in, findings and actions out, with no server and no real time. What depends on how a cluster behaves
//! is tested in `tests/cluster`.

mod support;

mod annotations;
mod baseline;
mod hook_secrets;
mod missing_sources;
