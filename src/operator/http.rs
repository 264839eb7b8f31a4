//! Probes and metrics.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use tokio::net::{TcpListener, TcpSocket};

use super::cluster::ClusterRuntime;

/// `[::]` listens on IPv4 too, because the kubelet probes a pod's first address, which can be of either family.
pub async fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    if address.ip() != Ipv6Addr::UNSPECIFIED {
        return TcpListener::bind(address).await;
    }
    // This fails where the kernel has no IPv6.
    let Ok(socket) = TcpSocket::new_v6() else {
        return TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await;
    };
    socket2::SockRef::from(&socket).set_only_v6(false)?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(128)
}

pub async fn serve(listener: TcpListener, cluster: Arc<ClusterRuntime>) {
    let routes = Router::new()
        .route("/livez", get("ok"))
        // Reloader's chart uses this path for its liveness probe.
        .route("/live", get("alive"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(cluster);
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!(%error, "the HTTP server stopped");
    }
}

async fn ready(State(cluster): State<Arc<ClusterRuntime>>) -> impl IntoResponse {
    if cluster.has_synced() {
        (StatusCode::OK, "ok")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the caches are syncing")
    }
}

async fn metrics(State(cluster): State<Arc<ClusterRuntime>>) -> impl IntoResponse {
    let state = cluster.state.lock();
    cluster.metrics.set_queue_depth("reconcile", cluster.queue_depth(&state));
    cluster.metrics.set_queue_depth("reports", state.reports.iter().filter(|(_, report)| report.write.queued).count());
    let ctx = state.ctx(&cluster.settings);
    let reports = state.reports.iter().filter(|(subject, report)| report.needs_report && ctx.covers(subject));
    match cluster.metrics.render(cluster.fence.is_open(), reports) {
        Ok(text) => Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text)),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    }
}
