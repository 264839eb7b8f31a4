//! The leadership fence, which stops a replica from writing unless it is the leader.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

/// The deadline until which this process may write. The fence closes by itself at the deadline, so a leader that was
/// frozen cannot write when it resumes.
#[derive(Clone, Default)]
pub struct Fence(Arc<Mutex<FenceState>>);

#[derive(Clone, Copy, Default)]
enum FenceState {
    #[default]
    Closed,
    OpenUntil(Instant),
    Open,
}

impl Fence {
    pub fn open(&self) {
        *self.0.lock() = FenceState::Open;
    }

    pub fn open_until(&self, deadline: Instant) {
        *self.0.lock() = FenceState::OpenUntil(deadline);
    }

    pub fn close(&self) {
        *self.0.lock() = FenceState::Closed;
    }

    pub fn is_open(&self) -> bool {
        match *self.0.lock() {
            FenceState::Closed => false,
            FenceState::OpenUntil(deadline) => Instant::now() < deadline,
            FenceState::Open => true,
        }
    }

    /// Completes when the fence is closed.
    pub async fn closed(&self) {
        loop {
            let state = *self.0.lock();
            match state {
                FenceState::Open => std::future::pending().await,
                FenceState::OpenUntil(deadline) if Instant::now() < deadline => {
                    tokio::time::sleep_until(deadline).await
                }
                _ => return,
            }
        }
    }
}
