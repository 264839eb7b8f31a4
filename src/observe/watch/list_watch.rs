//! The list-and-watch loop.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use kube::api::WatchParams;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::backoff::{GIVE_UP_AFTER, WatchBackoff};
use super::handler::WatchHandler;
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::client::recent::Recent;
use crate::client::request::{REQUEST_TIMEOUT, open, with_timeout};
use crate::client::splitter::next_value;
use crate::model::CacheStatus;

/// The server ends each watch after this long, and the loop opens a new watch.
const WATCH_TIMEOUT: Duration = Duration::from_secs(50);
/// A watch that is still open after this long is assumed to have been dropped on the way.
const WATCH_DEADLINE: Duration = Duration::from_secs(60);
/// A watch that the server ends sooner than this was interrupted.
const SHORTEST_FULL_WATCH: Duration = Duration::from_secs(45);
/// How many namespaces may list one kind at once.
const PARALLEL_LISTS: usize = 2;
/// Keeps a server that ends every watch at once from being polled in a tight loop.
const MIN_WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// A resumed watch first replays the events that it missed, and the server does not mark the end of the replay. The
/// watch counts as caught up after this long without an event, or once it has the server's resourceVersion.
const CATCH_UP_SILENCE: Duration = Duration::from_millis(200);

/// What the watches of one kind in different namespaces share.
#[derive(Clone)]
pub struct SharedByKind {
    discovery_interval: Duration,
    served_version: Recent<Result<Option<&'static str>, ApiError>>,
    lists: Arc<Semaphore>,
}

impl SharedByKind {
    pub fn new(discovery_interval: Duration) -> Self {
        Self { discovery_interval, served_version: Recent::default(), lists: Semaphore::new(PARALLEL_LISTS).into() }
    }
}

/// Keeps `handler` up to date with `collection`. Never returns.
pub async fn list_and_watch(lister: Lister, shared: SharedByKind, collection: Collection, handler: impl WatchHandler) {
    let backoff = WatchBackoff::new(&lister.probe, &handler);
    let mut watch =
        ListWatch { lister: &lister, collection: &collection, lists: &shared.lists, handler: &handler, backoff };
    loop {
        let Err(error) = match shared.served_version.or_ask(|| collection.served_version(&lister.client)).await {
            Ok(Some(version)) => watch.run(version).await,
            Ok(None) => {
                watch.backoff.recover();
                handler.set_status(CacheStatus::NotInstalled);
                sleep(shared.discovery_interval).await;
                continue;
            }
            Err(error) => Err(error),
        };
        watch.backoff.fail(&error).await;
    }
}

struct ListWatch<'a> {
    lister: &'a Lister,
    collection: &'a Collection,
    lists: &'a Semaphore,
    handler: &'a dyn WatchHandler,
    backoff: WatchBackoff<'a>,
}

/// What came before a watch request.
#[derive(Clone, Copy, PartialEq)]
enum After {
    List,
    Failure,
    EarlyEnd,
    NormalEnd,
}

impl ListWatch<'_> {
    /// Lists, and then watches until an error requires a new list.
    async fn run(&mut self, version: &'static str) -> Result<Infallible, ApiError> {
        let (mut resource_version, mut after) = (Box::pin(self.list(version)).await?, After::List);
        loop {
            let opened = Instant::now();
            match self.watch(version, &mut resource_version, after).await {
                Ok(()) => {
                    after = if opened.elapsed() < SHORTEST_FULL_WATCH { After::EarlyEnd } else { After::NormalEnd };
                    sleep_until(opened + MIN_WATCH_INTERVAL).await;
                }
                // 504 means that the resourceVersion is newer than the server's.
                Err(error @ (ApiError::Status { code: 403 | 404 | 410 | 504, .. } | ApiError::InvalidResponse)) => {
                    return Err(error);
                }
                // etcd may be restored during an outage, and be past our resourceVersion again when the server answers.
                Err(error) if error.may_be_outage() && self.lister.probe.is_down().await => return Err(error),
                Err(error) => {
                    after = After::Failure;
                    self.backoff.fail(&error).await;
                }
            }
        }
    }

    /// Lists the collection into the handler. If no list receives data for `GIVE_UP_AFTER` although the API server is
    /// up, the kind becomes Unavailable so that reconciles stop waiting for it. The list itself continues. The progress
    /// of other lists counts, because this one may only be waiting for its turn to be read.
    async fn list(&self, version: &'static str) -> Result<String, ApiError> {
        let apply = |item: &Json| self.handler.apply(version, item);
        let watchdog = async {
            loop {
                if timeout(GIVE_UP_AFTER, self.lister.progress.notified()).await.is_err()
                    && !self.lister.probe.is_down().await
                {
                    self.handler.set_error(Some(&ApiError::Timeout));
                    self.handler.set_status(CacheStatus::Unavailable);
                }
            }
        };
        let list = async {
            let _permit = self.lists.acquire().await;
            self.collection.list(self.lister, version, apply).await
        };
        self.handler.begin_list();
        tokio::select! {
            listed = list => listed,
            never = watchdog => never,
        }
    }

    /// Returns the server's resourceVersion, and fails if etcd has gone back to before ours. The server would accept a
    /// watch from there, and leave out every change until it has caught up.
    async fn check_for_restore(&self, version: &'static str, resource_version: &str) -> Result<Option<i64>, ApiError> {
        let current = self.collection.current_resource_version(&self.lister.client, version).await?;
        if current.zip(resource_version.parse().ok()).is_some_and(|(current, ours)| current < ours) {
            return Err(ApiError::status(
                504,
                "Timeout",
                "resourceVersions have gone back, as they do when etcd is restored",
            ));
        }
        Ok(current)
    }

    /// Makes one watch request, and handles its events until the server ends it.
    async fn watch(
        &mut self,
        version: &'static str,
        resource_version: &mut String,
        after: After,
    ) -> Result<(), ApiError> {
        let replay_end = match after {
            After::Failure | After::EarlyEnd => Box::pin(self.check_for_restore(version, resource_version)).await?,
            After::List | After::NormalEnd => None,
        };
        let (field_selector, label_selector) = (self.collection.fields.map(Into::into), self.collection.labels.clone());
        let params = WatchParams { field_selector, label_selector, ..WatchParams::default() };
        let request =
            self.collection.url(version).watch(&params.timeout(WATCH_TIMEOUT.as_secs() as u32), resource_version)?;
        let mut body = Box::pin(with_timeout(REQUEST_TIMEOUT, open(&self.lister.client, request))).await?;
        let opened = Instant::now();
        self.backoff.recover();
        // Report Synced only once the watch is open: with permission to list but not to watch, the cache would go
        // stale.
        if after == After::List {
            self.handler.set_status(CacheStatus::Synced);
        }

        let (mut is_catching_up, mut unparsed) = (after == After::Failure, Vec::new());
        loop {
            let caught_up_at = Instant::now() + CATCH_UP_SILENCE;
            let frame =
                timeout_at(if is_catching_up { caught_up_at } else { opened + WATCH_DEADLINE }, body.frame()).await;
            match frame {
                Ok(Some(frame)) => self.handle_bytes(
                    frame?.data_ref().map_or(&[], |bytes| bytes),
                    &mut unparsed,
                    version,
                    resource_version,
                )?,
                Ok(None) if is_catching_up => {
                    return Err(ApiError::Connection("the watch ended immediately after it was opened".into()));
                }
                Ok(None) => return Ok(()),
                Err(_) if is_catching_up => {}
                Err(_) => return Err(ApiError::Timeout),
            }
            if is_catching_up && (Instant::now() >= caught_up_at || resource_version.parse().ok() >= replay_end) {
                is_catching_up = false;
                self.handler.set_status(CacheStatus::Synced);
            }
        }
    }

    /// Each event is one line. `unparsed` holds the start of a line whose end has not arrived.
    fn handle_bytes(
        &self,
        bytes: &[u8],
        unparsed: &mut Vec<u8>,
        version: &'static str,
        resource_version: &mut String,
    ) -> Result<(), ApiError> {
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            unparsed.extend_from_slice(part);
            if !part.ends_with(b"\n") {
                break;
            }
            let line = std::mem::take(unparsed);
            let (event, _) = next_value(&line)?.ok_or(ApiError::InvalidResponse)?;
            let object = &event["object"];
            match event["type"].str() {
                "ADDED" | "MODIFIED" => self.handler.apply(version, object),
                "DELETED" => self.handler.delete(object),
                "ERROR" => {
                    let code = object["code"].int().and_then(|code| code.try_into().ok()).unwrap_or(500);
                    return Err(ApiError::status(code, object["reason"].str(), object["message"].str()));
                }
                // A bookmark carries only a newer resourceVersion.
                _ => {}
            }
            if let Some(newer) = object["metadata"]["resourceVersion"].non_empty() {
                newer.clone_into(resource_version);
            }
        }
        Ok(())
    }
}
