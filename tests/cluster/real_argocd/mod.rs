//! With the real Argo CD and real pods. Run by `make e2e-argocd`.

mod harness;

mod own_chart;
mod restarts;
