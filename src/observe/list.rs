//! Lists, parsed as they arrive.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use kube::Client;
use kube::api::ListParams;
use kube::client::Body;
use tokio::sync::Semaphore;

use super::client::BusyWaits;
use super::splitter::{BrokenList, Position, Splitter};
use super::{ApiError, Json, REQUEST_TIMEOUT, Target, within};

pub const PAGE_SIZE: u32 = 500;

/// The API server itself ends a list after a minute.
const PAGE_TIMEOUT: Duration = Duration::from_secs(90);

/// Each page that is being read takes up to a megabyte of buffers, and after an outage all kinds list at once. One
/// thread parses them, so more would be no faster.
static READERS: Semaphore = Semaphore::const_new(2);

/// Why a page was not read to its end.
pub enum PageError {
    Failed(ApiError),
    /// It had begun to arrive.
    CutOff(ApiError),
}

impl From<PageError> for ApiError {
    fn from(error: PageError) -> Self {
        match error {
            PageError::Failed(error) => error,
            PageError::CutOff(cause) => {
                Self::unanswered(format!("the list was cut off, perhaps because the connection is too slow: {cause}"))
            }
        }
    }
}

/// Hands over each item of one page. A passing fault costs that page another try, and not the whole list.
pub async fn page(client: &Client, uri: &http::Uri, mut each: impl FnMut(&Json)) -> Result<Position, PageError> {
    const RETRIES: u32 = 3;
    let (mut retries, mut waits) = (0, BusyWaits::default());
    loop {
        let (started, mut has_begun) = (Instant::now(), false);
        let note_and_hand_over = |item: &Json| {
            has_begun = true;
            each(item);
        };
        let outcome = try_page(client, uri, note_and_hand_over).await;
        match &outcome {
            Err(PageError::Failed(error)) if waits.wait(error).await => {}
            // No item is handed over twice, and a server that has kept us waiting is not asked again.
            Err(
                PageError::Failed(ApiError { code: 0 | 429 | 500..=503, retry_after: None, .. }) | PageError::CutOff(_),
            ) if retries < RETRIES && !has_begun && started.elapsed() < REQUEST_TIMEOUT / 3 => {
                tokio::time::sleep(Duration::from_millis(250 << retries)).await;
                retries += 1;
            }
            _ => return outcome,
        }
    }
}

async fn try_page(client: &Client, uri: &http::Uri, mut each: impl FnMut(&Json)) -> Result<Position, PageError> {
    let mut request = http::Request::new(Body::empty());
    request.uri_mut().clone_from(uri);
    let open = async {
        let (head, body) = client.send(request).await?.into_parts();
        if head.status.is_success() {
            Ok(body)
        } else {
            Err(ApiError::from_response(&head, &body.collect().await?.to_bytes()))
        }
    };
    let mut body = within(PAGE_TIMEOUT, open).await.map_err(PageError::Failed)?;
    let _turn = READERS.acquire().await;
    let broken = |error: BrokenList| ApiError::unanswered(error.to_string());
    let read = async {
        let mut splitter = Splitter::default();
        while let Some(frame) = body.frame().await {
            if let Some(bytes) = frame?.data_ref() {
                splitter.push(bytes, &mut each).map_err(broken)?;
            }
        }
        splitter.finish(&mut each).map_err(broken)
    };
    within(PAGE_TIMEOUT, read).await.map_err(PageError::CutOff)
}

impl Target {
    /// Hands over every item, page by page.
    pub async fn list(&self, client: &Client, version: &str, each: impl FnMut(&Json)) -> Result<(), ApiError> {
        let params = ListParams { field_selector: self.fields.map(Into::into), ..ListParams::default() };
        list_all(client, &self.path(version), params, each).await
    }
}

/// A page that is cut off is asked for again in smaller ones.
pub async fn list_all(
    client: &Client,
    path: &str,
    mut params: ListParams,
    mut each: impl FnMut(&Json),
) -> Result<(), ApiError> {
    let (mut limit, mut handed_over) = (PAGE_SIZE, HashSet::new());
    loop {
        params.limit = Some(limit);
        let request = kube::core::Request::new(path).list(&params);
        let request = request.map_err(|error| ApiError::unanswered(error.to_string()))?;
        let mut arrived = 0;
        let hand_over_once = |item: &Json| {
            arrived += 1;
            if handed_over.insert(["namespace", "name"].map(|field| item["metadata"][field].str().to_owned())) {
                each(item);
            }
        };
        match page(client, request.uri(), hand_over_once).await {
            Ok(position) if position.next.is_empty() => return Ok(()),
            Ok(position) => params.continue_token = Some(position.next),
            // Few items also arrive of a page that spent its minute waiting for a reader, hence the lower bound.
            Err(PageError::CutOff(_)) if limit > 1 => limit = (arrived / 2).clamp(limit.div_ceil(50), limit / 2),
            Err(error) => return Err(error.into()),
        }
        if limit == PAGE_SIZE {
            handed_over.clear();
        }
    }
}
