//! `make bench`: measures syncproof, a baseline client and Reloader on a large test cluster. See benches/README.md.

mod api;
#[path = "../../tests/builders/mod.rs"]
mod builders;
mod dump;
mod growth;
mod hub;
#[path = "../lab/mod.rs"]
mod lab;
mod manifests;
mod measure;
mod operator;
mod rows;
mod test_cluster;

use std::path::PathBuf;

use clap::Parser;

use self::measure::Bench;
use self::test_cluster::TestCluster;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Row {
    Scan,
    /// `scan -f` on a 200 MB dump of the test cluster
    Dump,
    /// `rotation` on the Secret that the most pods read
    Rotation,
    Start,
    Settled,
    Latency,
    FanOut,
    Memory,
    Large,
    /// Ten times the objects, with smaller Secrets. Cannot be combined with other rows
    Tenfold,
    /// One large app, many named lists and many namespaces, each at two sizes. Cannot be combined with other rows
    Growth,
    /// A spoke with 100 of its hub's 10,000 Applications. Cannot be combined with other rows
    Hub,
}

impl Row {
    fn runs_alone(self) -> bool {
        matches!(self, Row::Tenfold | Row::Growth | Row::Hub)
    }
}

#[derive(Parser)]
#[command(bin_name = "make bench ARGS=")]
struct Args {
    /// What to measure [default: all but tenfold, growth and hub]
    rows: Vec<Row>,
    /// The size of the test cluster, where 1 is the reference size
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The syncproof binary to measure
    #[arg(long, env = "SYNCPROOF_BIN", default_value = env!("CARGO_BIN_EXE_syncproof"))]
    syncproof: PathBuf,
    /// A Reloader binary to measure as well
    #[arg(long, env = "RELOADER_BIN")]
    reloader: Option<PathBuf>,
    /// The folder of a cluster that hack/cluster started. The benchmark leaves that cluster unusable
    #[arg(long, env = "SYNCPROOF_CLUSTER", hide = true)]
    cluster: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Args {
    fn wants(&self, row: Row) -> bool {
        self.rows.contains(&row) || (self.rows.is_empty() && !row.runs_alone())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let args = Args::parse();
    let alone = args.rows.iter().copied().find(|row| row.runs_alone());
    assert!(alone.is_none() || args.rows.len() == 1, "tenfold, growth and hub cannot be combined with other rows");
    // Stop the controller manager. Otherwise thousands of real rollouts would dominate the measurements.
    lab::Process::of_cluster(&args.cluster, "kube-controller-manager").kill();
    std::fs::remove_file(args.cluster.join("kube-controller-manager.pid")).unwrap();

    let api = api::Api::connect(&args.cluster.join("kubeconfig")).await;
    let scale = if alone == Some(Row::Hub) { hub::SCALE } else { args.scale };
    let secret_bytes = if alone == Some(Row::Tenfold) { 256 } else { 8192 };
    let cluster = TestCluster::new(api.clone(), &args.cluster, scale, secret_bytes).await;
    let mut bench = Bench { api, cluster, folder: args.cluster.clone(), program: args.syncproof.clone(), turn: 0 };
    match alone {
        Some(Row::Tenfold) => rows::tenfold(&mut bench).await,
        Some(Row::Growth) => growth::run(&bench).await,
        Some(Row::Hub) => hub::run(&mut bench).await,
        _ => rows::reference(&mut bench, &args).await,
    }
}
