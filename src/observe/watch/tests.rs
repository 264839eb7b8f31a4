//! The list-and-watch loop on a paused clock. The cluster tests and the soak test run it against a real server.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use http_body::Frame;
use http_body_util::StreamBody;
use kube::client::Body;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::handler::WatchHandler;
use super::list_watch::{SharedByKind, list_and_watch};
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::model::{CacheStatus, Kind};

const LIST: &str = r#"{"metadata":{"resourceVersion":"5"},"items":[{"metadata":{"name":"a"}}]}"#;
const AT_9: &str = r#"{"metadata":{"resourceVersion":"9"}}"#;
/// A response whose body never arrives.
const SILENT: &str = "silent";
/// In a body, this delays the rest by 100 ms.
const PAUSE: char = '~';

/// Logs each request and each call of the handler, after the second in which it happened.
#[derive(Clone)]
struct Log(Instant, Arc<Mutex<Vec<String>>>);

impl Log {
    fn add(&self, entry: impl std::fmt::Display) {
        self.1.lock().push(format!("{}s {entry}", self.0.elapsed().as_secs()));
    }
}

impl WatchHandler for Log {
    fn begin_list(&self) {}

    fn apply(&self, _: &'static str, object: &Json) {
        self.add(format_args!("apply {}", object["metadata"]["name"].str()));
    }

    fn delete(&self, object: &Json) {
        self.add(format_args!("delete {}", object["metadata"]["name"].str()));
    }

    fn set_status(&self, status: CacheStatus) {
        self.add(format_args!("{status:?}"));
    }

    fn set_error(&self, _: Option<&ApiError>) {}
}

/// Runs the loop for 90 s. Each response is a delay in seconds and a body. Further requests get no answer.
async fn log_of(responses: &[(u64, &'static str)]) -> Vec<String> {
    let (log, mut responses) = (Log(Instant::now(), Arc::default()), VecDeque::from(responses.to_vec()));
    let requests = log.clone();
    let server = tower::service_fn(move |request: http::Request<Body>| {
        let mut parameters = request.uri().query().unwrap_or_default().split('&');
        let (delay, body) = if request.uri().path() == "/api" {
            (0, "{}")
        } else {
            let version = parameters.find_map(|parameter| parameter.strip_prefix("resourceVersion="));
            requests.add(version.map_or(
                if request.uri().to_string().ends_with("limit=1") { "check" } else { "list" }.into(),
                |version| format!("watch from {version}"),
            ));
            responses.pop_front().unwrap_or((3600, ""))
        };
        async move {
            tokio::time::sleep(Duration::from_secs(delay)).await;
            let frames = futures::stream::iter(body.split(PAUSE).enumerate()).then(async |(index, part)| {
                tokio::time::sleep(Duration::from_millis(if index == 0 { 0 } else { 100 })).await;
                Ok::<_, std::io::Error>(Frame::data(Bytes::from(part)))
            });
            let frames = if body == SILENT { futures::stream::pending().boxed() } else { frames.boxed() };
            Ok::<_, std::io::Error>(http::Response::new(StreamBody::new(frames)))
        }
    });
    let lister = Lister::for_watches(&kube::Client::new(server, "ns"));
    let run =
        list_and_watch(lister, SharedByKind::new(Duration::from_secs(30)), Collection::new(Kind::Pod, ""), log.clone());
    tokio::time::timeout(Duration::from_secs(90), run).await.unwrap_err();
    log.1.lock().clone()
}

#[tokio::test(start_paused = true)]
async fn a_list_that_hangs_makes_the_kind_unavailable_until_it_arrives() {
    assert_eq!(
        log_of(&[(20, LIST), (0, "")]).await[..6],
        ["0s list", "15s Unavailable", "20s apply a", "20s watch from 5", "20s Synced", "21s check"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_watch_resumes_from_its_last_bookmark_and_lists_again_once_that_has_expired() {
    let events = r#"{"type":"DELETED","object":{"metadata":{"name":"a","resourceVersion":"6"}}}
{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"9"}}}
"#;
    let expired = "{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n";
    let log = log_of(&[(0, LIST), (0, events), (0, AT_9), (0, expired), (0, LIST), (3, "")]).await;
    let untimed: Vec<&str> = log.iter().map(|entry| entry.split_once(' ').unwrap().1).collect();
    assert_eq!(
        untimed[..9],
        ["list", "apply a", "watch from 5", "Synced", "delete a", "check", "watch from 9", "Syncing", "list"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_server_that_is_behind_the_watch_after_an_interruption_is_listed_again() {
    let restored = r#"{"metadata":{"resourceVersion":"4"}}"#;
    let log = log_of(&[(0, LIST), (0, ""), (0, restored)]).await;
    assert_eq!(log[4..7], ["1s check", "1s Syncing", "1s list"]);
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_stays_silent_is_opened_again_after_a_minute() {
    let log = log_of(&[(0, LIST), (0, SILENT), (0, AT_9), (0, SILENT)]).await;
    assert_eq!(log[4..8], ["60s Syncing", "60s check", "60s watch from 5", "60s Synced"]);
}

#[tokio::test(start_paused = true)]
async fn a_resumed_watch_is_synced_only_once_it_has_replayed_what_it_missed() {
    let event = |name: &str, version: u32| {
        let metadata = serde_json::json!({ "name": name, "resourceVersion": version.to_string() });
        format!("{}\n{PAUSE}", serde_json::json!({ "type": "MODIFIED", "object": { "metadata": metadata } }))
    };
    let replay = event("early", 6).repeat(50) + &event("last", 9) + &event("new", 10);
    let failure = "{\"type\":\"ERROR\",\"object\":{\"code\":401}}\n";
    let log = log_of(&[(0, LIST), (0, failure), (0, AT_9), (0, replay.leak())]).await;
    let last = log.iter().position(|entry| entry.ends_with("apply last")).unwrap();
    assert!(log[last + 1].ends_with("Synced"), "{log:?}");
}
