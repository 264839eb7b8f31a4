//! Saves objects that the real Argo CD wrote to `tests/recorded`, from where `make test` replays them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use crate::support::*;

/// If `SYNCPROOF_RECORD` is set, writes the objects to `<name>.yaml`, without the fields that differ between machines.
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
        if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
            annotations.remove(LAST_APPLIED);
        }
        let private = object["data"].as_object_mut().unwrap().iter_mut().filter(|(key, _)| !key.ends_with(".crt"));
        private.for_each(|(_, value)| *value = placeholder(value));
    }
    object
}

/// Replaces a Secret value, so that no private key is committed. Equal values get equal placeholders.
fn placeholder(value: &Value) -> Value {
    let mut hasher = DefaultHasher::new();
    value.to_string().hash(&mut hasher);
    base64(format!("stand-in-{:x}", hasher.finish())).into()
}
