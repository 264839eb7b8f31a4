//! Sets up workloads whose pods differ from what Argo CD synced.

use super::*;

/// A Deployment with two replicas that must not share a node, so they fill both simulated nodes.
pub fn spread_deployment(name: &str) -> Value {
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": name}}});
    deployment(name)
        .replicas(2)
        .pod_spec("/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution", json!([term]))
}

impl Namespace {
    /// Makes one pod of the workload report another image digest, as if it had pulled a tag that has moved.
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
