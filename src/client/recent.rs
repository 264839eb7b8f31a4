//! Shares one answer among callers that ask at about the same time.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

const REUSE_FOR: Duration = Duration::from_millis(500);

/// The last answer, and when it arrived. Clones share it.
#[derive(Clone)]
pub struct Recent<T>(Arc<Mutex<Option<(Instant, T)>>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Clone> Recent<T> {
    pub async fn or_ask<F: Future<Output = T>>(&self, ask: impl FnOnce() -> F) -> T {
        let mut last = self.0.lock().await;
        if let Some((_, answer)) = last.as_ref().filter(|(at, _)| at.elapsed() < REUSE_FOR) {
            return answer.clone();
        }
        // The request is boxed, so that only the caller that makes it needs the memory for it.
        let answer = Box::pin(ask()).await;
        *last = Some((Instant::now(), answer.clone()));
        answer
    }
}
