//! Leadership on a Lease, by compare-and-swap.
//!
//! No two clocks are compared. A follower takes over when it has seen the Lease unchanged for its whole duration.
//! The leader stops two thirds of that after it *began* its last successful renewal, and so always earlier.

use std::time::Duration;

use jiff::Timestamp;
use kube::Client;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::shared::Shared;
use crate::act::Writer;
use crate::observe::{ApiError, collection_path, get, named_path, within};

const API_VERSION: &str = "coordination.k8s.io/v1";
const NAME: &str = "syncproof";
/// How soon a follower notices a released Lease.
const FOLLOWER_POLL: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Elector {
    client: Client,
    writer: Writer,
    namespace: String,
    identity: String,
    duration: Duration,
    /// The Lease's resourceVersion, and since when we have seen it.
    observed: Option<(Value, Instant)>,
}

impl Elector {
    pub fn new(client: Client, namespace: &str, duration: Duration) -> Self {
        let host =
            ["POD_NAME", "HOSTNAME"].iter().find_map(|name| std::env::var(name).ok()).unwrap_or_else(|| NAME.into());
        let identity = format!("{host}_{:08x}", getrandom::u32().unwrap_or(std::process::id()));
        Self {
            writer: Writer::unfenced(client.clone()),
            client,
            namespace: namespace.to_owned(),
            identity,
            duration,
            observed: None,
        }
    }

    /// Never returns.
    pub async fn run(&mut self, shared: &Shared) {
        let (mut led, mut failing) = (false, false);
        loop {
            let began = Instant::now();
            // A replica whose caches are not full would lead without acting.
            let may_acquire = shared.ready.load(std::sync::atomic::Ordering::Relaxed);
            let attempt = within(self.duration / 3, self.attempt(may_acquire)).await;
            let had_lapsed = !shared.fence.is_open();
            match &attempt {
                Ok(true) => shared.fence.open_until(began + self.duration * 2 / 3),
                Ok(false) => shared.fence.close(),
                Err(error) if !failing && error.code != 409 => tracing::warn!(%error, "cannot read or write the Lease"),
                Err(_) => {}
            }
            failing = attempt.is_err();
            let leads = shared.fence.is_open();
            if leads && had_lapsed {
                tracing::info!(identity = self.identity, "leading");
                shared.judge_everything();
            } else if led && !leads {
                tracing::warn!(identity = self.identity, "no longer leading");
            }
            led = leads;
            let pause = self.duration * 2 / 15;
            sleep(if leads {
                pause
            } else if failing {
                pause.min(LONGEST_RETRY)
            } else {
                pause.min(FOLLOWER_POLL)
            })
            .await;
        }
    }

    /// Returns whether we hold the Lease now.
    async fn attempt(&mut self, may_acquire: bool) -> Result<bool, ApiError> {
        let now = micro_time();
        let claim = |acquired: &Value, transitions: i64| {
            json!({
                "holderIdentity": self.identity,
                "leaseDurationSeconds": self.duration.as_secs_f64().ceil() as u64,
                "acquireTime": acquired,
                "renewTime": now,
                "leaseTransitions": transitions,
            })
        };
        let mut lease = match get(&self.client, &self.path()).await {
            Ok(answer) => answer.value(),
            Err(ApiError { code: 404, .. }) => {
                // If it was deleted under a leader, that one may not have noticed yet.
                let waited = self.observed.as_ref().is_none_or(|(_, since)| since.elapsed() >= self.duration);
                if !may_acquire || !waited {
                    return Ok(false);
                }
                let lease = json!({ "apiVersion": API_VERSION, "kind": "Lease", "metadata": { "name": NAME }, "spec": claim(&now, 0) });
                return self
                    .writer
                    .create(&collection_path(API_VERSION, "leases", &self.namespace), &lease)
                    .await
                    .map(|_| true);
            }
            Err(error) => return Err(error),
        };

        let (spec, version) = (&lease["spec"], &lease["metadata"]["resourceVersion"]);
        let since =
            self.observed.as_ref().filter(|(seen, _)| seen == version).map_or_else(Instant::now, |(_, since)| *since);
        let (holder, transitions) =
            (spec["holderIdentity"].as_str().unwrap_or_default(), spec["leaseTransitions"].as_i64().unwrap_or(0));
        let lasts = spec["leaseDurationSeconds"].as_u64().map_or(self.duration, Duration::from_secs);
        let renewed = match holder {
            _ if holder == self.identity => Some(claim(&spec["acquireTime"], transitions)),
            _ if may_acquire && (holder.is_empty() || since.elapsed() >= lasts) => {
                Some(claim(&now, (transitions + 1) % i64::from(i32::MAX)))
            }
            _ => None,
        };
        self.observed = (holder != self.identity).then(|| (version.clone(), since));
        let (Some(spec), Some(fields)) = (renewed, lease.as_object_mut()) else { return Ok(false) };
        fields.insert("spec".into(), spec);
        self.writer.replace(&self.path(), &lease).await.map(|_| true)
    }

    /// Lets another replica take over at once. Call it only after the last write.
    pub async fn release(self) {
        let release = async {
            loop {
                match self.attempt_release().await {
                    // A renewal that was abandoned at shutdown can still arrive.
                    Err(ApiError { code: 409, .. }) => {}
                    Err(ApiError { code: 404, .. }) => return Ok(()),
                    outcome => return outcome,
                }
            }
        };
        if let Err(error) = within(RELEASE_TIMEOUT, release).await {
            tracing::warn!(%error, "cannot release the Lease; it will expire");
        }
    }

    async fn attempt_release(&self) -> Result<(), ApiError> {
        let mut lease = get(&self.client, &self.path()).await?.value();
        if lease["spec"]["holderIdentity"] == self.identity.as_str() {
            lease["spec"]["holderIdentity"] = "".into();
            self.writer.replace(&self.path(), &lease).await?;
        }
        Ok(())
    }

    fn path(&self) -> String {
        named_path(API_VERSION, "leases", &self.namespace, NAME)
    }
}

fn micro_time() -> Value {
    format!("{:.6}", Timestamp::now()).into()
}
