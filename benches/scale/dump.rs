//! Dumps the test cluster to files, and measures the time and memory that `scan -f` needs for them.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::lab::Process;
use crate::measure::{Bench, COLLECTIONS};
use crate::operator;

/// Saves the cluster as one List, as kubectl would, in YAML and in JSON. Secrets come last, and are left out once a
/// file has reached `bytes`.
pub async fn save(bench: &Bench, bytes: usize) -> [(&'static str, PathBuf); 2] {
    let mut yaml = String::from("apiVersion: v1\nitems:\n");
    let mut json = String::from(r#"{"apiVersion": "v1", "items": ["#);
    let mut add = |page: &[u8]| {
        let mut page: Value = serde_json::from_slice(page).unwrap();
        let kind = page["kind"].as_str().unwrap().trim_end_matches("List").to_owned();
        let Value::Array(items) = page["items"].take() else { return };
        for mut item in items {
            item["apiVersion"] = page["apiVersion"].clone();
            item["kind"] = kind.as_str().into();
            if yaml.len() < bytes {
                yaml += &format!("- {}\n", serde_saphyr::to_string(&item).unwrap().trim_end().replace('\n', "\n  "));
            }
            if json.len() < bytes {
                json += &format!("{item:#},\n");
            }
        }
    };
    for path in COLLECTIONS.iter().rev() {
        bench.api.list(path, &mut add).await.unwrap();
    }
    let json = format!(r#"{}], "kind": "List"}}"#, json.trim_end_matches(",\n"));
    [("YAML", yaml + "kind: List\n"), ("JSON", json)].map(|(format, text)| {
        let file = bench.folder.join(format!("dump.{}", format.to_lowercase()));
        std::fs::write(&file, text).unwrap();
        (format, file)
    })
}

/// Runs `scan -f` on `file`, then removes the file. Returns the scan's duration in seconds and its peak memory in MiB.
pub fn scan(bench: &Bench, file: &Path) -> (f64, f64) {
    let (mut command, started, mut peak) = (operator::command(&bench.program, &bench.folder), Instant::now(), 0.0);
    let mut scan = command.args(["scan", "-f"]).arg(file).stdout(Stdio::null()).spawn().unwrap();
    while let Some(so_far) = Process(scan.id()).memory_if_alive("VmHWM") {
        peak = so_far;
        std::thread::sleep(Duration::from_millis(5));
    }
    let (status, took) = (scan.wait().unwrap(), started.elapsed());
    assert!(matches!(status.code(), Some(0 | 1)), "scan ended with {status}");
    std::fs::remove_file(file).unwrap();
    (took.as_secs_f64(), peak)
}
