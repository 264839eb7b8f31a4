//! Dumps of the estate, and what `scan -f` needs for them.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::contender;
use crate::lab::Process;
use crate::measure::{COLLECTIONS, Lab};

/// One List as kubectl would save it, in both forms. It has every object, but only as many Secrets as fit in `bytes`.
pub async fn save(lab: &Lab, bytes: usize) -> [(&'static str, PathBuf); 2] {
    let mut yaml = String::from("apiVersion: v1\nitems:\n");
    let mut json = String::from(r#"{"apiVersion": "v1", "items": ["#);
    let mut add = |page: &[u8]| {
        let mut page: Value = serde_json::from_slice(page).unwrap();
        let kind = page["kind"].as_str().unwrap().trim_end_matches("List").to_owned();
        let Value::Array(items) = page["items"].take() else { return };
        for mut item in items {
            (item["apiVersion"], item["kind"]) = (page["apiVersion"].clone(), kind.as_str().into());
            if yaml.len() < bytes {
                yaml += &format!("- {}\n", serde_saphyr::to_string(&item).unwrap().trim_end().replace('\n', "\n  "));
            }
            if json.len() < bytes {
                json += &format!("{item:#},\n");
            }
        }
    };
    for path in COLLECTIONS.iter().rev() {
        lab.api.list(path, &mut add).await.unwrap();
    }
    let json = format!(r#"{}], "kind": "List"}}"#, json.trim_end_matches(",\n"));
    [("YAML", yaml + "kind: List\n"), ("JSON", json)].map(|(format, text)| {
        let file = lab.folder.join(format!("dump.{}", format.to_lowercase()));
        std::fs::write(&file, text).unwrap();
        (format, file)
    })
}

/// The seconds that it takes, and the peak of its memory in MiB. The file is removed.
pub fn scan(lab: &Lab, file: &Path) -> (f64, f64) {
    let (mut command, started, mut peak) = (contender::command(&lab.program, &lab.folder), Instant::now(), 0.0);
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
