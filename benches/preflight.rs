//! `make bench-preflight`: what `syncproof preflight` finds in some charts, and at what cost. See benches/README.md.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;

const BARE_RENDERS: u8 = 5;

fn main() {
    println!("{:<34}{:>10}{:>10}{:>10}{:>10}  CURE", "CHART", "RENDER", "FINDINGS", "NO SEARCH", "SEARCH");
    for chart in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        measure(chart.trim_end_matches('/'));
    }
}

fn measure(chart: &str) {
    let own_values = format!("{chart}.values.yaml");
    let command = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).arg(chart).stdout(Stdio::piped());
        command.args(Path::new(&own_values).exists().then(|| format!("--values={own_values}")));
        command
    };
    let helm = || command("helm", &["template", "--skip-tests", "release"]);
    let preflight = || command(env!("CARGO_BIN_EXE_syncproof"), &["preflight", "--release=release"]);

    let render = cpu_seconds(|| (0..BARE_RENDERS).for_each(|_| drop(stdout(&mut helm())))).0 / f64::from(BARE_RENDERS);
    let (no_search, _) = cpu_seconds(|| stdout(preflight().arg("--no-search")));
    let (search, result) = cpu_seconds(|| stdout(preflight().arg("--output=json")));
    let result: Value = serde_json::from_str(&result).unwrap();

    let values = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&values, result["fix"]["values"].to_string()).unwrap();
    let with_cure = || stdout(helm().arg("--values").arg(values.path()));
    let has = |list: &Value| list.as_array().is_some_and(|items| !items.is_empty());
    let cure = match result["fix"]["complete"] == true {
        _ if !has(&result["findings"]) => "not needed",
        true if with_cure() == with_cure() => "complete",
        true => "complete, but Helm's output differs",
        false if has(&result["fix"]["content"]) => "needs a secret as a value",
        false => "incomplete",
    };
    let name = ["name", "version"].map(|field| result["chart"][field].as_str().unwrap()).join(" ");
    let (findings, no_search, search) = (seconds_to_first_line(&mut preflight()), no_search / render, search / render);
    println!("{name:<34}{render:>8.2} s{findings:>8.2} s{no_search:>10.1}{search:>10.1}  {cure}");
}

fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.stdout.is_empty(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn seconds_to_first_line(command: &mut Command) -> f64 {
    let (started, mut child) = (Instant::now(), command.spawn().unwrap());
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    lines.next().unwrap().unwrap();
    let seconds = started.elapsed().as_secs_f64();
    lines.for_each(drop);
    child.wait().unwrap();
    seconds
}

/// The CPU time of the processes that `work` runs, and of their children.
fn cpu_seconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let so_far = || {
        let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
        let cutime_and_cstime = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(13).take(2);
        cutime_and_cstime.map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum::<f64>()
    };
    let (before, result) = (so_far(), work());
    (so_far() - before, result)
}
