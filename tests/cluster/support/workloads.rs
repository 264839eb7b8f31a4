//! Deploys workloads, and reads or waits for the state of their pods.

use std::borrow::Borrow;

use serde_json::Value;

use super::{JsonExt, Namespace, Pods, eventually};

impl Namespace {
    /// Applies a Deployment, StatefulSet or DaemonSet and waits until it is rolled out.
    #[track_caller]
    pub fn deploy(&self, workload: impl Borrow<Value>) -> Value {
        self.wait_rolled_out(&self.apply(workload).id())
    }

    /// Sets how the simulated kubelet treats a workload's pods. An empty `id` means the whole namespace.
    pub fn simulate(&self, id: &str, pods: Pods) {
        self.cluster.kubelet.as_ref().expect("this cluster's pods are real").set(&self.name, app_label(id), pods);
    }

    /// The workload's pods, including terminating ones. They are found by the `app` label that the builders set.
    pub fn pods(&self, id: &str) -> Vec<Value> {
        self.list("pod").into_iter().filter(|pod| pod.text("/metadata/labels/app") == app_label(id)).collect()
    }

    /// The value that each of the workload's pods got for a variable from a Secret or ConfigMap when it started.
    #[track_caller]
    pub fn pod_env(&self, id: &str, variable: &str) -> Vec<String> {
        self.pods(id).iter().map(|pod| self.env_of(pod, variable)).collect()
    }

    #[track_caller]
    pub fn env_of(&self, pod: &Value, variable: &str) -> String {
        match &self.cluster.kubelet {
            Some(kubelet) => kubelet.environment(pod).and_then(|mut all| all.remove(variable)).unwrap_or_default(),
            None => self.kubectl(&["exec", pod.name(), "--", "sh", "-c", &format!("printf %s \"${variable}\"")]).ok(),
        }
    }

    /// A Deployment's ReplicaSets, or the ControllerRevisions of another workload.
    #[track_caller]
    pub fn revisions(&self, id: &str) -> Vec<Value> {
        let workload = self.wait_for(id, "to be seen by its controller", is_observed);
        let kind = if workload["kind"] == "Deployment" { "replicaset" } else { "controllerrevision" };
        let owned = |revision: &Value| revision.text("/metadata/ownerReferences/0/uid") == workload.uid();
        self.list(kind).into_iter().filter(owned).collect()
    }

    /// How often the pod template has changed, whoever changed it.
    #[track_caller]
    pub fn restarts(&self, id: &str) -> i64 {
        let number = |revision: &Value| {
            let annotated = revision.text("/metadata/annotations/deployment.kubernetes.io~1revision");
            annotated.parse().unwrap_or_else(|_| revision.number("/revision"))
        };
        eventually(&format!("{id} to have a revision"), || {
            self.revisions(id).iter().map(number).max().map(|newest: i64| newest - 1).ok_or("none".into())
        })
    }

    /// Waits until restart number `count` has begun, and fails if there were more.
    #[track_caller]
    pub fn wait_restarts(&self, id: &str, count: i64) {
        let seen = eventually(&format!("restart {count} of {id}"), || match self.restarts(id) {
            seen if seen >= count => Ok(seen),
            seen => Err(format!("{seen} restarts, and the report {:#}", self.report(id).unwrap_or_default()["status"])),
        });
        assert_eq!(seen, count, "{id} was restarted too often");
    }

    /// Waits until all pods have the current template and are ready, and the old pods are gone.
    #[track_caller]
    pub fn wait_rolled_out(&self, id: &str) -> Value {
        self.wait_for(id, "to be rolled out", |workload| {
            let [wanted, updated, ready] = match workload.text("/kind") {
                "DaemonSet" => {
                    ["/status/desiredNumberScheduled", "/status/updatedNumberScheduled", "/status/numberReady"]
                }
                _ => ["/spec/replicas", "/status/updatedReplicas", "/status/readyReplicas"],
            }
            .map(|pointer| workload.number(pointer));
            is_observed(workload) && updated == wanted && ready == wanted && self.pods(id).len() as i64 == wanted
        })
    }
}

fn is_observed(workload: &Value) -> bool {
    workload.number("/status/observedGeneration") == workload.number("/metadata/generation")
}

fn app_label(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or_default()
}
