//! `make soak`: rotations under faults, counted from outside. See docs/performance.md.

#[path = "../../tests/cluster/support/mod.rs"]
mod support;

mod dice;
mod faults;
mod fleet;
#[path = "../lab/mod.rs"]
mod lab;
mod proxy;
mod replicas;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use clap::Parser;

use self::dice::Dice;
use self::faults::{ENDING, Fault, SURVIVED};
use self::fleet::{Fleet, Tally};
use self::proxy::{Injected, WINDOW, Weather};
use self::replicas::Replica;
use self::support::{Cluster, Namespace, eventually};

/// One request more often than this within the proxy's window is a hot loop.
const MOST_REPEATS: usize = 40;
/// In MiB, from a third of the way through the rounds that both processes survive to their end.
const MOST_GROWTH: f64 = 2.0;
const ROUND: usize = 40;

#[derive(Parser)]
#[command(bin_name = "make soak ARGS=")]
struct Args {
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u16).range(2..))]
    workloads: u16,
    #[arg(long, default_value_t = 1000)]
    rotations: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Only the faults whose descriptions contain this
    #[arg(long, default_value = "")]
    only: String,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

pub struct Soak {
    replicas: [Replica; 2],
    fleet: Fleet,
    home: Namespace,
    dice: Dice,
}

impl Soak {
    /// With a decoy on some other workload beside each rotation.
    fn rotate(&mut self, batch: &[usize]) {
        for index in batch {
            self.fleet.rotate(*index);
            self.fleet.decoy(self.dice.below(self.fleet.size()));
        }
    }

    fn leader(&self) -> usize {
        eventually("a leader", || self.replicas.iter().position(Replica::leads).ok_or("none".into()))
    }

    fn wait_to_lead(&self, replica: usize) {
        eventually("the other replica to lead", || self.replicas[replica].leads().then_some(()).ok_or("no".into()));
    }

    fn set_weather(&self, weather: Weather) {
        self.replicas.iter().for_each(|replica| replica.proxy.state().weather = weather.clone());
    }

    fn end_watches(&self, how: Injected) {
        self.replicas.iter().for_each(|replica| replica.proxy.end_watches(how));
    }

    /// Of the larger replica, in MiB. The program's own pages come and go with the page cache.
    fn memory(&self) -> f64 {
        self.replicas.iter().map(|replica| replica.process().memory("RssAnon")).fold(0.0, f64::max)
    }

    fn round(&mut self, (description, fault): Fault, rotations: usize) {
        let started = Instant::now();
        let mut batch: Vec<usize> = self.dice.shuffled(self.fleet.size()).into_iter().cycle().take(rotations).collect();
        // One workload changes again while its first restart may be under way.
        batch[rotations - 1] = batch[0];
        fault(self, &batch);
        self.set_weather(Weather::default());
        self.fleet.count();
        self.replicas.iter().for_each(Replica::assert_no_crash);
        let Tally { missed, needless, double, .. } = self.fleet.tally;
        // A replica prints the end of its log when this fails.
        assert_eq!((missed, needless, double), (0, 0, 0), "missed, needless and double restarts after: {description}");
        println!(
            "{description:<46} {:>3} s {:>5.1} MiB  {:?}",
            started.elapsed().as_secs(),
            self.memory(),
            self.fleet.tally
        );
    }
}

/// Each fault at least once, and those that end a process first.
fn schedule(args: &Args) -> (Vec<Fault>, usize) {
    let chosen = |faults: &[Fault]| faults.iter().copied().filter(|(text, _)| text.contains(&args.only)).collect();
    let (ending, survived): (Vec<_>, Vec<_>) = (chosen(&ENDING), chosen(&SURVIVED));
    let kinds = ending.len() + survived.len();
    assert!(kinds > 0, "no fault is described as {:?}", args.only);
    let rounds = args.rotations.div_ceil(ROUND).max(kinds);
    let early = (rounds * ending.len()).div_ceil(kinds);
    let faults = ending.iter().cycle().take(early).chain(survived.iter().cycle()).take(rounds);
    (faults.copied().collect(), early)
}

fn main() {
    let args = Args::parse();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));

    let cluster = Cluster::private();
    let (home, fleet) = (Namespace::on(&cluster), Fleet::new(&cluster, args.workloads.into()));
    faults::grant(&home, "");
    let replicas = [1, 2].map(|number| Replica::start(&cluster, &handle, Dice(args.seed ^ (number << 32))));
    let mut soak = Soak { replicas, fleet, home, dice: Dice(args.seed) };
    soak.fleet.wait_for_reports();

    let ((faults, early), mut memory) = (schedule(&args), Vec::new());
    for (done, fault) in faults.iter().enumerate() {
        let left = args.rotations.saturating_sub(soak.fleet.tally.rotations);
        soak.round(*fault, (left / (faults.len() - done)).max(2));
        memory.push(soak.memory());
    }
    // A restart that comes late must be counted too.
    soak.fleet.wait_for_reports();
    std::thread::sleep(Duration::from_secs(3));
    soak.fleet.count();

    let (warm, last) = (memory[(early + (faults.len() - early) / 3).min(faults.len() - 1)], soak.memory());
    let (repeats, request) = soak.replicas.iter().map(|replica| replica.proxy.state().hottest.clone()).max().unwrap();
    let mut injected = BTreeMap::<Injected, usize>::new();
    for (fault, count) in soak.replicas.iter().flat_map(|replica| replica.proxy.state().injected.clone()) {
        *injected.entry(fault).or_default() += count;
    }
    println!("\nSeed {}: {:?}\nInjected: {injected:?}", args.seed, soak.fleet.tally);
    println!(
        "Most repeated: {repeats} times in {WINDOW:?}, {request}\nMemory: {warm:.1} MiB when warm, {last:.1} at the end"
    );
    let Tally { missed, needless, double, .. } = soak.fleet.tally;
    assert_eq!((missed, needless, double), (0, 0, 0), "missed, needless and double restarts");
    assert!(repeats <= MOST_REPEATS, "a hot loop");
    assert!(last - warm <= MOST_GROWTH, "the memory grows");
}
