//! `sync --repo` and `refresh --repo`, which prove from a checkout that a chart generates no Secret.

use crate::support::*;

const SHOP: &str = "application/shop";

fn template(password: &str) -> String {
    format!("{{apiVersion: v1, kind: Secret, metadata: {{name: db}}, stringData: {{password: {password} }} }}")
}

/// An app that is Synced at a commit of a chart that renders `password`. The live Secret has the value `first`.
fn shop(ns: &Namespace, password: &str) -> Repository {
    let repository = Repository::new();
    let commit = repository.chart("app", template(password)).commit();
    let secret = ns.apply_as("argocd-controller", secret("db", &[("password", "first")]).tracked_by("shop", ns));
    let app = application("shop", ns).manages(&secret).with("/status/sourceType", "Helm");
    let (source, places) = (repository.source("app"), ["/spec/source", "/status/sync/comparedTo/source"]);
    ns.apply(places.iter().fold(app, |app, at| app.with(at, source.clone())).with("/status/sync/revision", commit));
    repository
}

fn request(ns: &Namespace, verb: &str, repository: &Repository) -> Output {
    let mut command = ns.syncproof_command(&[verb, "shop", "--no-wait", "--repo=."]);
    command.current_dir(repository.path()).env("PATH", &*RENDER_PATH).run()
}

#[test]
fn a_stable_render_lifts_the_interlock_and_a_refresh_also_renders_the_tip() {
    let ns = Namespace::new();
    let repository = shop(&ns, "first");
    assert!(ns.syncproof(&["sync", "shop"]).exits(1).stderr.contains("--repo DIR"));
    request(&ns, "refresh", &repository).ok();

    repository.chart("app", template("{{ randAlpha 9 }}")).commit();
    assert!(request(&ns, "refresh", &repository).exits(1).stderr.contains("different values for Secret/db"));
    request(&ns, "sync", &repository).ok();
    assert!(ns.get(SHOP)["operation"].is_object());
}

#[test]
fn a_render_that_differs_or_is_not_argo_cds_proves_nothing() {
    let ns = Namespace::new();
    let repository = shop(&ns, "{{ randAlpha 9 }}");
    ns.annotate(SHOP, "syncproof.dev/render-stable", "true");
    assert!(request(&ns, "sync", &repository).exits(1).stderr.contains("different values for Secret/db"));

    ns.patch(SHOP, json!({"status": {"sync": {"revision": repository.chart("app", "").commit()}}}));
    assert!(request(&ns, "sync", &repository).exits(2).stderr.contains("Argo CD renders Secret/db"));
    assert!(ns.get(SHOP)["operation"].is_null());
}

#[test]
fn a_stable_render_may_replace_helms_secret_only_with_the_same_values() {
    for (rendered, code) in [("first", 0), ("fallback", 1)] {
        let ns = Namespace::new();
        let repository = shop(&ns, rendered);
        ns.delete("secret/db");
        ns.apply_as("helm", secret("db", &[("password", "first")]));
        let mut resources = ns.get(SHOP)["status"]["resources"].clone();
        resources[0]["status"] = "OutOfSync".into();
        ns.patch(SHOP, json!({"status": {"resources": resources, "history": null, "operationState": null}}));
        assert!(ns.syncproof(&["sync", "shop"]).exits(1).stderr.contains("SecretRegenerated"));
        request(&ns, "sync", &repository).exits(code);
    }
}
