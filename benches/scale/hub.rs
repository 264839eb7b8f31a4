//! Measures what a hub's Applications cost a spoke. One API server plays both clusters.

use std::time::Duration;

use serde_json::Value;

use crate::measure::Bench;
use crate::rows::print_row;
use crate::test_cluster::APPLICATIONS;

/// Gives the spoke the objects of 100 apps.
pub const SCALE: f64 = 0.2;
const APPS_ON_HUB: usize = 10_000;
const WATCHED_FOR: Duration = Duration::from_secs(60);

pub async fn run(bench: &mut Bench) {
    bench.cluster.grow(1).await;
    bench.api.send("DELETE", APPLICATIONS, &Value::Null).await;
    let alone = measure(bench, "no Applications", &[], std::future::pending()).await;

    let status_writes = bench.cluster.add_hub_apps(APPS_ON_HUB).await;
    let hub = format!("--argocd-kubeconfig={}", bench.folder.join("syncproof.kubeconfig").display());
    let flags = [hub.as_str(), "--local-cluster=spoke", "--publish-reports"];
    let as_spoke = measure(bench, "100 of the hub's 10,000", &flags, status_writes).await;
    print_row("cost of the hub", "syncproof", format!("{:.1} MiB", as_spoke - alone));
}

/// Returns the peak memory through a start, a minute of `load`, and a forced relist.
async fn measure(bench: &mut Bench, row: &str, flags: &[&str], load: impl Future<Output = ()>) -> f64 {
    let (operator, ready) = bench.start(flags).await;
    let cpu = operator.process().cpu_time();
    let _ = tokio::time::timeout(WATCHED_FOR, load).await;
    let share = 100.0 * (operator.process().cpu_time() - cpu).div_duration_f64(WATCHED_FOR);
    let reports =
        bench.api.send("GET", "/apis/syncproof.dev/v1alpha1/namespaces/argocd/driftreports", &Value::Null).await;
    bench.force_relist().await;
    tokio::time::sleep(WATCHED_FOR / 2).await;
    let (peak, published) = (operator.peak_memory(), reports["items"].as_array().map_or(0, Vec::len));
    print_row(
        row,
        "syncproof",
        format!("{peak:.1} MiB, ready in {ready:.1} s, {share:.1}% of a core, {published} reports published"),
    );
    peak
}
