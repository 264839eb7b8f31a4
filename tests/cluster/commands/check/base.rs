//! `check --base`.

use super::*;

const BASE: [&str; 2] = ["--base", "main"];

fn hook(version: &str) -> Value {
    job("migrate").helm_hook().pod_spec("/containers/0/args", json!([version]))
}

fn branch(manifests: &[Value]) -> Repository {
    let repository = with_manifests(manifests, |app| app);
    repository.commit();
    repository.git(&["switch", "--create", "topic"]);
    repository
}

#[test]
fn only_new_findings_are_reported() {
    let repository = branch(&[faulty("old")]);
    assert_says(&check(&repository, &BASE).ok(), &["0 of 1 app changed since main"]);
    repository.manifest(&faulty("old").replicas(2)).manifest(&faulty("new")).commit();
    assert_eq!(warnings(&repository, &BASE), ["AnnotationInvalid new"]);
}

#[test]
fn a_change_of_only_a_hook_is_pending() {
    let repository = branch(&[web(), hook("1")]);
    repository.write("README", "").commit();
    assert_eq!(warnings(&repository, &BASE), NONE);
    repository.manifest(&hook("2"));
    assert_eq!(warnings(&repository, &BASE), ["HookPending migrate"]);
    repository.manifest(&web().replicas(2));
    assert_eq!(warnings(&repository, &BASE), NONE);
}

#[test]
fn a_hook_that_differs_in_each_render_or_repeats_the_revision_has_not_changed() {
    let repository = Repository::new();
    repository.chart(
        "chart",
        hook("{{ randAlpha 8 }} {{ .Values.revision }}").with("/metadata/name", "run-{{ randAlpha 8 | lower }}"),
    );
    let parameters = json!([{"name": "revision", "value": "$ARGOCD_APP_REVISION"}]);
    repository
        .write("shop.yaml", app("shop", repository.source("chart").with("/helm/parameters", parameters)))
        .commit();
    repository.write("README", "").commit();
    assert_eq!(warnings(&repository, &["--base=HEAD~"]), NONE);
}

#[test]
fn what_the_base_branch_gained_later_is_no_change() {
    let repository = branch(&[web(), hook("1")]);
    repository.git(&["switch", "main"]);
    repository.manifest(&hook("2")).commit();
    repository.git(&["switch", "topic"]);
    assert_eq!(warnings(&repository, &BASE), NONE);
}

#[test]
fn a_base_that_the_checkout_lacks_is_an_error() {
    let repository = branch(&[web()]);
    repository.commit();
    assert_says(&check(&repository, &["--base=mian"]).exits(2).stderr, &["lacks the commit mian"]);
    assert_says(&check(&repository.shallow_clone(), &["--base=HEAD~"]).exits(2).stderr, &["git fetch --unshallow"]);
}

#[test]
fn a_shallow_clone_that_lacks_the_branch_point_is_an_error() {
    let repository = branch(&[web()]);
    repository.commit();
    let clone = repository.shallow_clone();
    clone.git(&["fetch", "--depth=1", "origin", "main:main"]);
    assert_says(&check(&clone, &BASE).exits(2).stderr, &["where the branch left main"]);
}

#[test]
fn a_hook_is_not_pending_if_each_commit_changes_a_workload() {
    let repository = branch(&[web(), hook("1")]);
    repository.write("app/kustomization.yaml", "resources: [deployment-web.yaml, job-migrate.yaml]");
    let images = json!(["registry.test/busybox:$ARGOCD_APP_REVISION"]);
    repository.write("shop.yaml", app("shop", repository.source("app").with("/kustomize/images", images))).commit();
    repository.manifest(&hook("2"));
    assert_eq!(warnings(&repository, &["--base=HEAD"]), NONE);
}

#[test]
fn before_the_first_commit_everything_is_new_and_after_it_a_submodule_is_not() {
    let (repository, shared) = (Repository::new(), Repository::new());
    shared.manifest(&faulty("web")).commit();
    repository.git(&["-c", "protocol.file.allow=always", "submodule", "add", &shared.url(), "shared"]);
    repository.write("shop.yaml", app("shop", repository.source("shared/app")));
    assert_eq!(warnings(&repository, &["--base=HEAD"]), ["AnnotationInvalid web"]);
    repository.commit();
    assert_eq!(warnings(&repository, &["--base=HEAD"]), NONE);
}
