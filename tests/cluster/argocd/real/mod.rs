//! Tests with the real Argo CD and real pods. Run by `make e2e-argocd`.

mod harness;
mod recording;

mod blocked;
mod fleet;
mod generated;
mod guard;
mod own_chart;
mod pinned;
mod refused;
mod renders;
mod restarts;
mod unproven;
