//! Keeps what Argo CD has written in `tests/recorded`, where `make test` replays it.

use std::hash::{DefaultHasher, Hash, Hasher};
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
    let is_secret = object["kind"] == "Secret";
    let metadata = object["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| key != "resourceVersion" && (is_secret || key != "managedFields"));
    if is_secret {
        metadata.get_mut("annotations").and_then(Value::as_object_mut).map(|all| all.remove(LAST_APPLIED));
        let private = object["data"].as_object_mut().unwrap().iter_mut().filter(|(key, _)| !key.ends_with(".crt"));
        private.for_each(|(_, value)| *value = stand_in(value));
    }
    object
}

/// Equal for equal values, so that no private key is committed.
fn stand_in(value: &Value) -> Value {
    let mut hasher = DefaultHasher::new();
    value.to_string().hash(&mut hasher);
    base64(format!("stand-in-{:x}", hasher.finish())).into()
}
