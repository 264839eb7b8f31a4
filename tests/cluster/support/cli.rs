//! Helpers for the command tests: stable output for snapshots, dumps, and users with limited permissions.

use std::path::{Path, PathBuf};

use regex_lite::Regex;
use serde_json::{Value, json};

use super::*;

/// The resources that `scan` reads in a namespace.
const DUMPED: &str = "secrets,configmaps,azurekeyvaultsecrets.v2beta1.spv.no,externalsecrets,secretproviderclasses,\
    secretproviderclasspodstatuses,persistentvolumeclaims,deployments,statefulsets,daemonsets,rollouts,cronjobs,jobs,\
    replicasets,pods,events,appprojects,applications,driftreports,services";

impl Namespace {
    /// Replaces the namespace name, timestamps and pod name suffixes, which differ between runs, with placeholders.
    pub fn steady(&self, output: &str) -> String {
        let replace = |text: String, pattern: &str, with: &str| {
            Regex::new(pattern).unwrap().replace_all(&text, with).into_owned()
        };
        let text =
            replace(output.replace(&self.name, "test-name"), r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "2000-01-01T00:00:00Z");
        replace(text, r"Pod/([a-z]+)-[a-z0-9]+-[a-z0-9]{5}", "Pod/$1-xxxxx")
    }

    /// Dumps this namespace with `kubectl get`. `format` is `yaml` or `json`.
    pub fn dump(&self, format: &str) -> String {
        self.kubectl(&["get", DUMPED, "--show-managed-fields", "-o", format]).ok()
    }

    /// Runs a syncproof command with `kubeconfig`, and adds only `-n` to `args`.
    pub fn syncproof_as(&self, kubeconfig: &Path, args: &[&str]) -> Output {
        syncproof().args(args).env("KUBECONFIG", kubeconfig).args(["-n", &self.name]).run()
    }

    /// Writes a kubeconfig into `folder` for a user who may only get and list `resources` in this namespace.
    pub fn reader_of(&self, resources: &[&str], folder: &Path) -> PathBuf {
        let user = format!("reader-{}", self.name);
        let rule = json!({"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list"]});
        self.apply(object("Role", &user).with_item("/rules", rule));
        let binding = object("RoleBinding", &user)
            .with("/roleRef", json!({"kind": "Role", "name": user, "apiGroup": "rbac.authorization.k8s.io"}));
        self.apply(binding.with_item("/subjects", json!({"kind": "User", "name": user})));
        eventually("the Role to take effect", || {
            let output = self.kubectl(&["auth", "can-i", "list", resources[0], "--as", &user]);
            if output.code == 0 { Ok(()) } else { Err(output.stdout) }
        });
        let path = folder.join(&user);
        std::fs::write(&path, self.cluster.config().with("/users/0/user/as", user).to_string()).unwrap();
        path
    }
}

impl Cluster {
    pub fn config(&self) -> Value {
        self.program("kubectl").args(["config", "view", "--raw", "--minify", "-o", "json"]).run().exits(0).json()
    }
}

/// Writes a kubeconfig into `folder` with a context for each cluster. The first is the current context.
pub fn kubeconfig_of(clusters: &[(&str, &Cluster)], folder: &Path) -> PathBuf {
    let mut all = json!({"apiVersion": "v1", "kind": "Config", "current-context": clusters[0].0});
    for (name, cluster) in clusters {
        let own = cluster.config();
        all = all
            .with_item("/clusters", own["clusters"][0].clone().with("/name", *name))
            .with_item("/users", own["users"][0].clone().with("/name", *name))
            .with_item("/contexts", json!({"name": name, "context": {"cluster": name, "user": name}}));
    }
    let path = folder.join("contexts");
    std::fs::write(&path, all.to_string()).unwrap();
    path
}
