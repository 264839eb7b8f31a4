//! Reads the objects that a sync loop names, so that `SyncLoop` can name the field and its other writer.
//!
//! This runs beside the controller, which never waits for it. It sends no request while no app loops.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::cluster::ClusterRuntime;
use crate::model::ObjectKey;
use crate::observe::loops::{looping_objects, read_evidence};

const POLL: Duration = Duration::from_secs(2);
/// Just after a sync, the other writer may not have written yet. So a read that names no field is repeated, after a
/// delay that doubles.
const FIRST_RETRY: Duration = Duration::from_secs(4);
const REFRESH: Duration = Duration::from_secs(5 * 60);
/// The evidence outlasts the moments in which the app is Synced.
const KEPT_FOR: Duration = Duration::from_secs(15 * 60);

struct Reading {
    at: Instant,
    delay: Duration,
}

pub async fn run(cluster: Arc<ClusterRuntime>) {
    let mut readings: BTreeMap<ObjectKey, Reading> = BTreeMap::new();
    loop {
        sleep(POLL).await;
        let looping = {
            let store = &mut cluster.state.lock().store;
            readings.retain(|_, reading| reading.at.elapsed() < KEPT_FOR);
            store.other_writers.retain(|object, _| readings.contains_key(object));
            store.autoscalers.retain(|object, _| readings.contains_key(object));
            if cluster.is_active() { looping_objects(store, &cluster.settings.checks) } else { Vec::new() }
        };
        for (app, entry) in looping {
            let earlier = readings.get(&entry.key());
            if earlier.is_some_and(|reading| reading.at.elapsed() < reading.delay) {
                continue;
            }
            let mut delay = earlier.map_or(FIRST_RETRY, |reading| (reading.delay * 2).min(REFRESH));
            if let Some(evidence) = read_evidence(&cluster.client, &entry).await {
                let store = &mut cluster.state.lock().store;
                if evidence.names_a_field() {
                    delay = REFRESH;
                }
                if evidence.names_a_field() || !store.other_writers.contains_key(&entry.key()) {
                    evidence.store(&entry, store);
                    cluster.queue.add(app);
                }
            }
            readings.insert(entry.key(), Reading { at: Instant::now(), delay });
        }
    }
}
