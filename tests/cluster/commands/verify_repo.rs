//! `syncproof verify --repo`. The tests apply the manifests as Argo CD would.

use crate::support::*;

const SHOP: &str = "application/shop";

struct Stage {
    ns: Namespace,
    repository: Repository,
    synced: String,
}

impl Stage {
    /// Commits `manifests`, and syncs them. Hooks delete themselves.
    fn new(manifests: &[Value], is_server_side: bool) -> Self {
        let (ns, repository) = (Namespace::new(), Repository::new());
        let mut app = application("shop", &ns);
        for manifest in manifests {
            repository.manifest(manifest);
            let tracked = manifest.clone().tracked_by("shop", &ns);
            if manifest["kind"] == "Job" {
                let entry = json!({"group": "batch", "version": "v1", "kind": "Job", "namespace": ns.name, "name": manifest.name()});
                let result =
                    json!({"hookType": "PreSync", "syncPhase": "PreSync", "hookPhase": "Succeeded", "images": [IMAGE]});
                app = app.with_item("/status/operationState/syncResult/resources", entry.merged(result));
                continue;
            } else if is_server_side {
                ns.apply_as("argocd-controller", &tracked);
            } else {
                ns.kubectl_apply(&tracked).ok();
            }
            app = app.manages(manifest);
        }
        let synced = repository.commit();
        let text = app.to_string().replace(REVISION, &synced).replace(r#""path":"shop""#, r#""path":"app""#);
        ns.apply(serde_json::from_str::<Value>(&text).unwrap());
        manifests.iter().filter(|it| it["kind"] == "Deployment").for_each(|it| drop(ns.wait_rolled_out(&it.id())));
        Self { ns, repository, synced }
    }

    /// Commits, and lets Argo CD say Synced at the new commit without a sync.
    fn advance(&self) -> String {
        let revision = self.repository.commit();
        self.ns.patch(SHOP, json!({"status": {"sync": {"revision": revision}}}));
        revision
    }

    fn verify(&self, args: &[&str]) -> Output {
        self.verify_from(&self.repository, args)
    }

    fn verify_from(&self, checkout: &Repository, args: &[&str]) -> Output {
        let mut command = self.ns.syncproof_command(&[&["verify", "shop", "--offline"], args].concat());
        command.arg("--repo").arg(checkout.path()).env("PATH", &*RENDER_PATH).run()
    }

    /// Expects `verify` to fail with these words, and not to wait for its timeout.
    #[track_caller]
    fn assert_fails(&self, words: &str) -> String {
        let result = self.verify(&[]).exits(1).stdout;
        assert!(result.contains(words) && result.contains("waiting cannot change that"), "{result}");
        result
    }
}

fn hook(version: &str) -> Value {
    job("migrate").helm_hook().pod_spec("/containers/0/args", json!([version]))
}

fn sized(cpu: f64) -> Value {
    deployment("web").pod_spec("/containers/0/resources/limits", json!({"cpu": cpu, "memory": "1024Mi"}))
}

#[test]
fn an_unrelated_commit_is_proven_whatever_the_work_tree_has() {
    let stage = Stage::new(&[sized(0.5), db_secret(), hook("1")], false);
    stage.repository.write("README", "");
    stage.advance();
    stage.repository.manifest(&hook("2"));
    let result = stage.verify(&["--strict", "--revision", &stage.synced, "-ojson"]).exits(0).json();
    let names: Vec<&str> = result.items("/claims").iter().map(|claim| claim.text("/name")).collect();
    assert_eq!(names, ["synced", "revision", "health", "render", "hooks", "rollout", "config"]);
    assert_eq!(result["proven"], true);

    let later = stage.repository.commit();
    let result = stage.verify(&["--revision", &later, "--timeout=0s"]).exits(1).stdout;
    assert!(result.contains("which does not contain"), "{result}");
}

#[test]
fn a_changed_hook_that_deleted_itself_is_pending() {
    let stage = Stage::new(&[db_secret(), hook("1")], false);
    stage.repository.manifest(&hook("2"));
    stage.advance();
    assert!(
        stage
            .assert_fails("Job/migrate differs in spec.template.spec.containers[main].args[0]")
            .contains("HookPending")
    );

    let error = stage.verify_from(&stage.repository.shallow_clone(), &[]).exits(2).stderr;
    assert!(error.contains("shallow clone") && error.contains("fetch-depth: 0"), "{error}");
}

#[test]
fn a_sync_proves_a_deleted_hook_only_if_its_commit_made_argo_cd_render_again() {
    let stage = Stage::new(&[db_secret(), hook("1")], false);
    stage.repository.manifest(&hook("2"));
    let revision = stage.advance();
    stage.ns.patch(SHOP, json!({"status": {"operationState": {"syncResult": {"revision": revision}}}}));
    for (paths, code) in [("/shared", 1), ("/shared;.", 0)] {
        stage.ns.annotate(SHOP, "argocd.argoproj.io/manifest-generate-paths", paths);
        let result = stage.verify(&["--strict", "--timeout=0s"]).exits(code).stdout;
        assert_eq!(result.contains("may have run the old hook"), code == 1, "{result}");
    }
}

#[test]
fn a_stale_render_is_named_by_object_and_field_and_never_by_value() {
    for is_server_side in [false, true] {
        let stage = Stage::new(&[sized(0.5), db_secret()], is_server_side);
        stage.verify(&["--strict"]).ok();
        stage.repository.manifest(&sized(2.0)).manifest(&db_secret().key("password", "hunter2"));
        let revision = stage.advance();
        // A sync applies the stale render again.
        stage.ns.patch(SHOP, json!({"status": {"operationState": {"syncResult": {"revision": revision}}}}));
        let result =
            stage.assert_fails("Deployment/web differs in spec.template.spec.containers[main].resources.limits.cpu");
        assert!(result.contains("RenderStale") && result.contains("Secret/db differs in key password"), "{result}");
        assert!(!result.contains("hunter2") && !result.contains(&base64("hunter2")), "{result}");
    }
}

#[test]
fn an_empty_or_a_removed_field_is_stale_unless_the_api_server_would_store_the_same() {
    let service = |port: Value| json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": port}});
    let ports = |first: Value, second: Value| {
        service(json!([first.with("/name", "a").with("/port", 80), second.with("/name", "b").with("/port", 81)]))
    };
    let (explicit, pulled) = (
        |port: i64| json!({"targetPort": port}),
        |policy: &str| deployment("web").pod_spec("/containers/0/imagePullPolicy", policy),
    );
    let stage = Stage::new(&[ports(explicit(80), explicit(8081)), pulled("IfNotPresent")], false);
    stage
        .repository
        .manifest(&ports(json!({}), explicit(8081)))
        .manifest(&deployment("web").pod_spec("/hostNetwork", false));
    stage.advance();
    stage.verify(&["--strict"]).ok();

    stage.repository.manifest(&ports(json!({}), json!({})));
    stage.repository.manifest(
        &pulled("IfNotPresent").pod_spec("/automountServiceAccountToken", false).with("/spec/revisionHistoryLimit", 0),
    );
    stage.advance();
    let result = stage.assert_fails("Service/web differs in spec.ports[b].targetPort");
    assert!(result.contains("automountServiceAccountToken") && result.contains("revisionHistoryLimit"), "{result}");
}

#[test]
fn a_key_that_git_removed_is_stale_in_an_object_that_was_never_applied() {
    for manager in ["--field-manager=argocd-controller", "--field-manager=someone"] {
        let stage = Stage::new(&[config_map("settings", &[("old", "1")])], false);
        stage.ns.delete("configmap/settings");
        let manifest = stage.repository.path().join("app/configmap-settings.yaml");
        stage.ns.kubectl(&["create", manager, "-f", manifest.to_str().unwrap()]).ok();
        stage.verify(&["--strict"]).ok();
        stage.repository.manifest(&config_map("settings", &[]));
        stage.advance();
        stage.assert_fails("ConfigMap/settings differs in key old");
    }
}

#[test]
fn an_object_that_only_git_or_only_argo_cd_has_is_stale() {
    let stage = Stage::new(&[config_map("old", &[])], false);
    stage.repository.manifest(&config_map("new", &[])).git(&["rm", "app/configmap-old.yaml"]);
    stage.advance();
    assert!(stage.assert_fails("ConfigMap/new is in Git").contains("ConfigMap/old is not in Git"));
}

#[test]
fn a_mutated_an_ignored_or_an_ever_changing_field_is_no_difference() {
    let settings =
        |ignored, random| config_map("settings", &[("mutated", "git"), ("ignored", ignored), ("random", random)]);
    let stage = Stage::new(&[settings("old", "applied")], false);
    stage.ns.patch("configmap/settings", json!({"data": {"mutated": "webhook", "added": "webhook"}}));
    stage.repository.chart("app", settings("new", "{{ randAlpha 12 }}"));
    stage.advance();
    stage.assert_fails("ConfigMap/settings differs in key ignored.");
    let rule = json!({"kind": "ConfigMap", "jsonPointers": ["/data/ignored"]});
    stage.ns.patch(SHOP, json!({"spec": {"ignoreDifferences": [rule]}}));
    stage.verify(&["--strict"]).ok();

    stage.ns.patch(SHOP, json!({"spec": {"ignoreDifferences": null}}));
    let customization = ("resource.customizations.ignoreDifferences.ConfigMap", "jqPathExpressions: [.data.ignored]");
    stage.ns.apply(config_map("argocd-cm", &[customization]));
    stage.verify(&["--strict"]).ok();
}

#[test]
fn what_cannot_be_rendered_or_explained_is_unchecked() {
    let stage = Stage::new(&[config_map("settings", &[("mode", "git")])], true);
    stage.ns.set_key("configmap/settings", "mode", "webhook");
    assert!(stage.verify(&[]).ok().contains("? ConfigMap/settings differs in key mode, which a webhook"));
    stage.verify(&["--strict", "--timeout=0s"]).exits(1);

    stage.repository.write("app/main.jsonnet", "{}");
    stage.advance();
    assert!(stage.verify(&["--timeout=0s"]).exits(1).stdout.contains("it uses Jsonnet"));
}
