//! A Git repository, and an Application that the real Argo CD syncs from it.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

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

/// An Application and its Git repository. The Application is in the namespace that it deploys to.
pub struct App<'a> {
    ns: &'a Namespace,
    pub id: String,
    repository: TempDir,
}

impl<'a> App<'a> {
    /// Creates an empty repository. The Application does not exist before [`App::create`].
    pub fn new(ns: &'a Namespace, name: &str) -> Self {
        let app = Self { ns, id: format!("application/{name}"), repository: ns.cluster.scratch() };
        app.git(&["init", "--initial-branch=main"]);
        app
    }

    /// Writes a file of the repository.
    pub fn write(&self, path: &str, content: impl ToString) -> &Self {
        let path = self.repository.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content.to_string()).unwrap();
        self
    }

    /// Writes a manifest into the folder `app`, in place of an earlier one of that kind and name.
    pub fn manifest(&self, object: &Value) -> &Self {
        self.write(&format!("app/{}.yaml", object.id().replace('/', "-")), object)
    }

    /// Copies a chart of this repository into the folder `app`.
    pub fn chart(&self, path: &str) -> &Self {
        let chart = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
        Command::new("cp").arg("-r").arg(chart).arg(self.repository.path().join("app")).run().ok();
        self
    }

    /// Commits all files, and returns the revision. Argo CD sees the commit at its next refresh.
    pub fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message=Change"]);
        self.git(&["rev-parse", "HEAD"]).trim_end().to_owned()
    }

    fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(self.repository.path());
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(args).run().ok()
    }

    pub fn source(&self, folder: &str) -> Value {
        let url = format!("file://{}", self.repository.path().display());
        json!({"repoURL": url, "path": folder, "targetRevision": "main"})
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
