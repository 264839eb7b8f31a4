//! `make soak`: rotates Secrets while injecting faults, and counts the restarts. See benches/README.md.

#[path = "../../tests/cluster/support/mod.rs"]
mod support;

mod faults;
#[path = "../lab/mod.rs"]
mod lab;
mod proxy;
mod replicas;
mod rng;
mod tenants;
mod workloads;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use clap::Parser;

use self::faults::{FATAL, Fault, NON_FATAL};
use self::proxy::{Injected, ProxyFaults, WINDOW};
use self::replicas::Replica;
use self::rng::Rng;
use self::support::{Cluster, Namespace, eventually};
use self::workloads::{Counts, Workloads};

/// A request that is repeated more often than this within the proxy's [`WINDOW`] counts as a hot loop.
const MAX_REPEATS: usize = 40;
/// The allowed memory growth in MiB, measured over the last two thirds of the rounds with non-fatal faults.
const MAX_GROWTH: f64 = 2.0;

#[derive(Parser)]
#[command(bin_name = "make soak ARGS=")]
struct Args {
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u16).range(2..))]
    workloads: u16,
    #[arg(long, default_value_t = 1000)]
    rotations: usize,
    /// How many rotations are made during one fault
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u16).range(2..))]
    per_round: u16,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Inject only the faults whose description contains this text
    #[arg(long, default_value = "")]
    only: String,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

pub struct Soak {
    replicas: [Replica; 2],
    workloads: Workloads,
    namespace: Namespace,
    rng: Rng,
}

impl Soak {
    /// Rotates each workload in `batch`. After each rotation, makes an irrelevant write to a random workload's Secret.
    fn rotate(&mut self, batch: &[usize]) {
        for index in batch {
            self.workloads.rotate(*index);
            self.workloads.write_irrelevant_change(self.rng.below(self.workloads.size()));
        }
    }

    fn leader(&self) -> usize {
        eventually("a leader", || self.replicas.iter().position(Replica::leads).ok_or("none".into()))
    }

    fn wait_to_lead(&self, replica: usize) {
        let leads = || if self.replicas[replica].leads() { Ok(()) } else { Err("not the leader".into()) };
        eventually("the other replica to lead", leads);
    }

    fn set_proxy_faults(&self, faults: ProxyFaults) {
        for replica in &self.replicas {
            replica.proxy.state().faults = faults.clone();
        }
    }

    fn end_watches(&self, how: Injected) {
        self.replicas.iter().for_each(|replica| replica.proxy.end_watches(how));
    }

    /// The anonymous memory of the larger replica, in MiB. The binary's pages are left out, as they vary with the page
    /// cache.
    fn memory(&self) -> f64 {
        self.replicas.iter().map(|replica| replica.process().memory("RssAnon")).fold(0.0, f64::max)
    }

    fn round(&mut self, (description, fault): Fault, rotations: usize) {
        let started = Instant::now();
        let mut batch: Vec<usize> =
            self.rng.shuffled(self.workloads.size()).into_iter().cycle().take(rotations).collect();
        // One workload changes again while its first restart may be under way.
        batch[rotations - 1] = batch[0];
        fault(self, &batch);
        self.set_proxy_faults(ProxyFaults::default());
        self.workloads.count_restarts();
        self.replicas.iter().for_each(Replica::assert_no_crash);
        let Counts { missed, needless, double, .. } = self.workloads.counts;
        // A replica prints the end of its log when this fails.
        assert_eq!((missed, needless, double), (0, 0, 0), "missed, needless and double restarts after: {description}");
        println!(
            "{description:<46} {:>3} s {:>5.1} MiB  {:?}",
            started.elapsed().as_secs(),
            self.memory(),
            self.workloads.counts
        );
    }
}

/// Chooses each round's fault: every selected fault at least once, and the fatal faults first. Also returns the number
/// of rounds with a fatal fault.
fn schedule(args: &Args) -> (Vec<Fault>, usize) {
    let chosen = |faults: &[Fault]| faults.iter().copied().filter(|(text, _)| text.contains(&args.only)).collect();
    let (fatal, non_fatal): (Vec<_>, Vec<_>) = (chosen(&FATAL), chosen(&NON_FATAL));
    let kinds = fatal.len() + non_fatal.len();
    assert!(kinds > 0, "no fault's description contains {:?}", args.only);
    let rounds = args.rotations.div_ceil(args.per_round.into()).max(kinds);
    let fatal_rounds = (rounds * fatal.len()).div_ceil(kinds);
    let faults = fatal.iter().cycle().take(fatal_rounds).chain(non_fatal.iter().cycle()).take(rounds);
    (faults.copied().collect(), fatal_rounds)
}

fn main() {
    let args = Args::parse();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));

    let cluster = Cluster::private();
    let (namespace, workloads) = (Namespace::on(&cluster), Workloads::new(&cluster, args.workloads.into()));
    faults::grant(&namespace, "");
    let replicas = [1, 2].map(|number| Replica::start(&cluster, &handle, Rng(args.seed ^ (number << 32))));
    let mut soak = Soak { replicas, workloads, namespace, rng: Rng(args.seed) };
    soak.workloads.wait_for_reports();

    let ((faults, fatal_rounds), mut memory) = (schedule(&args), Vec::new());
    for (done, fault) in faults.iter().enumerate() {
        let left = args.rotations.saturating_sub(soak.workloads.counts.rotations);
        soak.round(*fault, (left / (faults.len() - done)).max(2));
        memory.push(soak.memory());
    }
    // A restart that comes late must be counted too.
    soak.workloads.wait_for_reports();
    std::thread::sleep(Duration::from_secs(3));
    soak.workloads.count_restarts();

    let (warm, last) =
        (memory[(fatal_rounds + (faults.len() - fatal_rounds) / 3).min(faults.len() - 1)], soak.memory());
    let (repeats, request) =
        soak.replicas.iter().map(|replica| replica.proxy.state().most_repeated.clone()).max().unwrap();
    let mut injected = BTreeMap::<Injected, usize>::new();
    for (fault, count) in soak.replicas.iter().flat_map(|replica| replica.proxy.state().injected.clone()) {
        *injected.entry(fault).or_default() += count;
    }
    println!("\nSeed {}: {:?}\nInjected: {injected:?}", args.seed, soak.workloads.counts);
    println!(
        "Most repeated: {repeats} times in {WINDOW:?}, {request}\nMemory: {warm:.1} MiB when warm, {last:.1} at the end"
    );
    let Counts { missed, needless, double, .. } = soak.workloads.counts;
    assert_eq!((missed, needless, double), (0, 0, 0), "missed, needless and double restarts");
    assert!(repeats <= MAX_REPEATS, "a request was repeated in a hot loop");
    assert!(last - warm <= MAX_GROWTH, "memory grew by more than {MAX_GROWTH} MiB");
}
