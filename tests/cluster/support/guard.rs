//! Installs the chart's guard, and presses Sync as Argo CD's API server does.

use super::*;

impl Namespace {
    /// Applies only the guard's objects, for this namespace. `mode` is `warn` or `deny`.
    pub fn install_guard(&self, mode: &str) {
        let values = json!({"guard": mode, "namespaces": [self.name], "image": {"repository": "unused"}});
        let mut helm = self.cluster.program("helm");
        helm.args(["template", "syncproof", "--show-only=templates/guard.yaml", "--values=-", "-n", &self.name]);
        let manifests = helm.arg(in_repository("charts/syncproof")).run_with_input(values.to_string().as_bytes());
        self.kubectl_apply(manifests.ok()).ok();
    }

    /// Asks for this sync in a server-side dry run, which admission treats like a real request.
    pub fn try_sync(&self, app: &str, sync: Value) -> Output {
        let patch = json!({"operation": {"sync": sync}}).to_string();
        self.kubectl(&["patch", app, "--type=merge", "--dry-run=server", "-p", &patch])
    }

    /// Waits until the guard refuses a sync of [`REVISION`] or warns of it, and returns that attempt.
    #[track_caller]
    pub fn wait_guarded(&self, app: &str) -> Output {
        eventually("the guard to object", || match self.try_sync(app, json!({"revision": REVISION})) {
            output if output.stderr.contains("is unsafe") => Ok(output),
            output => Err(format!("{output:?}")),
        })
    }

    #[track_caller]
    pub fn wait_unguarded(&self, app: &str) {
        eventually("the guard to let a sync through", || match self.try_sync(app, json!({"revision": REVISION})) {
            output if output.code == 0 => Ok(()),
            output => Err(output.stderr),
        });
    }
}
