//! The order of the measurements. Each figure is printed as soon as it is known.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::measure::{Lab, percentile};
use crate::{Args, Row, dump};

const RUNS: usize = 3;
const SAMPLES: usize = 200;
/// Reloader allows itself five requests a second, and would queue behind faster changes.
const RELOADER_SPACING: Duration = Duration::from_millis(500);
const RELOADER_SAMPLES: usize = 30;
/// One round of heartbeats.
const SETTLED_FOR: Duration = Duration::from_secs(30);

fn say(row: &str, who: &str, figure: String) {
    static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
    println!("[{:>4}s] {row:<34} {who:<10} {figure}", STARTED.elapsed().as_secs());
}

fn seconds(runs: &[f64]) -> String {
    let [least, median, most] = [1, 50, 100].map(|percent| percentile(runs, percent));
    if runs.len() == 1 { format!("{median:.2} s") } else { format!("{median:.2} s ({least:.2} to {most:.2})") }
}

fn spread(samples: &[f64]) -> String {
    let [p50, p99] = [50, 99].map(|percent| percentile(samples, percent) * 1000.0);
    format!("p50 {p50:.1} ms, p99 {p99:.1} ms ({} samples)", samples.len())
}

fn mebibytes(amount: f64) -> String {
    format!("{amount:.1} MiB")
}

async fn seed(lab: &mut Lab, blocks: usize) {
    say("estate", "", "seeding".into());
    lab.estate.grow(blocks).await;
    lab.wait_for_api_server().await;
    // The first lists compete with the API server's garbage collection.
    lab.bare_lists(true).await;
    let apps = lab.estate.apps;
    say("estate", "", format!("{apps} Applications, {} Deployments, {} Secrets", apps * 4, apps * 40));
}

pub async fn reference(lab: &mut Lab, args: &Args) {
    seed(lab, 1).await;
    if args.wants(Row::Dump) {
        for (format, file) in dump::save(lab, (200e6 * args.scale) as usize).await {
            let (size, (took, peak)) = (file.metadata().unwrap().len() / 1_000_000, dump::scan(lab, &file));
            say(&format!("scan -f, {size} MB of {format}"), "syncproof", format!("{took:.2} s, {}", mebibytes(peak)));
        }
    }
    tokio::spawn(lab.estate.heartbeats());
    if args.wants(Row::Scan) {
        scan(lab, RUNS).await;
    }
    if !args.rows.is_empty() && args.rows.iter().all(|row| matches!(row, Row::Scan | Row::Dump)) {
        return;
    }
    first_process(lab, args).await;
    if args.wants(Row::Start) {
        let (mut floor, mut ours) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            floor.push(lab.bare_lists(true).await);
            ours.push(lab.start(&[]).await.1);
        }
        say("start to ready", "floor", seconds(&floor));
        say("start to ready", "syncproof", seconds(&ours));
    }
    if args.wants(Row::Memory) || args.wants(Row::Large) {
        memory(lab, "peak, start and relist").await;
    }
    if args.wants(Row::Latency) {
        say("one bare patch", "floor", spread(&lab.bare_patches(SAMPLES).await));
    }
    if args.wants(Row::FanOut) {
        let mut runs = Vec::new();
        for _ in 0..RUNS {
            runs.push(lab.bare_fan_out().await);
        }
        say("one Secret to many", "floor", seconds(&runs));
    }
    reloader(lab, args).await;
    if args.wants(Row::Large) {
        lab.estate.add_large_secrets().await;
        memory(lab, "peak, with large Secrets").await;
    }
}

async fn scan(lab: &Lab, runs: usize) {
    let (mut floor, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        floor.push(lab.bare_lists(false).await);
        ours.push(lab.scan().await);
    }
    say("scan -A", "floor", seconds(&floor));
    say("scan -A", "syncproof", seconds(&ours));
}

/// One process, from its first install through all that needs a settled cluster.
async fn first_process(lab: &mut Lab, args: &Args) {
    // The default rate matters only where it could delay a restart.
    let hurry: &[&str] = if args.wants(Row::Latency) { &[] } else { &["--reports-per-second=1000"] };
    let (operator, _) = lab.start(hurry).await;
    wait_for_baselines(lab).await;
    let started = Instant::now();
    if args.wants(Row::Latency) {
        say("latency while installing", "syncproof", spread(&lab.latencies(SAMPLES, None).await));
    }
    lab.wait_for_silence().await;
    let (busiest, (ready, reports)) = (lab.writes().into_values().max().unwrap_or(0), lab.ready_reports().await);
    let took = started.elapsed().as_secs();
    say(
        "first install",
        "syncproof",
        format!("{reports} reports ({ready} Ready) in {took} s, {busiest} writes/s at most"),
    );
    say("peak, first install", "syncproof", mebibytes(operator.peak_memory()));

    if args.wants(Row::Settled) {
        let (writes, cpu) = (lab.write_count(), operator.process().cpu_time());
        let _ = tokio::time::timeout(SETTLED_FOR, lab.estate.churn()).await;
        let share = 100.0 * (operator.process().cpu_time() - cpu).div_duration_f64(SETTLED_FOR);
        say("settled", "syncproof", format!("{} writes, {share:.2}% of a core", lab.write_count() - writes));
    }
    if args.wants(Row::Latency) {
        say("Secret written to patched", "syncproof", spread(&lab.latencies(SAMPLES, None).await));
    }
    if args.wants(Row::FanOut) {
        let mut runs = Vec::new();
        for _ in 0..RUNS {
            // The reports of the last run are still being written, as they would be.
            tokio::time::sleep(Duration::from_secs(2)).await;
            runs.push(lab.fan_out().await);
        }
        say("one Secret to many", "syncproof", format!("{} for {}", seconds(&runs), lab.estate.crowd().len()));
    }
    lab.wait_for_silence().await;
    say("peak, after all restarts", "syncproof", mebibytes(operator.peak_memory()));
}

/// A change before the first judgement would be taken for the baseline.
async fn wait_for_baselines(lab: &Lab) {
    let before = lab.write_count();
    crate::api::until("the first reports", Duration::from_millis(200), async || lab.write_count() > before + 20).await;
}

async fn memory(lab: &mut Lab, row: &str) {
    let (operator, _) = lab.start(&[]).await;
    lab.force_relist().await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    let (peak, heap) = (mebibytes(operator.peak_memory()), mebibytes(operator.process().memory("RssAnon")));
    say(row, "syncproof", format!("{peak} ({heap} of heap and stacks at the end)"));
}

async fn reloader(lab: &mut Lab, args: &Args) {
    let compared = [Row::Memory, Row::Latency, Row::FanOut].into_iter().any(|row| args.wants(row));
    let Some(program) = args.reloader.as_deref().filter(|_| compared) else { return };
    let reloader = lab.start_reloader(program).await;
    say("peak, start", "Reloader", mebibytes(reloader.peak_memory()));
    if args.wants(Row::Latency) {
        let samples = lab.latencies(RELOADER_SAMPLES, Some(RELOADER_SPACING)).await;
        say("Secret written to patched", "Reloader", spread(&samples));
    }
    if args.wants(Row::Memory) {
        lab.force_relist().await;
        say("peak, start and relist", "Reloader", mebibytes(reloader.peak_memory()));
    }
    if args.wants(Row::FanOut) {
        say("one Secret to many", "Reloader", seconds(&[lab.fan_out().await]));
    }
}

/// The same measurements at one and at ten times the objects. A small machine cannot serve ten times the
/// heartbeats, so there are none, and syncproof is told not to miss them.
pub async fn tenfold(lab: &mut Lab) {
    for (blocks, runs) in [(1, RUNS), (9, 1)] {
        seed(lab, blocks).await;
        scan(lab, runs).await;
        say("start to ready", "floor", seconds(&[lab.bare_lists(true).await]));
        let (operator, ready) = lab.start(&["--vault-poll-period=1h"]).await;
        say("start to ready", "syncproof", seconds(&[ready]));
        wait_for_baselines(lab).await;
        say("latency while installing", "syncproof", spread(&lab.latencies(SAMPLES, None).await));
        say("peak, first install", "syncproof", mebibytes(operator.peak_memory()));
        drop(operator);
        say("one bare patch", "floor", spread(&lab.bare_patches(SAMPLES / 2).await));
    }
}
