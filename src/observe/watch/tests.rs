//! The list-and-watch loop on a paused clock. The cluster tests and the soak test run it against a real server.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use kube::client::Body;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::handler::WatchHandler;
use super::list_watch::list_and_watch;
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::model::{CacheStatus, Kind};

const LIST: &str = r#"{"metadata":{"resourceVersion":"5"},"items":[{"metadata":{"name":"a"}}]}"#;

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

/// Runs the loop for 25 s. Each response is a delay in seconds and a body. Further requests get no answer.
async fn log_of(responses: &[(u64, &'static str)]) -> Vec<String> {
    let (log, mut responses) = (Log(Instant::now(), Arc::default()), VecDeque::from(responses.to_vec()));
    let requests = log.clone();
    let server = tower::service_fn(move |request: http::Request<Body>| {
        let mut parameters = request.uri().query().unwrap_or_default().split('&');
        let (delay, body) = if request.uri().path() == "/api" {
            (0, "{}")
        } else {
            let version = parameters.find_map(|parameter| parameter.strip_prefix("resourceVersion="));
            requests.add(version.map_or("list".into(), |version| format!("watch from {version}")));
            responses.pop_front().unwrap_or((3600, ""))
        };
        async move {
            tokio::time::sleep(Duration::from_secs(delay)).await;
            Ok::<_, std::io::Error>(http::Response::new(Body::from(body.as_bytes().to_vec())))
        }
    });
    let lister = Lister::for_watches(&kube::Client::new(server, "ns"));
    let run = list_and_watch(lister, Collection::new(Kind::Pod, ""), Duration::from_secs(30), log.clone());
    tokio::time::timeout(Duration::from_secs(25), run).await.unwrap_err();
    log.1.lock().clone()
}

#[tokio::test(start_paused = true)]
async fn a_list_that_hangs_makes_the_kind_unavailable_until_it_arrives() {
    assert_eq!(
        log_of(&[(20, LIST), (0, "")]).await,
        ["0s list", "15s Unavailable", "20s apply a", "20s watch from 5", "20s Synced", "21s watch from 5"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_watch_resumes_from_its_last_bookmark_and_lists_again_once_that_has_expired() {
    let events = r#"{"type":"DELETED","object":{"metadata":{"name":"a","resourceVersion":"6"}}}
{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"9"}}}
"#;
    let expired = "{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n";
    let log = log_of(&[(0, LIST), (0, events), (0, expired), (0, LIST), (3, "")]).await;
    let untimed: Vec<&str> = log.iter().map(|entry| entry.split_once(' ').unwrap().1).collect();
    assert_eq!(
        untimed[..8],
        ["list", "apply a", "watch from 5", "Synced", "delete a", "watch from 9", "Syncing", "list"]
    );
}
