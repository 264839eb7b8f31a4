//! Builds an Application whose status holds only its resources. Each scenario adds the status fields that it tests.

use super::{JsonExt, NAMESPACE, Value, json, object};

/// An Application in the namespace `argocd` that deploys to `ns`. Each resource is given as `group/Kind/name`.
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
