//! A proxy on loopback between one replica and the API server. It injects faults into requests and watches.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use kube::client::Body;
use parking_lot::{Mutex, MutexGuard};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::rng::Rng;

/// The user that the proxy impersonates. It has only the permissions that the soak test grants.
pub const USER: &str = "soak";
pub const WINDOW: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct ProxyFaults {
    /// The percentage of requests that get a random fault.
    pub fault_percent: usize,
    /// Each request for this resource fails.
    pub broken: Option<&'static str>,
    /// Watches of this resource hold their events back.
    pub stalled: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Injected {
    Throttled,
    ServerError,
    Conflict,
    RequestLost,
    /// The API server handles the request, but the client gets no response.
    ResponseLost,
    ResponseTruncated,
    WatchExpired,
    WatchDropped,
}

pub struct State {
    pub faults: ProxyFaults,
    pub injected: BTreeMap<Injected, usize>,
    /// The highest number of repeats of a request within one [`WINDOW`], and that request.
    pub most_repeated: (usize, String),
    recent: HashMap<String, VecDeque<Instant>>,
    rng: Rng,
}

#[derive(Clone)]
pub struct Proxy {
    upstream: kube::Client,
    state: Arc<Mutex<State>>,
    /// Ends the open watches.
    watches: tokio::sync::broadcast::Sender<Injected>,
    pub port: u16,
}

impl Proxy {
    pub async fn start(kubeconfig: &Path, rng: Rng) -> Self {
        let upstream = crate::lab::client(kubeconfig, |config| config.auth_info.impersonate = Some(USER.into())).await;
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (faults, injected, most_repeated, recent) = Default::default();
        let state = Arc::new(Mutex::new(State { faults, injected, most_repeated, recent, rng }));
        let watches = tokio::sync::broadcast::channel(4).0;
        let proxy = Self { upstream, state, watches, port: listener.local_addr().unwrap().port() };
        let server = proxy.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let proxy = server.clone();
                let _ = stream.set_nodelay(true);
                tokio::spawn(async move {
                    let mut stream = BufReader::new(stream);
                    while proxy.exchange(&mut stream).await.is_ok() {}
                });
            }
        });
        proxy
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn end_watches(&self, how: Injected) {
        *self.state().injected.entry(how).or_default() += self.watches.send(how).unwrap_or(0);
    }

    /// Handles one request and its response. An error closes the connection.
    async fn exchange(&self, stream: &mut BufReader<TcpStream>) -> io::Result<()> {
        let request = read_request(stream).await?;
        let path = request.uri().path().to_owned();
        let is_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
        let (fault, mut watches) = (self.state().admit(&request), self.watches.subscribe());
        let dropped = || Err(ErrorKind::ConnectionAborted.into());
        let error_code = match fault {
            Some(Injected::Throttled) => Some(429),
            Some(Injected::ServerError) => Some(500),
            Some(Injected::Conflict) => Some(409),
            Some(Injected::RequestLost) => return dropped(),
            _ => None,
        };
        if let Some(code) = error_code {
            write_head(stream, code).await?;
            write_chunk(stream, status(code).to_string().as_bytes()).await?;
            return write_chunk(stream, b"").await;
        }

        let response = self.upstream.send(request.map(Body::from)).await.map_err(io::Error::other)?;
        if fault == Some(Injected::ResponseLost) {
            return dropped();
        }
        write_head(stream, response.status().as_u16()).await?;
        let (mut body, mut between_events) = (response.into_body(), true);
        loop {
            let frame = tokio::select! {
                frame = body.frame() => frame,
                Ok(how) = watches.recv(), if is_watch && between_events => {
                    if how == Injected::WatchDropped {
                        return dropped();
                    }
                    write_chunk(stream, format!("{}\n", json!({ "type": "ERROR", "object": status(410) })).as_bytes()).await?;
                    None
                }
                // The client has closed the connection.
                _ = stream.fill_buf() => return dropped(),
            };
            let Some(frame) = frame else { return write_chunk(stream, b"").await };
            let bytes = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
            while is_watch && self.state().faults.stalled.is_some_and(|resource| path.ends_with(resource)) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            if bytes.len() > 1 && fault == Some(Injected::ResponseTruncated) {
                write_chunk(stream, &bytes[..bytes.len() / 2]).await?;
                return dropped();
            }
            if !bytes.is_empty() {
                write_chunk(stream, &bytes).await?;
                between_events = bytes.ends_with(b"\n");
            }
        }
    }
}

impl State {
    /// Counts a request, and returns the fault to inject into it, if any.
    fn admit(&mut self, request: &http::Request<Vec<u8>>) -> Option<Injected> {
        use Injected::*;
        let (method, path) = (request.method(), request.uri().path());
        let created: serde_json::Value = serde_json::from_slice(request.body()).unwrap_or_default();
        let name = if method == "POST" { created["metadata"]["name"].as_str().unwrap_or_default() } else { "" };
        let is_later_page = request.uri().query().is_some_and(|query| query.contains("continue="));
        // The Lease is polled by design.
        if !path.contains("/leases") && !is_later_page {
            let key = format!("{method} {path} {name}");
            let times = self.recent.entry(key.clone()).or_default();
            times.push_back(Instant::now());
            times.retain(|at| at.elapsed() < WINDOW);
            self.most_repeated = (times.len(), key).max(std::mem::take(&mut self.most_repeated));
        }

        let fault = if self.faults.broken.is_some_and(|resource| path.contains(resource)) {
            ServerError
        } else if self.rng.below(100) < self.faults.fault_percent {
            let conflict = if method == "GET" { ResponseTruncated } else { Conflict };
            [Throttled, ServerError, conflict, RequestLost, ResponseLost, ResponseTruncated][self.rng.below(6)]
        } else {
            return None;
        };
        *self.injected.entry(fault).or_default() += 1;
        Some(fault)
    }
}

fn status(code: u16) -> serde_json::Value {
    json!({ "kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": "Injected", "message": "injected" })
}

async fn read_request(stream: &mut BufReader<TcpStream>) -> io::Result<http::Request<Vec<u8>>> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head).await? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
    }
    let mut words = head.split(' ');
    let mut request = http::Request::builder().method(words.next().unwrap()).uri(words.next().unwrap());
    let mut body = Vec::new();
    for (name, value) in head.lines().filter_map(|line| line.split_once(": ")) {
        match name {
            "content-length" => body.resize(value.parse().unwrap(), 0),
            "accept" | "content-type" => request = request.header(name, value),
            _ => {}
        }
    }
    stream.read_exact(&mut body).await?;
    Ok(request.body(body).unwrap())
}

async fn write_head(stream: &mut BufReader<TcpStream>, code: u16) -> io::Result<()> {
    let head = format!("HTTP/1.1 {code} -\r\ncontent-type: application/json\r\ntransfer-encoding: chunked\r\n\r\n");
    stream.write_all(head.as_bytes()).await
}

/// An empty chunk ends the response.
async fn write_chunk(stream: &mut BufReader<TcpStream>, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()).await
}
