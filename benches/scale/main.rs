//! `make bench`: measures syncproof, a baseline client and Reloader on a large test cluster. See benches/README.md.

mod api;
#[path = "../../tests/builders/mod.rs"]
mod builders;
mod dump;
mod growth;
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
}

#[derive(Parser)]
#[command(bin_name = "make bench ARGS=")]
struct Args {
    /// What to measure [default: all but tenfold and growth]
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
        self.rows.contains(&row) || (self.rows.is_empty() && !matches!(row, Row::Tenfold | Row::Growth))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let args = Args::parse();
    let (tenfold, growth) = (args.wants(Row::Tenfold), args.wants(Row::Growth));
    assert!(!(tenfold || growth) || args.rows.len() == 1, "tenfold and growth cannot be combined with other rows");
    // Stop the controller manager. Otherwise thousands of real rollouts would dominate the measurements.
    lab::Process::of_cluster(&args.cluster, "kube-controller-manager").kill();
    std::fs::remove_file(args.cluster.join("kube-controller-manager.pid")).unwrap();

    let api = api::Api::connect(&args.cluster.join("kubeconfig")).await;
    let cluster = TestCluster::new(api.clone(), &args.cluster, args.scale, if tenfold { 256 } else { 8192 }).await;
    let mut bench = Bench { api, cluster, folder: args.cluster.clone(), program: args.syncproof.clone(), turn: 0 };
    match (tenfold, growth) {
        (true, _) => rows::tenfold(&mut bench).await,
        (_, true) => growth::run(&bench).await,
        _ => rows::reference(&mut bench, &args).await,
    }
}
