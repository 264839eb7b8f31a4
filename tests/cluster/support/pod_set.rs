//! Simulates another operator, which owns its pods directly and creates each one again when it is gone.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use super::*;

/// The subject of the report about a [`PodSet`].
pub const KAFKA: &str = "strimzipodset.core.strimzi.io/kafka";

/// The controller stops when this is dropped.
pub struct PodSet(Sender<()>);

impl Namespace {
    /// Keeps `count` copies of `template`, from `kafka-0` on, and waits until they are ready.
    #[track_caller]
    pub fn pod_set(&self, template: Value, count: usize) -> PodSet {
        let owner = self.apply(object("StrimziPodSet", "kafka"));
        let member = |index| template.clone().with("/metadata/name", format!("kafka-{index}")).controlled_by(&owner);
        let pods = Vec::from_iter((0..count).map(member));
        let (api, path, wanted) = (self.cluster.api.clone(), self.path("pod"), pods.clone());
        let (running, stopped) = mpsc::channel();
        std::thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_millis(300)) == Err(RecvTimeoutError::Timeout) {
                wanted.iter().for_each(|pod| drop(api.post(&path, pod)));
            }
        });
        pods.iter().for_each(|pod| drop(self.wait_for(&pod.id(), "to be ready", Value::is_ready)));
        PodSet(running)
    }
}
