//! Leadership on a Lease, by compare-and-swap.
//!
//! No two clocks are compared. A follower takes over when it has seen the Lease unchanged for its whole duration.
//! The leader stops two thirds of that after it *began* its last successful renewal, and so always earlier.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use kube::Client;

use super::cluster::ClusterRuntime;
use crate::client::error::ApiError;
use crate::client::request::{get, within};
use crate::client::urls::{ObjectUrl, collection_url_of};
use crate::client::writer::Writer;

use tokio::time::{Instant, sleep};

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
    observed: Option<(Option<String>, Instant)>,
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
    pub async fn run(&mut self, cluster: &ClusterRuntime) {
        let (mut led, mut failing) = (false, false);
        loop {
            let began = Instant::now();
            // A replica whose caches are not full would lead without acting.
            let may_acquire = cluster.has_synced();
            let attempt = within(self.duration / 3, self.attempt(may_acquire)).await;
            let had_lapsed = !cluster.fence.is_open();
            match &attempt {
                Ok(true) => cluster.fence.open_until(began + self.duration * 2 / 3),
                Ok(false) => cluster.fence.close(),
                Err(error) if !failing && !error.has_code(409) => {
                    tracing::warn!(%error, "cannot read or write the Lease")
                }
                Err(_) => {}
            }
            failing = attempt.is_err();
            let leads = cluster.fence.is_open();
            if leads && had_lapsed {
                tracing::info!(identity = self.identity, "leading");
                cluster.start_resync(&mut cluster.state.lock());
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
        let mut lease: Lease = match get(&self.client, self.url()).await {
            Ok(response) => response.typed()?,
            Err(error) if error.has_code(404) => {
                // If the Lease was deleted under a leader, that leader may not have noticed yet.
                let has_waited = self.observed.as_ref().is_none_or(|(_, since)| since.elapsed() >= self.duration);
                if !may_acquire || !has_waited {
                    return Ok(false);
                }
                let metadata = ObjectMeta { name: Some(NAME.into()), ..ObjectMeta::default() };
                let lease = Lease { metadata, spec: Some(self.our_spec(None, 0)) };
                return self.writer.create(&collection_url_of::<Lease>(&self.namespace), &lease).await.map(|_| true);
            }
            Err(error) => return Err(error),
        };

        let (spec, version) = (lease.spec.take().unwrap_or_default(), lease.metadata.resource_version.clone());
        let (holder, transitions) = (spec.holder_identity.unwrap_or_default(), spec.lease_transitions.unwrap_or(0));
        if holder == self.identity {
            self.observed = None;
            lease.spec = Some(self.our_spec(spec.acquire_time, transitions));
        } else {
            self.observed.take_if(|(seen, _)| *seen != version);
            let (_, unchanged_since) = self.observed.get_or_insert((version, Instant::now()));
            let seconds = spec.lease_duration_seconds.and_then(|seconds| seconds.try_into().ok());
            let has_expired = unchanged_since.elapsed() >= seconds.map_or(self.duration, Duration::from_secs);
            if !may_acquire || !(holder.is_empty() || has_expired) {
                return Ok(false);
            }
            lease.spec = Some(self.our_spec(None, transitions.checked_add(1).unwrap_or(0)));
        }
        self.writer.replace(&self.url(), &lease).await.map(|_| true)
    }

    /// The spec of a Lease that we renew now. `acquired` is `None` if we also acquire it now.
    fn our_spec(&self, acquired: Option<MicroTime>, transitions: i32) -> LeaseSpec {
        let now = MicroTime(k8s_openapi::jiff::Timestamp::now());
        LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(self.duration.as_secs_f64().ceil() as i32),
            acquire_time: acquired.or(Some(now.clone())),
            renew_time: Some(now),
            lease_transitions: Some(transitions),
            ..LeaseSpec::default()
        }
    }

    /// Lets another replica take over at once. Call it only after the last write.
    pub async fn release(self) {
        let release = async {
            loop {
                match self.attempt_release().await {
                    // A renewal that was abandoned at shutdown can still arrive.
                    Err(ApiError::Status { code: 409, .. }) => {}
                    Err(ApiError::Status { code: 404, .. }) => return Ok(()),
                    outcome => return outcome,
                }
            }
        };
        if let Err(error) = within(RELEASE_TIMEOUT, release).await {
            tracing::warn!(%error, "cannot release the Lease; it will expire");
        }
    }

    async fn attempt_release(&self) -> Result<(), ApiError> {
        let mut lease: Lease = get(&self.client, self.url()).await?.typed()?;
        if let Some(spec) = lease.spec.as_mut().filter(|spec| spec.holder_identity.as_ref() == Some(&self.identity)) {
            spec.holder_identity = Some(String::new());
            self.writer.replace(&self.url(), &lease).await?;
        }
        Ok(())
    }

    fn url(&self) -> ObjectUrl {
        ObjectUrl::new(collection_url_of::<Lease>(&self.namespace), NAME)
    }
}
