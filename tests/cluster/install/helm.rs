//! Renders and installs the chart with the real Helm.

use std::path::PathBuf;

use tempfile::TempDir;

use super::{in_repository, tool};
use crate::support::*;

pub const RELEASE: &str = "syncproof";
pub const OPERATOR: &str = "deployment/syncproof";

fn with_image(values: &Value) -> String {
    values.clone().with("/image/repository", "registry.test/syncproof").to_string()
}

pub fn template(values: &Value) -> Output {
    template_with(values, &[])
}

pub fn template_with(values: &Value, flags: &[&str]) -> Output {
    let mut helm = tool("helm");
    helm.args(["template", RELEASE, "--values=-"]).arg(in_repository("charts/syncproof")).args(flags);
    helm.run_with_input(with_image(values).as_bytes())
}

#[track_caller]
pub fn render(values: &Value) -> Vec<Value> {
    serde_saphyr::from_multiple(&template(values).ok()).unwrap()
}

#[track_caller]
pub fn rendered(kind: &str, values: &Value) -> Value {
    render(values).into_iter().find(|object| object["kind"] == kind).unwrap_or_else(|| panic!("no {kind}"))
}

pub fn arguments(deployment: &Value) -> Vec<&str> {
    deployment.items("/spec/template/spec/containers/0/args").iter().filter_map(Value::as_str).collect()
}

/// Installs or upgrades, and returns Helm's notes.
#[track_caller]
pub fn install(ns: &Namespace, values: &Value, flags: &[&str]) -> String {
    let mut helm = ns.cluster.program("helm");
    helm.args(["upgrade", "--install", RELEASE, "--namespace", &ns.name, "--values=-"]);
    helm.arg(in_repository("charts/syncproof")).args(flags).run_with_input(with_image(values).as_bytes()).ok()
}

#[track_caller]
pub fn uninstall(ns: &Namespace) {
    ns.cluster.program("helm").args(["uninstall", RELEASE, "--namespace", &ns.name]).run().ok();
}

/// An installed release, whose operator runs outside the cluster with the pod's arguments and a real token.
pub struct Release<'a> {
    pub home: &'a Namespace,
    pub api: Api,
    kubeconfig: PathBuf,
    /// Stands for `/etc/syncproof` in the pod.
    pub folder: TempDir,
}

impl<'a> Release<'a> {
    #[track_caller]
    pub fn install(home: &'a Namespace, values: Value) -> Self {
        let values = values.with("/crds/install", false).with("/replicas", 0).with("/quietPeriod", "200ms");
        install(home, &values, &["--disable-openapi-validation"]);
        let token = home.cluster.api.post(&home.path("serviceaccount/syncproof/token"), &json!({})).unwrap();
        let admin: Value =
            serde_saphyr::from_str(&std::fs::read_to_string(home.cluster.kubeconfig()).unwrap()).unwrap();
        let folder = home.cluster.scratch();
        let kubeconfig = folder.path().join("kubeconfig");
        std::fs::write(&kubeconfig, admin.with("/users/0/user/token", token.text("/status/token")).to_string())
            .unwrap();
        let api = Api::connect(&kubeconfig);
        eventually("the roles to take effect", || match api.get(&home.path("lease/syncproof")) {
            Err(error) if error.code != 404 => Err(error.message),
            _ => Ok(()),
        });
        Self { home, api, kubeconfig, folder }
    }

    #[track_caller]
    pub fn operator(&self, flags: &[&str]) -> Operator {
        let (mut command, deployment) = (syncproof(), self.home.get(OPERATOR));
        let mounted = |argument: &str| argument.replace("/etc/syncproof", self.folder.path().to_str().unwrap());
        command
            .arg("run")
            .args(arguments(&deployment).into_iter().map(mounted))
            .arg("--kubeconfig")
            .arg(&self.kubeconfig);
        command.args(["--listen=127.0.0.1:0", "--operator-namespace", &self.home.name]).args(flags);
        Operator::spawn(&self.home.cluster, &mut command).ready()
    }

    /// The `kind/name` of the Role that the release has in each watched namespace.
    pub fn role(&self) -> String {
        format!("role/syncproof:{}", self.home.name)
    }
}
