//! Lists, parsed as they arrive.

use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use kube::Client;
use kube::api::ListParams;
use kube::client::Body;
use tokio::sync::Semaphore;

use super::splitter::{BrokenList, Position, Splitter};
use super::{ApiError, Json, REQUEST_TIMEOUT, Target};

pub const PAGE_SIZE: u32 = 500;

/// The API server itself ends a list after a minute.
const PAGE_TIMEOUT: Duration = Duration::from_secs(90);

/// Each page that is being read takes up to a megabyte of buffers, and after an outage all kinds list at once. One
/// thread parses them, so more would be no faster.
static READERS: Semaphore = Semaphore::const_new(2);

/// Hands over each item of one page. A passing fault costs that page another try, and not the whole list.
pub async fn page(client: &Client, uri: &http::Uri, mut each: impl FnMut(&Json)) -> Result<Position, ApiError> {
    const RETRIES: u32 = 3;
    let mut retries = 0;
    loop {
        let (started, mut has_begun) = (Instant::now(), false);
        let note_and_hand_over = |item: &Json| {
            has_begun = true;
            each(item);
        };
        match try_page(client, uri, note_and_hand_over).await {
            // No item is handed over twice, and a server that has kept us waiting is not asked again.
            Err(ApiError { code: 0 | 429 | 500..=503, .. })
                if retries < RETRIES && !has_begun && started.elapsed() < REQUEST_TIMEOUT / 3 =>
            {
                tokio::time::sleep(Duration::from_millis(250 << retries)).await;
                retries += 1;
            }
            outcome => return outcome,
        }
    }
}

async fn try_page(client: &Client, uri: &http::Uri, mut each: impl FnMut(&Json)) -> Result<Position, ApiError> {
    let mut request = http::Request::new(Body::empty());
    request.uri_mut().clone_from(uri);
    let broken = |error: BrokenList| ApiError::unanswered(error.to_string());
    let read = async {
        let (head, mut body) = client.send(request).await?.into_parts();
        if !head.status.is_success() {
            return Err(ApiError::from_status(head.status.as_u16(), &body.collect().await?.to_bytes()));
        }
        let _turn = READERS.acquire().await;
        let mut splitter = Splitter::default();
        while let Some(frame) = body.frame().await {
            if let Some(bytes) = frame?.data_ref() {
                splitter.push(bytes, &mut each).map_err(broken)?;
            }
        }
        splitter.finish(&mut each).map_err(broken)
    };
    tokio::time::timeout(PAGE_TIMEOUT, read).await.unwrap_or_else(|_| Err(ApiError::timed_out()))
}

impl Target {
    /// Hands over every item, page by page.
    pub async fn list(&self, client: &Client, version: &str, each: impl FnMut(&Json)) -> Result<(), ApiError> {
        let params = ListParams { field_selector: self.fields.map(Into::into), ..ListParams::default() };
        list_all(client, &self.path(version), params, each).await
    }
}

pub async fn list_all(
    client: &Client,
    path: &str,
    params: ListParams,
    mut each: impl FnMut(&Json),
) -> Result<(), ApiError> {
    let mut params = params.limit(PAGE_SIZE);
    loop {
        let request = kube::core::Request::new(path).list(&params);
        let request = request.map_err(|error| ApiError::unanswered(error.to_string()))?;
        let position = page(client, request.uri(), &mut each).await?;
        if position.next.is_empty() {
            return Ok(());
        }
        params.continue_token = Some(position.next);
    }
}
