//! The list-and-watch loop.

use std::convert::Infallible;
use std::time::Duration;

use http_body_util::BodyExt;
use kube::api::WatchParams;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::backoff::{GIVE_UP_AFTER, WatchBackoff};
use super::handler::WatchHandler;
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::client::request::{REQUEST_TIMEOUT, open, with_timeout};
use crate::client::splitter::next_value;
use crate::model::CacheStatus;

/// The server ends each watch after this long, and the loop opens a new watch.
const WATCH_SECONDS: u32 = 290;
/// A watch that is still open after this long is assumed to be on a dead connection.
const WATCH_DEADLINE: Duration = Duration::from_secs(300);
/// Keeps a server that ends every watch at once from being polled in a tight loop.
const MIN_WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// A resumed watch first replays the events that it missed, and the server does not mark the end of the replay. The
/// watch counts as caught up after this long without an event, or after `LONGEST_CATCH_UP`.
const CATCH_UP_SILENCE: Duration = Duration::from_millis(200);
const LONGEST_CATCH_UP: Duration = Duration::from_secs(2);

/// Keeps `handler` up to date with `collection`. Never returns.
pub async fn list_and_watch(
    lister: Lister,
    collection: Collection,
    discovery_interval: Duration,
    handler: impl WatchHandler,
) {
    let backoff = WatchBackoff::new(&lister.probe, &handler);
    let mut watch = ListWatch { lister: &lister, collection: &collection, handler: &handler, backoff };
    loop {
        let Err(error) = match collection.served_version(&lister.client).await {
            Ok(Some(version)) => watch.run(version).await,
            Ok(None) => {
                watch.backoff.recover();
                handler.set_status(CacheStatus::NotInstalled);
                sleep(discovery_interval).await;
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
    handler: &'a dyn WatchHandler,
    backoff: WatchBackoff<'a>,
}

/// What came before a watch request.
#[derive(Clone, Copy, PartialEq)]
enum After {
    List,
    Failure,
    NormalEnd,
}

impl ListWatch<'_> {
    /// Lists, and then watches until an error requires a new list.
    async fn run(&mut self, version: &'static str) -> Result<Infallible, ApiError> {
        let (mut resource_version, mut after) = (self.list(version).await?, After::List);
        loop {
            let opened = Instant::now();
            match self.watch(version, &mut resource_version, after).await {
                Ok(()) => {
                    after = After::NormalEnd;
                    sleep_until(opened + MIN_WATCH_INTERVAL).await;
                }
                // 504 means that the resourceVersion is newer than the server's, as happens after an etcd restore.
                Err(error @ (ApiError::Status { code: 403 | 404 | 410 | 504, .. } | ApiError::InvalidResponse)) => {
                    return Err(error);
                }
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
        self.handler.begin_list();
        tokio::select! {
            listed = self.collection.list(self.lister, version, apply) => listed,
            never = watchdog => never,
        }
    }

    /// Makes one watch request, and handles its events until the server ends it.
    async fn watch(
        &mut self,
        version: &'static str,
        resource_version: &mut String,
        after: After,
    ) -> Result<(), ApiError> {
        let params = WatchParams { field_selector: self.collection.fields.map(Into::into), ..WatchParams::default() };
        let request = self.collection.url(version).watch(&params.timeout(WATCH_SECONDS), resource_version)?;
        let mut body = with_timeout(REQUEST_TIMEOUT, open(&self.lister.client, request)).await?;
        let opened = Instant::now();
        self.backoff.recover();
        // Report Synced only once the watch is open: with permission to list but not to watch, the cache would go
        // stale.
        if after == After::List {
            self.handler.set_status(CacheStatus::Synced);
        }

        let (mut is_catching_up, mut unparsed) = (after == After::Failure, Vec::new());
        loop {
            let caught_up_at = (Instant::now() + CATCH_UP_SILENCE).min(opened + LONGEST_CATCH_UP);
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
            if is_catching_up && Instant::now() >= caught_up_at {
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
