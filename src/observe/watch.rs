//! Keeps one [`Target`] watched for good, through absent CRDs, missing permissions and outages.
//!
//! kube-runtime's watcher does the listing, watching and resuming. It would hold each page three times over and
//! log one that it cannot parse, so its client passes the items to the [`Sink`] and shows it an empty page.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use kube::api::{Api, ApiResource, ObjectMeta};
use kube::client::Body;
use kube::runtime::watcher;
use kube::{Client, Resource};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, sleep_until};

use super::health::Health;
use super::{ApiError, Json, Target, list};
use crate::model::Coverage;

/// A watch that resumes first replays what it missed, and the server does not say when that is over. It is taken
/// to be once no event has come for this long, or after ten times that.
const CATCH_UP: Duration = Duration::from_millis(200);

/// Receives what a watch sees.
pub trait Sink: Send + Sync + 'static {
    /// A list starts. What it does not `put` before `listed` is gone.
    fn listing(&self);
    fn put(&self, version: &'static str, object: &Json);
    fn delete(&self, object: &Json);
    /// All that exists has been `put`, and the watch is open.
    fn listed(&self);
    /// What was seen so far can no longer be relied on.
    fn lost(&self, coverage: Coverage);
    /// Called with each failure, and with `None` once the watch works again.
    fn failing(&self, error: Option<&ApiError>);
}

/// Never returns.
pub async fn watch(client: Client, target: Target, discovery_interval: Duration, sink: Arc<dyn Sink>) {
    let mut health = Health::new(&client, sink.as_ref());
    loop {
        match target.served_version(&client).await {
            Ok(Some(version)) => {
                let error = follow(&client, &target, version, &sink, &mut health).await;
                health.fail(&error).await;
            }
            Ok(None) => {
                health.recover();
                sink.lost(Coverage::NotInstalled);
                sleep(discovery_interval).await;
            }
            Err(error) => health.fail(&error).await,
        }
    }
}

/// Runs a watcher until it fails in a way that resuming cannot mend.
async fn follow(
    client: &Client,
    target: &Target,
    version: &'static str,
    sink: &Arc<dyn Sink>,
    health: &mut Health<'_>,
) -> ApiError {
    let resource = ApiResource {
        group: target.endpoint.group.into(),
        version: version.into(),
        api_version: target.endpoint.api_version(version),
        kind: String::new(),
        plural: target.endpoint.plural.into(),
    };
    let (watch_opened, mut opened) = tokio::sync::watch::channel(());
    let client = diverting(client.clone(), version, sink.clone(), watch_opened);
    let api: Api<Unparsed> = match target.scope.as_str() {
        "" => Api::all_with(client, &resource),
        namespace => Api::namespaced_with(client, namespace, &resource),
    };
    let config = watcher::Config { field_selector: target.fields.map(Into::into), ..Default::default() };
    let mut events = watcher(api, config.page_size(list::PAGE_SIZE)).boxed();
    let mut interrupted = false;
    let mut resumed: Option<Instant> = None;
    loop {
        let caught_up =
            async move { sleep_until((resumed? + 10 * CATCH_UP).min(Instant::now() + CATCH_UP)).map(Some).await };
        let event = tokio::select! {
            biased;
            // A list alone proves nothing: with permission to list but not to watch, the cache would go stale.
            Ok(()) = opened.changed() => {
                health.recover();
                if std::mem::take(&mut interrupted) {
                    resumed = Some(Instant::now());
                } else if resumed.is_none() {
                    sink.listed();
                }
                continue;
            }
            Some(()) = caught_up => {
                resumed = None;
                sink.listed();
                continue;
            }
            event = events.next() => event,
        };
        let error = match event {
            Some(Ok(watcher::Event::Apply(object))) => {
                sink.put(version, &object.json());
                continue;
            }
            Some(Ok(watcher::Event::Delete(object))) => {
                sink.delete(&object.json());
                continue;
            }
            Some(Ok(watcher::Event::Init)) => {
                sink.listing();
                continue;
            }
            Some(Ok(_)) => continue,
            Some(Err(
                watcher::Error::InitialListFailed(error)
                // The stream would go on without that event.
                | watcher::Error::WatchFailed(error @ kube::Error::SerdeError(_)),
            )) => return error.into(),
            Some(Err(watcher::Error::WatchStartFailed(error) | watcher::Error::WatchFailed(error))) => error.into(),
            Some(Err(watcher::Error::WatchError(status))) => ApiError::refused(status.code, &status.message),
            Some(Err(watcher::Error::NoResourceVersion)) | None => {
                return ApiError::unanswered("the watch lost its place");
            }
        };
        // Each of these calls for a new list. 504 is a resourceVersion from the future, as after restoring etcd.
        if matches!(error.code, 403 | 404 | 410 | 504) {
            return error;
        }
        (interrupted, resumed) = (true, None);
        health.fail(&error).await;
    }
}

/// A client that hands the items of each list to `sink`, and signals each watch that the server accepts.
fn diverting(
    client: Client,
    version: &'static str,
    sink: Arc<dyn Sink>,
    opened: tokio::sync::watch::Sender<()>,
) -> Client {
    let lister = closing(client.clone());
    let service = tower::service_fn(move |request: http::Request<Body>| {
        let (client, lister, sink, opened) = (client.clone(), lister.clone(), sink.clone(), opened.clone());
        async move {
            if request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true")) {
                let response = client.send(request).await?;
                if response.status().is_success() {
                    opened.send_replace(());
                }
                return Ok(response);
            }
            let position = list::page(&lister, request.uri(), |item| sink.put(version, item)).await?;
            let metadata =
                serde_json::json!({ "resourceVersion": position.resource_version, "continue": position.next });
            let empty_page = serde_json::json!({ "metadata": metadata, "items": [] });
            Ok::<_, ApiError>(http::Response::new(Body::from(empty_page.to_string().into_bytes())))
        }
    });
    Client::new(service, "")
}

/// A client that uses no connection twice. One keeps the buffers that a large list made it grow, and a watch would
/// then hold it for good.
fn closing(client: Client) -> Client {
    let service = tower::service_fn(move |mut request: http::Request<Body>| {
        request.headers_mut().insert(http::header::CONNECTION, http::HeaderValue::from_static("close"));
        let client = client.clone();
        async move { client.send(request).await }
    });
    Client::new(service, "")
}

/// An object from a watch, of which the watcher needs only the resourceVersion.
#[derive(Clone)]
struct Unparsed {
    text: Box<RawValue>,
    metadata: ObjectMeta,
}

impl Unparsed {
    fn json(&self) -> Json<'_> {
        Json::parse(self.text.get()).unwrap_or(Json::Null)
    }
}

impl std::fmt::Debug for Unparsed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Unparsed")
    }
}

impl<'de> Deserialize<'de> for Unparsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Outer {
            metadata: Inner,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Inner {
            resource_version: String,
        }
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let resource_version =
            serde_json::from_str(text.get()).ok().map(|outer: Outer| outer.metadata.resource_version);
        Ok(Self { text, metadata: ObjectMeta { resource_version, ..ObjectMeta::default() } })
    }
}

impl Resource for Unparsed {
    type DynamicType = ApiResource;
    type Scope = kube::core::DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
