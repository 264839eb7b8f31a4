//! A Git repository, and an Application that the real Argo CD syncs from it.

use crate::support::*;

const REFRESH: &str = "argocd.argoproj.io/refresh";

/// A fresh namespace in the cluster that has Argo CD.
pub fn namespace() -> Namespace {
    assert!(std::env::var_os("SYNCPROOF_ARGOCD").is_some(), "run this test with `make e2e-argocd`");
    Namespace::on(&Cluster::with_real_pods())
}

/// An operator for `ns` that also sees the AppProjects.
pub fn operator(ns: &Namespace, flags: &[&str]) -> Operator {
    let [watched, trusted] = ["namespaces", "argocd-namespaces"].map(|flag| format!("--{flag}={},argocd", ns.name));
    ns.operator_with(&[&[watched.as_str(), &trusted], flags].concat())
}

/// An operator that has Argo CD's API.
pub fn operator_with_api(ns: &Namespace, flags: &[&str]) -> Operator {
    let file = |flag: &str, name: &str| {
        format!("--argocd-{flag}-file={}", ns.cluster.kubeconfig().with_file_name("argocd").join(name).display())
    };
    operator(
        ns,
        &[&["--argocd-server=https://localhost:8080", &file("token", "token"), &file("ca", "ca.crt")], flags].concat(),
    )
}

/// An Application and its Git repository. The Application is in the namespace that it deploys to.
pub struct App<'a> {
    ns: &'a Namespace,
    pub id: String,
    repository: Repository,
}

impl std::ops::Deref for App<'_> {
    type Target = Repository;

    fn deref(&self) -> &Repository {
        &self.repository
    }
}

impl<'a> App<'a> {
    /// Creates an empty repository. The Application does not exist before [`App::create`].
    pub fn new(ns: &'a Namespace, name: &str) -> Self {
        Self { ns, id: format!("application/{name}"), repository: Repository::in_folder(ns.cluster.scratch()) }
    }

    /// Runs `verify` with this repository as the checkout.
    pub fn verify(&self, args: &[&str]) -> Output {
        let mut command = self.ns.syncproof_command(&[&["verify", self.name()], args].concat());
        command.current_dir(self.path()).arg("--repo=.").run()
    }

    /// Commits, creates the Application for the folder `app` as changed by `edit`, and waits for a comparison.
    #[track_caller]
    pub fn create(&self, edit: impl FnOnce(Value) -> Value) -> Value {
        self.commit();
        let destination = json!({"server": "https://kubernetes.default.svc", "namespace": self.ns.name});
        let spec = json!({"project": "default", "source": self.source("app"), "destination": destination});
        self.ns.apply(edit(object("Application", self.name()).with("/spec", spec)));
        self.wait("to be compared", |app| ["Synced", "OutOfSync"].contains(&app.text("/status/sync/status")))
    }

    pub fn name(&self) -> &str {
        self.id.trim_start_matches("application/")
    }

    pub fn get(&self) -> Value {
        self.ns.get(&self.id)
    }

    #[track_caller]
    pub fn wait(&self, what: &str, predicate: impl Fn(&Value) -> bool) -> Value {
        self.ns.wait_for(&self.id, what, predicate)
    }

    /// Waits until the app is Synced and no operation is left.
    #[track_caller]
    pub fn wait_synced(&self) -> Value {
        self.wait("to be Synced", |app| app.text("/status/sync/status") == "Synced" && is_idle(app))
    }

    /// Waits until the latest operation has ended with `phase`.
    #[track_caller]
    pub fn wait_phase(&self, phase: &str) -> Value {
        self.wait(&format!("to reach {phase}"), |app| app.text("/status/operationState/phase") == phase && is_idle(app))
    }

    /// Makes Argo CD check for new commits, as a webhook would. `kind` is `normal` or `hard`.
    #[track_caller]
    pub fn refresh(&self, kind: &str) -> Value {
        self.ns.annotate(&self.id, REFRESH, kind);
        self.wait("to be refreshed", |app| app["metadata"]["annotations"][REFRESH].is_null())
    }

    /// Starts a full sync as Argo CD's own Sync button does.
    #[track_caller]
    pub fn start_sync(&self) {
        let app = self.wait("to be idle", is_idle);
        let sync = json!({"syncOptions": app["spec"]["syncPolicy"]["syncOptions"]});
        let operation = json!({"sync": sync, "initiatedBy": {"username": "admin"}});
        self.ns.patch(&self.id, json!({"operation": operation, "status": {"operationState": null}}));
    }

    /// Runs a full sync, and waits until it has succeeded.
    #[track_caller]
    pub fn sync(&self) -> Value {
        self.start_sync();
        self.wait_phase("Succeeded")
    }
}

impl Drop for App<'_> {
    /// Deletes the Application, which would only keep Argo CD busy once its repository is gone.
    fn drop(&mut self) {
        let _ = self.ns.cluster.api.delete(&self.ns.path(&self.id), &Value::Null);
    }
}

pub fn is_idle(app: &Value) -> bool {
    app["operation"].is_null() && app.text("/status/operationState/phase") != "Running"
}

/// An edit for [`App::create`]: auto-sync with self-heal.
pub fn self_healing(app: Value) -> Value {
    app.with("/spec/syncPolicy/automated", json!({"selfHeal": true}))
}
