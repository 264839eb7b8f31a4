//! `make bench`: syncproof, a bare client and Reloader on one large estate. See docs/performance.md.

mod api;
mod contender;
mod dump;
mod estate;
#[path = "../lab/mod.rs"]
mod lab;
mod manifests;
mod measure;
mod rows;

use std::path::PathBuf;

use clap::Parser;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Row {
    Scan,
    /// `scan -f` on 200 MB of the estate
    Dump,
    Start,
    Settled,
    Latency,
    FanOut,
    Memory,
    Large,
    /// Needs a run of its own, with smaller Secrets
    Tenfold,
}

#[derive(Parser)]
#[command(bin_name = "make bench ARGS=")]
struct Args {
    /// What to measure [default: all but tenfold]
    rows: Vec<Row>,
    /// The size of the estate, where 1 is the reference
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Another build of syncproof
    #[arg(long, env = "SYNCPROOF_BIN", default_value = env!("CARGO_BIN_EXE_syncproof"))]
    syncproof: PathBuf,
    /// Measure this Reloader too
    #[arg(long, env = "RELOADER_BIN")]
    reloader: Option<PathBuf>,
    /// The folder of a cluster from hack/cluster, which is changed beyond repair
    #[arg(long, env = "SYNCPROOF_CLUSTER", hide = true)]
    cluster: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Args {
    fn wants(&self, row: Row) -> bool {
        self.rows.contains(&row) || (self.rows.is_empty() && row != Row::Tenfold)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let args = Args::parse();
    let tenfold = args.wants(Row::Tenfold);
    assert!(!tenfold || args.rows.len() == 1, "tenfold needs a run of its own");
    // Thousands of real rollouts would measure the controller manager.
    lab::Process::of_cluster(&args.cluster, "kube-controller-manager").kill();
    std::fs::remove_file(args.cluster.join("kube-controller-manager.pid")).unwrap();

    let api = api::Api::connect(&args.cluster.join("kubeconfig")).await;
    let estate = estate::Estate::new(api.clone(), &args.cluster, args.scale, if tenfold { 256 } else { 8192 }).await;
    let mut lab = measure::Lab { api, estate, folder: args.cluster.clone(), program: args.syncproof.clone(), turn: 0 };
    if tenfold { rows::tenfold(&mut lab).await } else { rows::reference(&mut lab, &args).await }
}
