//! Lists and watches one kind forever, and recovers from absent CRDs, missing permissions and outages.
//!
//! This does not use kube-runtime's `watcher`, which holds each page of a list in memory several times over unless the
//! server supports streaming lists. `docs/architecture.md` has the measurements.

mod backoff;
pub mod handler;
pub mod list_watch;
#[cfg(test)]
mod tests;
