//! Simulates the workload controllers and the kubelet. A rolling update creates or deletes one pod each second.

use serde_json::{Value, json};

use super::{Fixture, JsonExt, World, from_base64, id, object};
use crate::model::{Digest, Id, Kind};

fn owned_by(owner: &Value) -> Value {
    let reference = json!({ "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "controller": true });
    json!({ "metadata": { "namespace": owner["metadata"]["namespace"], "ownerReferences": [reference] } })
}

fn is_ready(pod: &Value) -> bool {
    pod["status"]["conditions"][0]["status"] == "True"
}

/// The data of a Secret or ConfigMap, as a container reads it.
fn decoded(object: &Value) -> Value {
    let decode =
        |value: &Value| if object["kind"] == "Secret" { from_base64(value.text("")).into() } else { value.clone() };
    object["data"].as_object().into_iter().flatten().map(|(key, value)| (key, decode(value))).collect::<Value>()
}

impl World {
    /// The workload's pods, oldest first. Each pod's `saw` field holds the data of every Secret and ConfigMap as it was
    /// when the pod's containers started.
    pub fn pods(&self, workload: &str) -> Vec<Value> {
        self.pods_of(&id(workload))
    }

    fn pods_of(&self, workload: &Id) -> Vec<Value> {
        let pods = self.objects.iter().filter(|(id, pod)| id.kind == Kind::Pod && pod["of"] == workload.to_string());
        pods.map(|(_, pod)| pod.clone()).collect()
    }

    /// Starts the containers of a pod, for the first time or again.
    pub fn start_containers(&mut self, pod: Value, ready: bool) {
        let status = |container: &Value| json!({ "name": container["name"], "state": { "running": { "startedAt": self.time(0) } } });
        let statuses: Vec<Value> = pod["spec"]["containers"].as_array().unwrap().iter().map(status).collect();
        let config_objects = self.objects.iter().filter(|(id, _)| id.kind.is_config_object());
        let mut pod = pod.merged(json!({ "status": {
            "phase": "Running",
            "conditions": [{ "type": "Ready", "status": if ready { "True" } else { "False" }, "lastTransitionTime": self.time(0) }],
            "containerStatuses": statuses,
        } }));
        pod["saw"] = config_objects.map(|(id, object)| (id.local().to_string(), decoded(object))).collect();
        self.apply(pod);
    }

    /// Schedules and starts a pod that no simulated controller has made.
    pub fn run_pod(&mut self, pod: Value) {
        self.start_containers(pod.with("/spec/nodeName", "node"), self.pods_start);
        self.reconcile_due();
    }

    pub fn remove_pod(&mut self, pod: &Value) {
        self.remove(&Id::new(
            Kind::Pod,
            pod["metadata"]["namespace"].as_str().unwrap(),
            pod["metadata"]["name"].as_str().unwrap(),
        ));
    }

    pub fn step_controllers(&mut self) {
        let workloads: Vec<Id> =
            self.objects.keys().filter(|id| id.kind.is_workload() && !id.kind.is_batch()).cloned().collect();
        workloads.iter().for_each(|workload| self.step(workload));
    }

    fn step(&mut self, id: &Id) {
        let workload = self.objects[id].clone();
        let spec = &workload["spec"];
        let template_owner = spec["workloadRef"]["name"]
            .as_str()
            .and_then(|name| self.objects.get(&Id::new(Kind::Deployment, &id.namespace, name)));
        let template_owner = template_owner.unwrap_or(&workload).clone();
        let template = &template_owner["spec"]["template"];
        let revision = Digest::of_public([template.to_string(), spec["restartAt"].to_string()]).short();
        let wanted = spec["replicas"].as_u64().unwrap_or(1) as usize;
        let replaces_old_pods = spec["paused"] != true && spec["updateStrategy"]["type"] != "OnDelete";

        let mut pods = self.pods_of(id);
        pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        let (current, old): (Vec<&Value>, Vec<&Value>) =
            pods.iter().partition(|pod| pod["revision"] == revision.as_str());
        let healthy = current.iter().all(|pod| is_ready(pod));
        if pods.len() > wanted && (healthy || old.is_empty() || pods.len() > wanted + 1) {
            let surplus = old.iter().min_by_key(|pod| is_ready(pod)).unwrap_or(&&pods[pods.len() - 1]).to_owned();
            self.remove_pod(surplus);
        } else if template.is_object() && (pods.len() < wanted || (replaces_old_pods && healthy && !old.is_empty())) {
            self.create_pod(id, template, &revision);
        }

        let pods = self.pods_of(id);
        let count = |test: &dyn Fn(&Value) -> bool| pods.iter().filter(|pod| test(pod)).count();
        self.apply(workload.clone().annotation("deployment.kubernetes.io/revision", &revision).merged(
            json!({ "status": {
            "observedGeneration": workload["metadata"]["generation"],
            "workloadObservedGeneration": template_owner["metadata"]["generation"],
            "replicas": pods.len(),
            "updatedReplicas": count(&|pod| pod["revision"] == revision.as_str()),
            "readyReplicas": count(&is_ready),
            "updateRevision": revision,
            "currentPodHash": revision,
        } }),
        ));
    }

    fn create_pod(&mut self, id: &Id, template: &Value, revision: &str) {
        let mut owner = self.objects[id].clone();
        if matches!(id.kind, Kind::Deployment | Kind::Rollout) {
            let name = format!("{}-{revision}", id.name);
            self.apply(
                object("ReplicaSet", &name)
                    .annotation("deployment.kubernetes.io/revision", revision)
                    .merged(owned_by(&owner)),
            );
            owner = self.objects[&Id::new(Kind::ReplicaSet, &id.namespace, &name)].clone();
        }
        let name = format!("{}-{:06}", id.name, self.next_serial());
        let extra_fields = json!({ "of": id.to_string(), "revision": revision, "metadata": { "labels": { "controller-revision-hash": revision, "pod-template-hash": revision } } });
        let pod = template.clone().merged(object("Pod", &name)).merged(owned_by(&owner)).merged(extra_fields);
        self.start_containers(pod, self.pods_start);
    }
}
