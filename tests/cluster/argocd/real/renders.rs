//! syncproof's renders, and those that it asks for, against what Argo CD applies.

use super::harness::*;
use super::unproven::{migration, migrations};
use crate::support::*;

const PATHS: &str = "argocd.argoproj.io/manifest-generate-paths";

/// Each field of each object must be as Argo CD applied it, and neither side may have another object.
#[track_caller]
fn assert_same_render(app: &App, edit: impl FnOnce(Value) -> Value) {
    app.create(edit);
    let objects = app.sync().items("/status/resources").iter().filter(|entry| entry["hook"] != true).count();
    let result = app.verify(&["--strict"]).ok();
    assert!(objects > 0 && result.contains(&format!("matches the cluster, in {objects} object")), "{result}");
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_folder_renders_as_in_argo_cd() {
    let ns = namespace();
    let app = App::new(&ns, "folder");
    let limits = json!({"limits": {"cpu": 0.5, "memory": "1024Mi"}});
    app.manifest(&deployment("web").pod_spec("/containers/0/resources", limits)).manifest(&migration("1"));
    app.write(
        "app/deep/list.json",
        json!({"apiVersion": "v1", "kind": "List", "items": [config_map("a", &[]), db_secret()]}),
    );
    app.write("app/deep/old.yaml", config_map("excluded", &[])).write("app/notes.yaml", "just: data");
    app.write("app/skipped.yaml", format!("# +argocd:skip-file-rendering\n{}", config_map("skipped", &[])));
    assert_same_render(&app, |it| it.with("/spec/source/directory", json!({"recurse": true, "exclude": "*old*"})));
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_chart_with_several_sources_renders_as_in_argo_cd() {
    let ns = namespace();
    let app = App::new(&ns, "chart");
    let all = "{{ dict \"values\" .Values \"release\" .Release.Name \"kube\" .Capabilities.KubeVersion.Version \
               \"argo\" (.Capabilities.APIVersions.Has \"argoproj.io/v1alpha1/Application\") | toJson | quote }}";
    app.chart("app", format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: all}}, data: {{all: {all} }} }}"));
    app.write("app/values.yaml", "{a: chart, order: chart}").write("app/script.sh", "echo 1,2");
    app.write("app/envs/z.yaml", "{order: z, z: 1}").write("app/envs/deep/a.yaml", "{order: deep, deep: yes}");
    app.write("shared/chart.yaml", "{shared: true}").write("more/settings.yaml", config_map("settings", &[]));
    app.write("app/.argocd-source.yaml", "{helm: {releaseName: renamed}}");
    let helm = json!({
        "valueFiles": ["envs/**/*.yaml", "$values/shared/chart.yaml", "absent.yaml"],
        "ignoreMissingValueFiles": true,
        "valuesObject": {"inline": {"number": 1}},
        "fileParameters": [{"name": "script", "path": "script.sh"}],
        "parameters": [
            {"name": "variables", "value": "$ARGOCD_APP_NAME $ARGOCD_APP_NAMESPACE $ARGOCD_APP_REVISION_SHORT $$x a,b"},
            {"name": "text", "value": "1", "forceString": true},
            {"name": "list", "value": "{a,b}"},
        ],
    });
    let values = json!({"repoURL": app.url(), "targetRevision": "main", "ref": "values"});
    let sources = json!([app.source("app").with("/helm", helm), values, app.source("more")]);
    assert_same_render(&app, |it| it.merged(json!({"spec": {"source": null, "sources": sources}})));
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_kustomization_renders_as_in_argo_cd() {
    let ns = namespace();
    let app = App::new(&ns, "overlay");
    app.write("base/web.yaml", deployment("web").image("web:1").env_from("configmap/generated"));
    app.write(
        "base/kustomization.yaml",
        "{resources: [web.yaml], configMapGenerator: [{name: generated, literals: [a=b]}]}",
    );
    app.write(
        "extra/kustomization.yaml",
        "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {extra: x}}",
    );
    app.chart("app/charts/demo", config_map("from-chart", &[("a", "{{ .Values.a }}")]));
    app.write("app/charts/demo/values.yaml", "a: chart");
    app.write(
        "app/kustomization.yaml",
        "{resources: [../base], helmCharts: [{name: demo, releaseName: x, valuesInline: {a: inline}}]}",
    );
    let patch = json!([{"op": "add", "path": "/spec/minReadySeconds", "value": 1}]).to_string();
    let kustomize = json!({
        "namePrefix": "a-",
        "nameSuffix": "-z",
        "images": [format!("web={IMAGE}")],
        "replicas": [{"name": "web", "count": 2}],
        "commonLabels": {"team": "$ARGOCD_APP_PROJECT_NAME"},
        "commonAnnotations": {"path": "$ARGOCD_APP_SOURCE_PATH"},
        "commonAnnotationsEnvsubst": true,
        "components": ["../extra"],
        "patches": [{"target": {"kind": "Deployment"}, "patch": patch}],
    });
    assert_same_render(&app, |it| it.with("/spec/source/kustomize", kustomize));
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_stale_render_is_found_even_after_a_sync_and_a_hard_refresh_cures_it() {
    for options in [json!([]), json!(["ServerSideApply=true"])] {
        let ns = namespace();
        let app = App::new(&ns, "shop");
        app.write("shared/README", "").manifest(&config_map("settings", &[("mode", "old")]));
        app.create(|it| self_healing(it).annotation(PATHS, "/shared").with("/spec/syncPolicy/syncOptions", options));
        app.wait_phase("Succeeded");
        let revision = app.manifest(&config_map("settings", &[("mode", "new")])).commit();
        assert_eq!(app.refresh("normal").text("/status/sync/revision"), revision);
        app.sync();
        let result = app.verify(&[]).exits(1).stdout;
        assert!(
            result.contains("RenderStale") && result.contains("ConfigMap/settings differs in key mode"),
            "{result}"
        );

        let _operator = operator_with_api(&ns, &[]);
        let finding = ns.wait_finding(&app.id, "RenderStale");
        assert_eq!(ns.get("configmap/settings").text("/data/mode"), "old");
        ns.paste(command_in(&finding, "syncproof refresh"));
        ns.wait_cleared(&app.id, "RenderStale");
        app.verify(&["--strict"]).ok();
    }
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn only_a_commit_that_changes_a_deleted_hook_makes_it_run() {
    let hook = |version| migration(version).annotation("argocd.argoproj.io/hook-delete-policy", "HookSucceeded");
    let ns = namespace();
    let app = App::new(&ns, "shop");
    app.manifest(&config_map("settings", &[])).manifest(&hook("1"));
    app.create(|it| self_healing(it).annotation("syncproof.dev/repair", "run-hooks"));
    let operator = operator_with_api(&ns, &["--repair=run-hooks"]);
    wait_checked(&ns, &app, app.wait_phase("Succeeded").text("/status/sync/revision"));

    let unrelated = app.write("README", "").commit();
    app.refresh("normal");
    assert!(wait_checked(&ns, &app, &unrelated).finding("RevisionUnconfirmed").is_none());
    app.verify(&["--strict"]).ok();
    assert_eq!(migrations(&ns), 1);

    drop(operator);
    app.manifest(&hook("2")).commit();
    app.refresh("normal");
    let result = app.verify(&["--timeout=0s"]).exits(1).stdout;
    assert!(result.contains("HookPending") && result.contains("Job/migrate differs in spec.template"), "{result}");
    let _operator = operator_with_api(&ns, &["--repair=run-hooks"]);
    ns.wait_event(&app.id, "Repaired");
    app.wait("to be synced again", |it| is_idle(it) && it.items("/status/history").len() == 2);
    app.verify(&["--strict"]).ok();
    ns.wait_cleared(&app.id, "HookPending");
    assert_eq!(migrations(&ns), 2);
}

#[track_caller]
fn wait_checked(ns: &Namespace, app: &App, revision: &str) -> Value {
    ns.wait_report(&app.id, "to have a render check", |report| {
        report["status"]["internal"]["render"]["revisions"][0] == revision
            && report.finding("RevisionUnconfirmed").is_none()
    })
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_hundred_render_checks_leave_a_generated_password_as_it_was() {
    let ns = namespace();
    let app = App::new(&ns, "shop");
    let generated = object("Secret", "db").with("/stringData/password", "{{ randAlphaNum 20 }}");
    app.chart("app", format!("{generated}\n---\n{}", migration("1"))).commit();
    let revision = app.create(self_healing).text("/status/sync/revision").to_owned();
    app.wait_phase("Succeeded");
    let password = ns.get(DB)["data"].take();
    for _ in 0..100 {
        // An operator without a report has not checked the app yet.
        let operator = operator_with_api(&ns, &[]);
        let report = wait_checked(&ns, &app, &revision);
        assert!(report.finding("RenderStale").is_none(), "{report:#}");
        drop(operator);
        ns.delete(&ns.report_id(&app.id));
        assert_eq!(app.refresh("normal").text("/status/sync/status"), "Synced");
    }
    assert_eq!((&ns.get(DB)["data"], migrations(&ns)), (&password, 1));

    // A hard refresh shows that this test would have seen a new render.
    app.refresh("hard");
    ns.wait_for(DB, "to be rotated", |secret| secret["data"] != password);
}
