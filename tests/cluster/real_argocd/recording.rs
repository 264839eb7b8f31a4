//! Keeps what Argo CD has written in `tests/recorded`, where `make test` replays it.

use std::path::Path;

use crate::support::*;

/// With `SYNCPROOF_RECORD` set, writes these objects to `<name>.yaml`, without what differs from machine to machine.
pub fn record(ns: &Namespace, name: &str, ids: &[&str]) {
    if std::env::var_os("SYNCPROOF_RECORD").is_none() {
        return;
    }
    let objects: Vec<Value> = ids.iter().map(|id| trimmed(ns.get(id))).collect();
    let text = json!({"at": now(), "objects": objects}).to_string().replace(&ns.name, "ns");
    let text =
        regex_lite::Regex::new(r#"file://[^"]*"#).unwrap().replace_all(&text, "https://git.example.com/shop.git");
    let yaml = serde_saphyr::to_string(&serde_json::from_str::<Value>(&text).unwrap()).unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(format!("{name}.yaml")), format!("# Recorded by `make e2e-argocd`.\n{yaml}")).unwrap();
}

fn trimmed(mut object: Value) -> Value {
    object["metadata"].as_object_mut().unwrap().retain(|key, _| key != "managedFields" && key != "resourceVersion");
    object
}
