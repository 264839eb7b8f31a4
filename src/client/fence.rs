//! The time until which this replica may write.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Says until when this process may write. It closes by itself, so a leader that was frozen finds it shut.
#[derive(Clone, Default)]
pub struct Fence(Arc<Mutex<Gate>>);

#[derive(Clone, Copy, Default)]
enum Gate {
    #[default]
    Closed,
    OpenUntil(Instant),
    Open,
}

impl Fence {
    pub fn open(&self) {
        *self.0.lock() = Gate::Open;
    }

    pub fn open_until(&self, deadline: Instant) {
        *self.0.lock() = Gate::OpenUntil(deadline);
    }

    pub fn close(&self) {
        *self.0.lock() = Gate::Closed;
    }

    pub fn is_open(&self) -> bool {
        match *self.0.lock() {
            Gate::Closed => false,
            Gate::OpenUntil(deadline) => Instant::now() < deadline,
            Gate::Open => true,
        }
    }

    /// Completes when it has closed.
    pub async fn closed(&self) {
        loop {
            let gate = *self.0.lock();
            match gate {
                Gate::Open => std::future::pending().await,
                Gate::OpenUntil(deadline) if Instant::now() < deadline => tokio::time::sleep_until(deadline).await,
                _ => return,
            }
        }
    }
}
