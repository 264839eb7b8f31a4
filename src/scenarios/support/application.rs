//! An Application whose status holds only its resources. Scenarios add the status that they are about.

use super::{JsonExt, NAMESPACE, Value, json, object};

/// In the namespace `argocd`, and deploying to `ns`. Each resource is its `group/Kind/name`.
pub fn application(name: &str, resources: &[&str]) -> Value {
    let resource = |path: &&str| {
        let [group, kind, name] = path.split('/').collect::<Vec<_>>()[..] else {
            panic!("{path} is not group/Kind/name")
        };
        json!({ "group": group, "kind": kind, "name": name, "namespace": NAMESPACE, "status": "Synced" })
    };
    object("Application", name).merged(json!({
        "metadata": { "namespace": "argocd" },
        "spec": { "destination": { "server": "https://kubernetes.default.svc", "namespace": NAMESPACE } },
        "status": { "resources": resources.iter().map(resource).collect::<Vec<_>>() },
    }))
}
