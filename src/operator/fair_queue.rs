//! Shares work between namespaces, so that a namespace with much work, or with work that hangs, delays no other.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::pin::pin;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, Stream, StreamExt};

use crate::model::Name;

/// How many items may run beyond the limit. Each is for a namespace that has no other item running.
const RESERVE: usize = 16;

/// A queue that serves its namespaces in turn, and limits how many of its items run at once.
pub struct FairQueue<T> {
    waiting: BTreeMap<Name, VecDeque<T>>,
    served_last: Name,
    /// The namespace of each running item.
    running: Vec<Name>,
    limit: usize,
}

impl<T> FairQueue<T> {
    pub fn new(limit: usize) -> Self {
        Self { waiting: BTreeMap::new(), served_last: Name::default(), running: Vec::new(), limit }
    }

    pub fn push(&mut self, namespace: &str, item: T) {
        self.waiting.entry(namespace.into()).or_default().push_back(item);
    }

    /// The oldest item of the next namespace that has room.
    pub fn pop(&mut self) -> Option<T> {
        let later = self.waiting.range::<Name, _>((Bound::Excluded(&self.served_last), Bound::Unbounded));
        self.served_last =
            later.chain(&self.waiting).map(|(namespace, _)| namespace).find(|it| self.has_room(it))?.clone();
        let items = self.waiting.get_mut(&self.served_last)?;
        let item = items.pop_front();
        if items.is_empty() {
            self.waiting.remove(&self.served_last);
        }
        item
    }

    pub fn has_room(&self, namespace: &str) -> bool {
        let running = self.running.len();
        running < self.limit || (running < self.limit + RESERVE && self.running.iter().all(|other| other != namespace))
    }

    pub fn start(&mut self, namespace: &str) {
        self.running.push(namespace.into());
    }

    pub fn finish(&mut self, namespace: &str) {
        if let Some(index) = self.running.iter().position(|other| other == namespace) {
            self.running.swap_remove(index);
        }
    }
}

/// Runs `work` for each item of the stream, through a [`FairQueue`].
pub async fn for_each<T, F: Future<Output = ()>>(
    items: impl Stream<Item = T>,
    limit: usize,
    namespace_of: fn(&T) -> &Name,
    work: impl Fn(T) -> F,
) {
    let (mut items, mut queue, mut running) = (pin!(items), FairQueue::new(limit), FuturesUnordered::new());
    loop {
        while let Some(item) = queue.pop() {
            let namespace = namespace_of(&item).clone();
            queue.start(&namespace);
            running.push(work(item).map(|()| namespace));
        }
        tokio::select! {
            Some(namespace) = running.next() => queue.finish(&namespace),
            Some(item) = items.next() => queue.push(&namespace_of(&item).clone(), item),
            else => return,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::{Instant, sleep};

    use super::*;

    #[test]
    fn namespaces_take_turns() {
        let mut queue = FairQueue::new(1);
        ["a1", "a2", "a3", "b1", "c1", "c2"].into_iter().for_each(|item| queue.push(&item[..1], item));
        assert_eq!(std::iter::from_fn(|| queue.pop()).collect::<Vec<_>>(), ["a1", "b1", "c1", "a2", "c2", "a3"]);
    }

    #[tokio::test(start_paused = true)]
    async fn work_that_hangs_in_one_namespace_delays_only_that_namespace() {
        let (began, ended) = (Instant::now(), parking_lot::Mutex::new(Vec::new()));
        let items = ["hung"; 4].into_iter().chain(["good"; 2]).map(Name::from);
        for_each(
            futures::stream::iter(items),
            2,
            |namespace| namespace,
            async |namespace| {
                sleep(Duration::from_secs(if namespace == "hung" { 10 } else { 1 })).await;
                ended.lock().push(began.elapsed().as_secs());
            },
        )
        .await;
        assert_eq!(*ended.lock(), [1, 2, 10, 10, 20, 20]);
    }
}
