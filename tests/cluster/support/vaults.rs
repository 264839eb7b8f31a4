//! Simulates the writes of akv2k8s, External Secrets and the Secrets Store CSI driver.

use super::*;

pub const AKV2K8S: &str = "azure-keyvault-controller";
const CSI_DRIVER: &str = "secrets-store-csi";

/// An ExternalSecret that writes the key `password` of the Secret with the same name.
pub fn external_secret(name: &str) -> Value {
    let data = json!([{"secretKey": "password", "remoteRef": {"key": name}}]);
    object("ExternalSecret", name).with("/spec", json!({"secretStoreRef": {"name": "vault"}, "data": data}))
}

/// A SecretProviderClass that syncs `keys` into the Secret with the same name.
pub fn provider_class(name: &str, keys: &[&str]) -> Value {
    let data: Value = keys.iter().map(|key| json!({"objectName": key, "key": key})).collect();
    let synced = json!([{"secretName": name, "type": "Opaque", "data": data}]);
    object("SecretProviderClass", name).with("/spec", json!({"provider": "azure", "secretObjects": synced}))
}

pub fn mounting_class(workload: Value, class: &str) -> Value {
    let csi = json!({"driver": "secrets-store.csi.k8s.io", "volumeAttributes": {"secretProviderClass": class}});
    workload.mounting("vault", json!({"csi": csi}))
}

impl Namespace {
    /// Simulates an akv2k8s poll that finds `value` for the key `token`. It writes the Secret first, then the status.
    #[track_caller]
    pub fn poll_key_vault(&self, name: &str, value: &str) {
        let id = format!("azurekeyvaultsecret/{name}");
        self.apply_as(AKV2K8S, secret(name, &[("token", value)]).owned_by(&self.get(&id)));
        self.patch_as(AKV2K8S, &format!("{id}/status"), json!({"status": polled_status(name, "token", value)}));
    }

    /// Simulates a refresh of an [`external_secret`] that found `value`, `age` seconds ago.
    #[track_caller]
    pub fn refresh_external(&self, name: &str, value: &str, age: i64) {
        let id = format!("externalsecret/{name}");
        self.apply_as("external-secrets", secret(name, &[("password", value)]).owned_by(&self.get(&id)));
        let ready = json!({"type": "Ready", "status": "True", "reason": "SecretSynced", "message": "secret synced"});
        let status = json!({"refreshTime": seconds_ago(age), "syncedResourceVersion": "1-abc", "conditions": [ready]});
        self.patch_as("external-secrets", &format!("{id}/status"), json!({"status": status}));
    }

    /// Simulates the CSI driver reporting that each pod of the workload has mounted `version`.
    #[track_caller]
    pub fn report_mounts(&self, workload: &str, class: &str, version: &str) {
        self.pods(workload).iter().for_each(|pod| self.report_mount(pod, class, version));
    }

    /// Writes the status that the CSI driver writes when it has mounted or rotated the files of one pod.
    #[track_caller]
    pub fn report_mount(&self, pod: &Value, class: &str, version: &str) {
        let objects = json!([{"id": "secret/password", "version": version}]);
        let status =
            json!({"podName": pod.name(), "secretProviderClassName": class, "mounted": true, "objects": objects});
        let name = format!("{}-{}-{class}", pod.name(), self.name);
        self.apply_as(CSI_DRIVER, object("SecretProviderClassPodStatus", &name).owned_by(pod).with("/status", status));
    }

    /// Simulates the CSI driver syncing a Secret. It replaces the whole object, and then adds the owners again, so the
    /// time in `managedFields` advances even if no value changes.
    #[track_caller]
    pub fn sync_from_files(&self, secret: Value, owners: &[Value]) {
        let secret = secret.label("secrets-store.csi.k8s.io/managed", "true");
        let url = self.path(&secret.id());
        let (method, url) = match self.find(&secret.id()) {
            Some(_) => ("PUT", url.as_str()),
            None => ("POST", url.rsplit_once('/').unwrap().0),
        };
        self.cluster
            .api
            .send(method, &format!("{url}?fieldManager={CSI_DRIVER}"), "application/json", &secret)
            .unwrap();
        let reference = |it: &Value| json!({"apiVersion": it["apiVersion"], "kind": it["kind"], "name": it.name(), "uid": it.uid()});
        let references = Value::from_iter(owners.iter().map(reference));
        self.patch_as(CSI_DRIVER, &secret.id(), json!({"metadata": {"ownerReferences": references}}));
    }
}
