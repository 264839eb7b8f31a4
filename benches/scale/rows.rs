//! Runs the measurements in order. Each figure is printed as soon as it is known.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::measure::{Bench, percentile};
use crate::{Args, Row, dump};

const RUNS: usize = 3;
const SAMPLES: usize = 200;
/// Reloader limits itself to five requests a second, so faster changes would measure its queue.
const RELOADER_SPACING: Duration = Duration::from_millis(500);
const RELOADER_SAMPLES: usize = 30;
/// Long enough for each AzureKeyVaultSecret to get one heartbeat.
const SETTLED_FOR: Duration = Duration::from_secs(30);

pub fn print_row(row: &str, who: &str, figure: String) {
    static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
    println!("[{:>4}s] {row:<34} {who:<15} {figure}", STARTED.elapsed().as_secs());
}

fn seconds(runs: &[f64]) -> String {
    let [min, median, max] = [1, 50, 100].map(|percent| percentile(runs, percent));
    if runs.len() == 1 { format!("{median:.2} s") } else { format!("{median:.2} s ({min:.2} to {max:.2})") }
}

fn spread(samples: &[f64]) -> String {
    let [p50, p99] = [50, 99].map(|percent| percentile(samples, percent) * 1000.0);
    format!("p50 {p50:.1} ms, p99 {p99:.1} ms ({} samples)", samples.len())
}

fn mebibytes(amount: f64) -> String {
    format!("{amount:.1} MiB")
}

async fn seed(bench: &mut Bench, blocks: usize) {
    print_row("test cluster", "", "seeding".into());
    bench.cluster.grow(blocks).await;
    bench.wait_for_api_server().await;
    // The first lists compete with the API server's garbage collection.
    bench.baseline_lists(true).await;
    let apps = bench.cluster.apps;
    print_row("test cluster", "", format!("{apps} Applications, {} Deployments, {} Secrets", apps * 4, apps * 40));
}

pub async fn reference(bench: &mut Bench, args: &Args) {
    seed(bench, 1).await;
    if args.wants(Row::Dump) {
        for (format, file) in dump::save(bench, (200e6 * args.scale) as usize).await {
            let (size, (took, peak)) = (file.metadata().unwrap().len() / 1_000_000, dump::scan(bench, &file));
            print_row(
                &format!("scan -f, {size} MB of {format}"),
                "syncproof",
                format!("{took:.2} s, {}", mebibytes(peak)),
            );
        }
    }
    tokio::spawn(bench.cluster.heartbeats());
    if args.wants(Row::Scan) {
        scan(bench, RUNS).await;
    }
    if !args.rows.is_empty() && args.rows.iter().all(|row| matches!(row, Row::Scan | Row::Dump)) {
        return;
    }
    first_process(bench, args).await;
    if args.wants(Row::Start) {
        let (mut baseline, mut syncproof) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            baseline.push(bench.baseline_lists(true).await);
            syncproof.push(bench.start(&[]).await.1);
        }
        print_row("start to ready", "baseline client", seconds(&baseline));
        print_row("start to ready", "syncproof", seconds(&syncproof));
    }
    if args.wants(Row::Memory) || args.wants(Row::Large) {
        memory(bench, "peak, start and relist").await;
    }
    if args.wants(Row::Latency) {
        print_row("one bare patch", "baseline client", spread(&bench.baseline_patches(SAMPLES).await));
    }
    if args.wants(Row::FanOut) {
        let mut runs = Vec::new();
        for _ in 0..RUNS {
            runs.push(bench.baseline_fan_out().await);
        }
        print_row("one Secret to many", "baseline client", seconds(&runs));
    }
    reloader(bench, args).await;
    if args.wants(Row::Large) {
        bench.cluster.add_large_secrets().await;
        memory(bench, "peak, with large Secrets").await;
    }
}

async fn scan(bench: &Bench, runs: usize) {
    let (mut baseline, mut syncproof) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        baseline.push(bench.baseline_lists(false).await);
        syncproof.push(bench.scan().await);
    }
    print_row("scan -A", "baseline client", seconds(&baseline));
    print_row("scan -A", "syncproof", seconds(&syncproof));
}

/// Measures the first install, and then everything that needs a settled cluster, on the same operator process.
async fn first_process(bench: &mut Bench, args: &Args) {
    // Write reports faster to save time, unless latency is measured: that must be done at the default rate.
    let flags: &[&str] = if args.wants(Row::Latency) { &[] } else { &["--reports-per-second=1000"] };
    let (operator, _) = bench.start(flags).await;
    wait_for_first_reports(bench).await;
    let started = Instant::now();
    if args.wants(Row::Latency) {
        print_row("latency while installing", "syncproof", spread(&bench.latencies(SAMPLES, None).await));
    }
    bench.wait_for_writes_to_end().await;
    let (busiest, (ready, reports)) = (bench.writes().into_values().max().unwrap_or(0), bench.ready_reports().await);
    let took = started.elapsed().as_secs();
    print_row(
        "first install",
        "syncproof",
        format!("{reports} reports ({ready} Ready) in {took} s, {busiest} writes/s at most"),
    );
    print_row("peak, first install", "syncproof", mebibytes(operator.peak_memory()));

    if args.wants(Row::Settled) {
        let (writes, cpu) = (bench.write_count(), operator.process().cpu_time());
        let _ = tokio::time::timeout(SETTLED_FOR, bench.cluster.churn()).await;
        let share = 100.0 * (operator.process().cpu_time() - cpu).div_duration_f64(SETTLED_FOR);
        print_row("settled", "syncproof", format!("{} writes, {share:.2}% of a core", bench.write_count() - writes));
    }
    if args.wants(Row::Latency) {
        print_row("Secret written to patched", "syncproof", spread(&bench.latencies(SAMPLES, None).await));
    }
    if args.wants(Row::FanOut) {
        let mut runs = Vec::new();
        for _ in 0..RUNS {
            // The pause is short on purpose: as in a real cluster, the previous run's reports are still being written.
            tokio::time::sleep(Duration::from_secs(2)).await;
            runs.push(bench.fan_out().await);
        }
        print_row(
            "one Secret to many",
            "syncproof",
            format!("{} for {}", seconds(&runs), bench.cluster.fan_out_group().len()),
        );
    }
    bench.wait_for_writes_to_end().await;
    print_row("peak, after all restarts", "syncproof", mebibytes(operator.peak_memory()));
    if args.wants(Row::Rotation) {
        // No controller runs, so every reader stays old.
        bench.fan_out().await;
        bench.wait_for_writes_to_end().await;
        rotation(bench).await;
    }
}

async fn rotation(bench: &Bench) {
    for (row, is_cluster_wide) in [("rotation -n", false), ("rotation -A", true)] {
        let (mut baseline, mut syncproof, mut readers) = (Vec::new(), Vec::new(), 0);
        for _ in 0..5 {
            baseline.push(bench.baseline_rotation(is_cluster_wide).await);
            let (took, count) = bench.rotation(is_cluster_wide).await;
            syncproof.push(took);
            readers = count;
        }
        print_row(row, "baseline client", seconds(&baseline));
        print_row(row, "syncproof", format!("{} for {readers} containers", seconds(&syncproof)));
    }
}

/// Waits for the first reports. A change made before a workload's first evaluation would become its baseline.
async fn wait_for_first_reports(bench: &Bench) {
    let before = bench.write_count();
    crate::api::until("the first reports", Duration::from_millis(200), async || bench.write_count() > before + 20)
        .await;
}

async fn memory(bench: &mut Bench, row: &str) {
    let (operator, _) = bench.start(&[]).await;
    bench.force_relist().await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    let (peak, heap) = (mebibytes(operator.peak_memory()), mebibytes(operator.process().memory("RssAnon")));
    print_row(row, "syncproof", format!("{peak} ({heap} of heap and stacks at the end)"));
}

async fn reloader(bench: &mut Bench, args: &Args) {
    let compared = [Row::Memory, Row::Latency, Row::FanOut].into_iter().any(|row| args.wants(row));
    if !compared {
        return;
    }
    let Some(program) = &args.reloader else { return };
    let reloader = bench.start_reloader(program).await;
    print_row("peak, start", "Reloader", mebibytes(reloader.peak_memory()));
    if args.wants(Row::Latency) {
        let samples = bench.latencies(RELOADER_SAMPLES, Some(RELOADER_SPACING)).await;
        print_row("Secret written to patched", "Reloader", spread(&samples));
    }
    if args.wants(Row::Memory) {
        bench.force_relist().await;
        print_row("peak, start and relist", "Reloader", mebibytes(reloader.peak_memory()));
    }
    if args.wants(Row::FanOut) {
        print_row("one Secret to many", "Reloader", seconds(&[bench.fan_out().await]));
    }
}

/// Takes the same measurements at one and at ten times the objects. A small machine cannot serve ten times the
/// heartbeats, so none are written, and a long `--vault-poll-period` keeps syncproof from reporting their absence.
pub async fn tenfold(bench: &mut Bench) {
    for (blocks, runs) in [(1, RUNS), (9, 1)] {
        seed(bench, blocks).await;
        scan(bench, runs).await;
        print_row("start to ready", "baseline client", seconds(&[bench.baseline_lists(true).await]));
        let (operator, ready) = bench.start(&["--vault-poll-period=1h"]).await;
        print_row("start to ready", "syncproof", seconds(&[ready]));
        wait_for_first_reports(bench).await;
        print_row("latency while installing", "syncproof", spread(&bench.latencies(SAMPLES, None).await));
        print_row("peak, first install", "syncproof", mebibytes(operator.peak_memory()));
        drop(operator);
        print_row("one bare patch", "baseline client", spread(&bench.baseline_patches(SAMPLES / 2).await));
    }
}
