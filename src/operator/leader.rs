//! Leader election on a Lease, by compare-and-swap.
//!
//! No two clocks are compared. A follower takes over once it has seen the Lease unchanged for the Lease's whole
//! duration. The leader stops writing two thirds of that duration after it *began* its last successful renewal, so it
//! always stops first.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use tokio::time::{Instant, sleep};

use super::cluster::ClusterRuntime;
use super::coverage;
use super::lease::LeaseApi;
use crate::api::LEASE_NAME;
use crate::client::error::ApiError;
use crate::client::request::with_timeout;

/// How soon a follower notices a released Lease.
const FOLLOWER_POLL: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Elector {
    lease: LeaseApi,
    candidate: Candidate,
}

/// Decides when this replica may write the Lease.
struct Candidate {
    identity: String,
    duration: Duration,
    /// The resourceVersion of a Lease that another replica holds, and when we first saw that version.
    observed: Option<(Option<String>, Instant)>,
}

impl Elector {
    pub fn new(lease: LeaseApi, duration: Duration) -> Self {
        let host = ["POD_NAME", "HOSTNAME"]
            .iter()
            .find_map(|name| std::env::var(name).ok())
            .unwrap_or_else(|| LEASE_NAME.into());
        let identity = format!("{host}_{:08x}", getrandom::u32().unwrap_or(std::process::id()));
        Self { lease, candidate: Candidate { identity, duration, observed: None } }
    }

    /// Never returns.
    pub async fn run(&mut self, cluster: &ClusterRuntime) {
        let duration = self.candidate.duration;
        let (mut was_leader, mut is_failing) = (false, false);
        loop {
            let began = Instant::now();
            // A replica whose caches have not synced would hold the Lease without being able to act.
            let may_acquire = cluster.has_synced();
            let attempt = with_timeout(duration / 3, self.attempt(may_acquire, cluster)).await;
            let had_lapsed = !cluster.fence.is_open();
            match &attempt {
                Ok(true) => cluster.fence.open_until(began + duration * 2 / 3),
                Ok(false) => cluster.fence.close(),
                Err(error) if !is_failing && !error.has_code(409) => {
                    tracing::warn!(%error, "cannot read or write the Lease")
                }
                Err(_) => {}
            }
            is_failing = attempt.is_err();
            let is_leader = cluster.fence.is_open();
            if is_leader && had_lapsed {
                tracing::info!(identity = self.candidate.identity, "leading");
                cluster.start_resync(&mut cluster.state.lock());
            } else if was_leader && !is_leader {
                tracing::warn!(identity = self.candidate.identity, "no longer leading");
            }
            was_leader = is_leader;
            let renew_interval = duration * 2 / 15;
            sleep(match (is_leader, is_failing) {
                (true, _) => renew_interval,
                (false, true) => renew_interval.min(LONGEST_RETRY),
                (false, false) => renew_interval.min(FOLLOWER_POLL),
            })
            .await;
        }
    }

    /// Tries to acquire or renew the Lease. Returns true if we hold it.
    async fn attempt(&mut self, may_acquire: bool, cluster: &ClusterRuntime) -> Result<bool, ApiError> {
        let current = self.lease.read().await?;
        let Some(spec) = self.candidate.spec_to_write(current.as_ref(), may_acquire, Instant::now()) else {
            return Ok(false);
        };
        self.lease.write(current, Some(spec), Some(&coverage::current(cluster))).await?;
        Ok(true)
    }

    /// Lets another replica take over at once. Call it only after the last write.
    pub async fn release(self) {
        let release = async {
            loop {
                match self.attempt_release().await {
                    // A renewal that was cancelled at shutdown can still reach the server and cause a conflict.
                    Err(ApiError::Status { code: 409, .. }) => {}
                    Err(ApiError::Status { code: 404, .. }) => return Ok(()),
                    outcome => return outcome,
                }
            }
        };
        if let Err(error) = with_timeout(RELEASE_TIMEOUT, release).await {
            tracing::warn!(%error, "cannot release the Lease; it will expire");
        }
    }

    async fn attempt_release(&self) -> Result<(), ApiError> {
        let lease = self.lease.read().await?;
        match lease.as_ref().and_then(|lease| lease.spec.clone()) {
            Some(spec) if spec.holder_identity.as_ref() == Some(&self.candidate.identity) => {
                self.lease.write(lease, Some(LeaseSpec { holder_identity: Some(String::new()), ..spec }), None).await
            }
            _ => Ok(()),
        }
    }
}

impl Candidate {
    /// The spec that acquires or renews the Lease, or `None` if this replica must wait.
    fn spec_to_write(&mut self, lease: Option<&Lease>, may_acquire: bool, now: Instant) -> Option<LeaseSpec> {
        let Some(lease) = lease else {
            // If the Lease was deleted while another replica held it, that replica may not have noticed yet.
            let has_waited = self.observed.as_ref().is_none_or(|(_, since)| now - *since >= self.duration);
            return (may_acquire && has_waited).then(|| self.our_spec(None, 0));
        };
        let (spec, version) = (lease.spec.clone().unwrap_or_default(), lease.metadata.resource_version.clone());
        let (holder, transitions) = (spec.holder_identity.unwrap_or_default(), spec.lease_transitions.unwrap_or(0));
        if holder == self.identity {
            self.observed = None;
            return Some(self.our_spec(spec.acquire_time, transitions));
        }
        self.observed.take_if(|(seen, _)| *seen != version);
        let (_, unchanged_since) = self.observed.get_or_insert((version, now));
        let seconds = spec.lease_duration_seconds.and_then(|seconds| seconds.try_into().ok());
        let has_expired = now - *unchanged_since >= seconds.map_or(self.duration, Duration::from_secs);
        let is_free = holder.is_empty() || has_expired;
        (may_acquire && is_free).then(|| self.our_spec(None, transitions.checked_add(1).unwrap_or(0)))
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
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Its `renewTime` is long past, which must not matter.
    fn lease(holder: &str, version: &str) -> Option<Lease> {
        let spec = json!({
            "holderIdentity": holder, "leaseDurationSeconds": 20, "leaseTransitions": 3,
            "renewTime": "2001-01-01T00:00:00.000000Z",
        });
        Some(serde_json::from_value(json!({"metadata": {"resourceVersion": version}, "spec": spec})).unwrap())
    }

    /// Shows one candidate each Lease at its time in seconds. Returns the `leaseTransitions` that it would write.
    fn writes<const N: usize>(may_acquire: bool, seen: [(u64, Option<Lease>); N]) -> [Option<i32>; N] {
        let mut candidate = Candidate { identity: "us".into(), duration: Duration::from_secs(15), observed: None };
        let start = Instant::now();
        seen.map(|(at, lease)| {
            candidate.spec_to_write(lease.as_ref(), may_acquire, start + Duration::from_secs(at))?.lease_transitions
        })
    }

    #[test]
    fn a_follower_waits_for_the_holders_duration_after_the_last_renewal_that_it_saw() {
        let seen = [(0, "1"), (19, "2"), (38, "2"), (39, "2")].map(|(at, version)| (at, lease("other", version)));
        assert_eq!(writes(true, seen), [None, None, None, Some(4)]);
    }

    #[test]
    fn a_released_or_absent_lease_is_taken_at_once() {
        assert_eq!(writes(true, [(0, lease("", "1"))]), [Some(4)]);
        assert_eq!(writes(true, [(0, None)]), [Some(0)]);
    }

    #[test]
    fn a_lease_that_was_deleted_under_another_leader_is_not_taken_at_once() {
        assert_eq!(writes(true, [(0, lease("other", "1")), (14, None), (15, None)]), [None, None, Some(0)]);
    }

    #[test]
    fn a_replica_without_synced_caches_renews_but_does_not_acquire() {
        assert_eq!(writes(false, [(0, None), (1, lease("", "1")), (2, lease("us", "2"))]), [None, None, Some(3)]);
    }
}
