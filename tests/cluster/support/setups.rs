//! Starting situations that several test modules and the demo share.

use serde_json::Value;

use super::*;

pub const DB: &str = "secret/db";
pub const WEB: &str = "deployment/web";
/// The error of a sync that fails on an object whose last-applied annotation holds a resourceVersion.
pub const POISONED_SYNC: &str = "metadata.resourceVersion: Invalid value: 0x0: must be specified for an update";

/// [`DB`], with the keys `password` (`first`) and `unused`.
pub fn db_secret() -> Value {
    secret("db", &[("password", "first"), ("unused", "first")])
}

/// [`WEB`], which reads the password of [`DB`] into `PASSWORD` and has not opted in.
pub fn web() -> Value {
    deployment("web").env_key("PASSWORD", DB, "password")
}

impl Namespace {
    /// Creates [`DB`] and a workload, starts an operator, and waits until it has stored the workload's baseline.
    #[track_caller]
    pub fn operate(&self, workload: Value, flags: &[&str]) -> Operator {
        self.apply(db_secret());
        let id = self.deploy(workload).id();
        let operator = self.operator_with(flags);
        self.wait_baseline(&id);
        operator
    }

    /// Waits until restart number `count` is complete and proven, and fails if there were more.
    #[track_caller]
    pub fn wait_restarted(&self, id: &str, count: i64) {
        self.wait_restarts(id, count);
        self.wait_rolled_out(id);
        self.wait_ready(id);
        assert_eq!(self.restarts(id), count, "{id} was restarted too often");
    }

    /// Exports a live object with kubectl and applies the export, as people do for an edit or a restore.
    #[track_caller]
    pub fn export_and_apply(&self, id: &str) {
        self.kubectl_apply(self.kubectl(&["get", id, "-o", "yaml"]).ok()).ok();
    }

    /// Applies an AzureKeyVaultSecret as if from Git, and simulates a poll by akv2k8s. Returns the Git manifest.
    #[track_caller]
    pub fn vault_secret_from_git(&self, name: &str, app: &str) -> Value {
        let manifest = azure_key_vault_secret(name, "token").tracked_by(app, self);
        self.kubectl_apply(&manifest).ok();
        let status = json!({"status": polled_status(name, "token", "from-the-vault")});
        let live = self.patch_as("azure-keyvault-controller", &format!("{}/status", manifest.id()), status);
        let output = secret(name, &[("token", "from-the-vault")]).owned_by(&live);
        self.apply_as("azure-keyvault-controller", output);
        manifest
    }

    /// Creates Application `<app>`, with a hook Secret `<app>-admin` and a Deployment `<app>` that reads it.
    #[track_caller]
    pub fn app_with_hook_secret(&self, app: &str) {
        let [hook, consumer] = self.hook_secret_and_consumer(app);
        self.apply(application(app, self).runs_hook(&hook).manages(&consumer));
    }

    #[track_caller]
    pub fn hook_secret_and_consumer(&self, app: &str) -> [Value; 2] {
        let hook = secret(&format!("{app}-admin"), &[("password", "generated")]).helm_hook().tracked_by(app, self);
        let consumer = deployment(app).env_key("ADMIN_PASSWORD", &hook.id(), "password").tracked_by(app, self);
        self.apply_as("argocd-controller", &hook);
        self.wait_rolled_out(&self.apply_as("argocd-controller", &consumer).id());
        [hook, consumer]
    }
}
