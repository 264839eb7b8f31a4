//! Paged lists. Items are parsed as they arrive, so that no page is held in memory.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use http::header::{CONNECTION, HeaderValue};
use http_body_util::BodyExt;
use kube::Client;
use kube::api::ListParams;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::error::ApiError;
use super::json::Json;
use super::request::{BusyWaits, REQUEST_TIMEOUT, open, within};
use super::splitter::{Position, Splitter};

use kube::core::Request;

const PAGE_SIZE: u32 = 500;
/// The API server itself ends a list after a minute.
const PAGE_TIMEOUT: Duration = Duration::from_secs(90);
const PAGE_RETRIES: u32 = 3;
/// Each page being read takes up to a megabyte of buffers, and after an outage all kinds list at once. One thread
/// parses them, so more readers would be no faster.
const PARALLEL_READERS: usize = 2;

/// Lists the objects of one cluster.
#[derive(Clone)]
pub struct Lister {
    pub client: Client,
    readers: Arc<Semaphore>,
    precedes_watch: bool,
}

impl Lister {
    pub fn new(client: &Client) -> Self {
        Self { client: client.clone(), readers: Semaphore::new(PARALLEL_READERS).into(), precedes_watch: false }
    }

    /// For lists that a watch follows.
    pub fn for_watches(client: &Client) -> Self {
        Self { precedes_watch: true, ..Self::new(client) }
    }

    /// Calls `each` with every item, and returns the list's resourceVersion. A page that is cut off is requested again
    /// in smaller pages, so an item can come twice.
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
                // A first page that is requested again is a newer snapshot, and the watch would miss what was deleted
                // in between.
                Err(error) if self.precedes_watch => return Err(error),
                // The lower bound is for a page that spent its minute waiting for a reader, of which few items arrive.
                Err(ApiError::ListCutOff(_)) if limit > 1 => limit = (arrived / 2).clamp(limit.div_ceil(50), limit / 2),
                Err(error) => return Err(error),
            }
        }
    }

    /// The same for a caller that collects the items: it gets each one once.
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

    /// Reads one page. It is retried after a transient error, provided that the error came quickly and before any item.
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
            // A connection keeps the buffers that a large page made it grow. A watch that reused it would never free them.
            request.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        let mut body = within(PAGE_TIMEOUT, open(&self.client, request)).await?;
        let _permit = self.readers.acquire().await;
        let read = async {
            let mut splitter = Splitter::default();
            while let Some(frame) = body.frame().await {
                if let Some(bytes) = frame?.data_ref() {
                    splitter.push(bytes, &mut each)?;
                }
            }
            splitter.finish(&mut each)
        };
        within(PAGE_TIMEOUT, read).await.map_err(|cause| ApiError::ListCutOff(cause.into()))
    }
}
