//! Paged lists. Items are parsed as they arrive, so that no page is held in memory.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use http::header::{CONNECTION, HeaderValue};
use http_body_util::BodyExt;
use kube::Client;
use kube::api::ListParams;
use kube::core::Request;
use tokio::sync::{Notify, Semaphore};
use tokio::time::Instant;

use super::error::ApiError;
use super::json::Json;
use super::probe::ServerProbe;
use super::request::{BusyWaits, REQUEST_TIMEOUT, open, with_timeout};
use super::splitter::{Position, Splitter};

const PAGE_SIZE: u32 = 500;
/// The API server itself ends a list after a minute.
const PAGE_TIMEOUT: Duration = Duration::from_secs(90);
const PAGE_RETRIES: u32 = 3;
/// Limits memory: reading a page takes up to a megabyte of buffers, and after an outage all kinds are listed at once. A
/// single thread parses the pages, so more readers would be no faster.
const PARALLEL_READERS: usize = 2;

/// Lists the objects of one cluster.
#[derive(Clone)]
pub struct Lister {
    pub client: Client,
    readers: Arc<Semaphore>,
    precedes_watch: bool,
    /// Notified whenever data of any list arrives.
    pub progress: Arc<Notify>,
    pub probe: ServerProbe,
}

impl Lister {
    pub fn new(client: &Client) -> Self {
        Self {
            client: client.clone(),
            readers: Semaphore::new(PARALLEL_READERS).into(),
            precedes_watch: false,
            progress: Arc::default(),
            probe: ServerProbe::new(client),
        }
    }

    /// A lister for lists that are followed by a watch.
    pub fn for_watches(client: &Client) -> Self {
        Self { precedes_watch: true, ..Self::new(client) }
    }

    /// A lister for the watches of a hub. Its outage counts as a failure of each kind, because the operator can work
    /// without it. The watches then resume without a list, which spares a hub that has just come back.
    pub fn for_hub(client: &Client) -> Self {
        Self { probe: ServerProbe::default(), ..Self::for_watches(client) }
    }

    /// A lister that sends its requests through `client`, and shares this one's limits.
    pub fn through(&self, client: Client) -> Self {
        Self { client, ..self.clone() }
    }

    /// Calls `each` with every item, and returns the list's resourceVersion. Unless a watch follows, a page that is cut
    /// off is requested again with a smaller limit, so `each` can see an item twice.
    pub async fn list(
        &self,
        collection: &Request,
        mut params: ListParams,
        mut each: impl FnMut(&Json),
    ) -> Result<String, ApiError> {
        let mut limit = PAGE_SIZE;
        loop {
            params.limit = Some(limit);
            let mut arrived = 0;
            let count_item = |item: &Json| {
                arrived += 1;
                each(item);
            };
            match self.page(collection, &params, count_item).await {
                Ok(position) if position.next.is_empty() => return Ok(position.resource_version),
                Ok(position) => params.continue_token = Some(position.next),
                // Do not retry before a watch. A repeated first page has a newer resourceVersion, so the watch would
                // miss the objects deleted between the two attempts.
                Err(error) if self.precedes_watch => return Err(error),
                // Shrink the page at most 50-fold. Few items arrive from a page that spent its minute waiting for a
                // reader permit, even on a fast connection.
                Err(ApiError::ListCutOff(_)) if limit > 1 => limit = (arrived / 2).clamp(limit.div_ceil(50), limit / 2),
                Err(error) => return Err(error),
            }
        }
    }

    /// Like [`Lister::list`], but calls `each` only once per object.
    pub async fn list_distinct(
        &self,
        collection: &Request,
        params: ListParams,
        mut each: impl FnMut(&Json),
    ) -> Result<(), ApiError> {
        let mut seen = BTreeSet::new();
        let each_once = |item: &Json| {
            if seen.insert(["namespace", "name"].map(|field| item["metadata"][field].name())) {
                each(item);
            }
        };
        self.list(collection, params, each_once).await.map(drop)
    }

    /// Reads one page. Retries after a transient error, provided that the error came quickly and before any item.
    async fn page(
        &self,
        collection: &Request,
        params: &ListParams,
        mut each: impl FnMut(&Json),
    ) -> Result<Position, ApiError> {
        let (mut retries, mut waits) = (0, BusyWaits::default());
        loop {
            let (started, mut has_items) = (Instant::now(), false);
            let note_item = |item: &Json| {
                has_items = true;
                each(item);
            };
            let error = match self.try_page(collection.list(params)?, note_item).await {
                Ok(position) => return Ok(position),
                Err(error) => error,
            };
            if waits.wait(&error).await {
                continue;
            }
            let is_transient = match &error {
                ApiError::Status { code, retry_after, .. } => matches!(code, 429 | 500..=503) && retry_after.is_none(),
                _ => true,
            };
            if !is_transient || has_items || retries == PAGE_RETRIES || started.elapsed() >= REQUEST_TIMEOUT / 3 {
                return Err(error);
            }
            tokio::time::sleep(Duration::from_millis(250 << retries)).await;
            retries += 1;
        }
    }

    async fn try_page(
        &self,
        mut request: http::Request<Vec<u8>>,
        mut each: impl FnMut(&Json),
    ) -> Result<Position, ApiError> {
        if self.precedes_watch {
            // Close an HTTP/1 connection after the page. Its buffers grow to fit a large page, and a watch that reused
            // the connection would never free them.
            request.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        let mut body = with_timeout(PAGE_TIMEOUT, open(&self.client, request)).await?;
        let _permit = self.readers.acquire().await;
        let read = async {
            let mut splitter = Splitter::default();
            while let Some(frame) = body.frame().await {
                if let Some(bytes) = frame?.data_ref() {
                    self.progress.notify_waiters();
                    splitter.push(bytes, &mut each)?;
                }
            }
            splitter.finish(&mut each)
        };
        with_timeout(PAGE_TIMEOUT, read).await.map_err(|cause| ApiError::ListCutOff(cause.into()))
    }
}
