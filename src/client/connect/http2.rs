//! HTTP/2 clients for watches. kube's client speaks only HTTP/1, which takes a connection for each watch and has no
//! pings that would detect a dead connection.

use std::sync::Arc;
use std::time::Duration;

use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::client::middleware::{BaseUriLayer, ExtraHeadersLayer};
use kube::{Client, Config};
use tower::ServiceBuilder;

use super::credentials::{self, Token};

/// How long a connection may be silent before it is pinged, and how long the answer may take.
pub struct Pings(Duration, Duration);

impl Pings {
    pub const NORMAL: Self = Self(Duration::from_secs(20), Duration::from_secs(15));
    /// The link to a hub fails more often, and the apps' reports look current until that is noticed.
    pub const FOR_HUB: Self = Self(Duration::from_secs(5), Duration::from_secs(7));
}

/// How much of a response is buffered before it is read. At 1 MiB a start is a tenth faster, and a relist can take
/// several megabytes more.
const STREAM_WINDOW: u32 = 128 * 1024;
/// Larger than the windows of all streams together, so that lists which wait to be read cannot block a watch.
const CONNECTION_WINDOW: u32 = 64 * STREAM_WINDOW;

pub struct Http2 {
    connector: HttpsConnector<HttpConnector>,
    base_uri: BaseUriLayer,
    headers: ExtraHeadersLayer,
    token: Option<Arc<Token>>,
}

impl Http2 {
    /// `None` for the connections that only kube's client can make: through a proxy, with `tls-server-name`, or with a
    /// login other than a token or a certificate.
    pub fn new(config: &Config, token: Option<Arc<Token>>) -> Option<Self> {
        let is_direct = config.proxy_url.is_none() && config.tls_server_name.is_none();
        if !is_direct || config.auth_info.auth_provider.is_some() || config.auth_info.username.is_some() {
            return None;
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(config.connect_timeout);
        let tls = HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config().ok()?);
        let connector = tls.https_only().enable_http2().wrap_connector(tcp);
        Some(Self { connector, base_uri: config.base_uri_layer(), headers: config.extra_headers_layer().ok()?, token })
    }

    /// A client with one connection of its own.
    pub fn client(&self, Pings(ping_after, ping_timeout): Pings) -> Client {
        let http = hyper_util::client::legacy::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .http2_only(true)
            .http2_keep_alive_interval(ping_after)
            .http2_keep_alive_timeout(ping_timeout)
            .http2_keep_alive_while_idle(true)
            .http2_initial_stream_window_size(STREAM_WINDOW)
            .http2_initial_connection_window_size(CONNECTION_WINDOW)
            .build(self.connector.clone());
        let service = ServiceBuilder::new().layer(self.base_uri.clone()).layer(self.headers.clone()).service(http);
        credentials::authenticating(Client::new(service, ""), self.token.clone())
    }
}
