//! Ways in which pods differ from what was synced.

use super::*;

/// Two replicas that must not share a node, which is one for each simulated node.
pub fn spread_deployment(name: &str) -> Value {
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": name}}});
    deployment(name)
        .replicas(2)
        .pod_spec("/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution", json!([term]))
}

impl Namespace {
    /// One pod of the workload reports another digest, as after a pull of a tag that has moved.
    #[track_caller]
    pub fn pull_moved_tag(&self, workload: &str) {
        let pod = self.pods(workload).remove(0);
        let status = &pod["status"]["containerStatuses"][0];
        let (repository, digest) = status.text("/imageID").split_once("@sha256:").unwrap();
        let moved = format!("{repository}@sha256:{}", digest.chars().rev().collect::<String>());
        let statuses = [status.clone().with("/imageID", moved)];
        self.patch(&format!("{}/status", pod.id()), json!({"status": {"containerStatuses": statuses}}));
    }
}
