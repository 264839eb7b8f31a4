//! `make bench-check`: times `syncproof check` against the bare renders that it needs. See benches/README.md.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde_json::json;

const APPS: usize = 200;
const RENDERS: usize = 2;
const RUNS: usize = 3;

fn main() {
    let repository = tempfile::tempdir().unwrap();
    (0..APPS).for_each(|index| write_app(repository.path(), index));
    let (mut bare, mut check) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        bare.push(seconds(|| render_all(repository.path())));
        check.push(seconds(|| {
            let output = Command::new(env!("CARGO_BIN_EXE_syncproof")).arg("check").arg(repository.path()).output();
            let text = String::from_utf8(output.unwrap().stdout).unwrap();
            assert!(text.contains(&format!("Rendered {APPS} apps.")), "{text}");
        }));
    }
    let [bare, check] = [("bare renders", bare), ("syncproof check", check)].map(|(name, mut runs)| {
        runs.sort_by(f64::total_cmp);
        println!("{name:<16} {:.2} s ({:.2} to {:.2})", runs[RUNS / 2], runs[0], runs[RUNS - 1]);
        runs[RUNS / 2]
    });
    println!("{APPS} apps take {:.2} times as long as their renders", check / bare);
}

fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

fn is_kustomized(index: usize) -> bool {
    index.is_multiple_of(4)
}

fn write_app(root: &Path, index: usize) {
    let (name, own) = (format!("app-{index}"), Path::new(env!("CARGO_MANIFEST_DIR")));
    let source = own.join(if is_kustomized(index) { "examples/repository/orders" } else { "tests/charts/scanner" });
    run(Command::new("cp").arg("-r").arg(source).arg(root.join(&name)));
    if is_kustomized(index) {
        std::fs::write(root.join(&name).join("kustomization.yaml"), "resources: [api.yaml, prune.yaml]").unwrap();
    }
    let application = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": { "name": name },
        "spec": {
            "source": { "repoURL": "https://git.example.com/apps.git", "path": name },
            "destination": { "name": "in-cluster", "namespace": name },
        },
    });
    std::fs::write(root.join(format!("{name}.json")), application.to_string()).unwrap();
}

/// Renders each app as often as `check` does, on all cores, and discards the output.
fn render_all(root: &Path) {
    let next = AtomicUsize::new(0);
    let work = || {
        for index in
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed) / RENDERS).take_while(|it| *it < APPS)
        {
            let (program, verb) = if is_kustomized(index) { ("kubectl", "kustomize") } else { ("helm", "template") };
            run(Command::new(program).arg(verb).arg(root.join(format!("app-{index}"))));
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().unwrap().get()).for_each(|_| drop(scope.spawn(work)))
    });
}

fn run(command: &mut Command) {
    assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}");
}
