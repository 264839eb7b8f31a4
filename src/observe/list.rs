//! Lists, parsed as they arrive.

use std::time::Duration;

use http_body_util::BodyExt;
use kube::Client;
use kube::api::ListParams;
use kube::client::Body;

use super::splitter::{BrokenList, Position, Splitter};
use super::{ApiError, Json, Target};

pub const PAGE_SIZE: u32 = 500;

/// The API server itself ends a list after a minute.
const PAGE_TIMEOUT: Duration = Duration::from_secs(90);

/// Sends the request for one page, and hands over each item.
pub async fn page(
    client: &Client,
    request: http::Request<Body>,
    mut each: impl FnMut(&Json),
) -> Result<Position, ApiError> {
    let broken = |error: BrokenList| ApiError::unanswered(error.to_string());
    let read = async {
        let (head, mut body) = client.send(request).await?.into_parts();
        if !head.status.is_success() {
            return Err(ApiError::from_status(head.status.as_u16(), &body.collect().await?.to_bytes()));
        }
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
    const ATTEMPTS: u32 = 4;
    let mut params = params.limit(PAGE_SIZE);
    let mut throttled = 0;
    loop {
        let request = kube::core::Request::new(path).list(&params);
        let request = request.map_err(|error| ApiError::unanswered(error.to_string()))?;
        match page(client, request.map(Body::from), &mut each).await {
            Ok(position) if position.next.is_empty() => return Ok(()),
            Ok(position) => params.continue_token = Some(position.next),
            Err(ApiError { code: 429 | 503, .. }) if throttled < ATTEMPTS => {
                tokio::time::sleep(Duration::from_millis(250 << throttled)).await;
                throttled += 1;
            }
            Err(error) => return Err(error),
        }
    }
}
