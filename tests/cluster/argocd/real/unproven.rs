//! Apps that show Synced while hooks are pending, the render is stale, or the pods run something else.

use std::collections::BTreeSet;
use std::process::Command;

use super::harness::*;
use super::recording::record;
use crate::support::*;

const SETTINGS: &str = "configmap/settings";

pub fn migration(version: &str) -> Value {
    let hook = job("migrate").annotation("argocd.argoproj.io/hook", "PreSync");
    hook.pod_spec("/containers/0/command", json!(["echo", version]))
}

/// Counts the runs of the hook from Events: each run is a new Job, and its Events remain after it is deleted.
pub fn migrations(ns: &Namespace) -> usize {
    let events = ns.events("job/migrate", "SuccessfulCreate");
    events.iter().map(|event| event.text("/involvedObject/uid")).collect::<BTreeSet<_>>().len()
}

/// Causes a self-heal, which leaves a partial sync in the status. The next operation must inherit nothing from it.
fn provoke_self_heal(ns: &Namespace, app: &App) {
    app.wait_phase("Succeeded");
    app.wait_synced();
    ns.set_key(SETTINGS, "mode", "edited");
    // The app's status can still show an earlier self-heal, so wait for the object itself first.
    ns.wait_for(SETTINGS, "to be healed", |settings| settings.text("/data/mode") == "git");
    app.refresh("normal");
    app.wait("to heal", |app| is_idle(app) && !app.items("/status/operationState/operation/sync/resources").is_empty());
    app.wait_synced();
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_hook_only_commit_runs_its_hook_once_with_the_apps_options_even_after_a_self_heal() {
    let ns = namespace();
    let app = App::new(&ns, "shop");
    app.manifest(&config_map("settings", &[("mode", "git")])).manifest(&migration("1"));
    let options = json!(["ServerSideApply=true", "FailOnSharedResource=true"]);
    app.create(|app| {
        let app = self_healing(app).with("/spec/syncPolicy/syncOptions", options.clone());
        app.annotation("syncproof.dev/repair", "run-hooks")
    });
    provoke_self_heal(&ns, &app);
    record(&ns, "self-healed", &[&app.id, SETTINGS]);
    let revision = app.manifest(&migration("2")).commit();
    let compared = app.refresh("normal");
    assert_eq!((compared.text("/status/sync/status"), compared.text("/status/sync/revision")), ("Synced", &*revision));
    assert_eq!(migrations(&ns), 1);
    record(&ns, "hook-only-commit", &[&app.id, SETTINGS]);

    let first = operator(&ns, &["--repair=run-hooks"]);
    let synced = app.wait("to be deployed", |app| is_idle(app) && app.text("/status/history/1/revision") == revision);
    assert_eq!(synced["status"]["operationState"]["operation"]["sync"]["syncOptions"], options);
    assert!(ns.get(SETTINGS)["metadata"]["annotations"][LAST_APPLIED].is_null(), "applied on the client side");
    assert_eq!(ns.get("job/migrate").text("/spec/template/spec/containers/0/command/1"), "2");
    ns.wait_event(&app.id, "Repaired");
    ns.wait_cleared(&app.id, "RevisionUnconfirmed");
    record(&ns, "hooks-run", &[&app.id, SETTINGS]);

    // Neither another self-heal nor a new operator brings the finding back or runs the hook again.
    provoke_self_heal(&ns, &app);
    drop(first);
    let _second = operator(&ns, &["--repair=run-hooks"]);
    ns.barrier();
    assert!(ns.wait_ready(&app.id).finding("RevisionUnconfirmed").is_none());
    assert_eq!((migrations(&ns), app.get().items("/status/history").len()), (2, 2));
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn the_commands_run_the_hook_of_an_app_with_several_sources_each_time() {
    let ns = namespace();
    let app = App::new(&ns, "shop");
    app.manifest(&config_map("settings", &[("mode", "git")])).write("hooks/migrate.yaml", migration("1"));
    let sources = json!([app.source("app"), app.source("hooks")]);
    app.create(|mut app| {
        app["spec"].as_object_mut().unwrap().remove("source");
        self_healing(app).with("/spec/sources", sources)
    });
    provoke_self_heal(&ns, &app);
    let revision = app.write("hooks/migrate.yaml", migration("2")).commit();

    let refreshed = ns.syncproof(&["refresh", "shop"]).ok();
    assert!(refreshed.contains(&format!("is Synced at revision {}", &revision[..7])), "{refreshed}");
    record(&ns, "several-sources", &[&app.id]);
    // Sync twice: a patch of only `operation` would, on every second run, delete the hook without creating it.
    for runs in [2, 3] {
        let synced = ns.syncproof(&["sync", "shop"]).ok();
        assert!(synced.contains("has succeeded, with the hooks Job/migrate"), "{synced}");
        assert_eq!(migrations(&ns), runs);
        assert_eq!(ns.get("job/migrate").text("/spec/template/spec/containers/0/command/1"), "2");
    }
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_hard_refresh_reveals_what_the_cached_render_hides() {
    let ns = namespace();
    let app = App::new(&ns, "shop");
    app.write("app/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    app.write("app/templates/settings.yaml", config_map("settings", &[("render", "{{ randAlpha 12 }}")]));
    app.create(|app| app);
    app.sync();
    assert_eq!(app.refresh("normal").text("/status/sync/status"), "Synced");
    assert!(ns.syncproof(&["refresh", "shop"]).ok().contains("is OutOfSync"));

    app.write("app/templates/settings.yaml", "{{ broken").commit();
    assert!(ns.syncproof(&["refresh", "shop"]).exits(1).stderr.contains("could not compare"));
    assert!(ns.syncproof(&["sync", "shop"]).exits(1).stderr.contains("ComparisonError"));
    record(&ns, "broken-render", &[&app.id]);
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn verify_needs_a_full_sync_or_a_hard_refresh_and_not_just_the_revision() {
    let ns = namespace();
    let app = App::new(&ns, "shop");
    app.manifest(&deployment("web"));
    app.create(self_healing);
    ns.syncproof(&["verify", "shop"]).ok();

    let revision = app.write("README", "Nothing that is rendered.").commit();
    assert_eq!(app.refresh("normal").text("/status/sync/revision"), revision);
    let verify = |more: &str| ns.syncproof(&["verify", "shop", "--revision", &revision, more]);
    assert!(verify("--timeout=0s").exits(1).stdout.contains("the render may be stale"));
    assert!(verify("--hard-refresh").ok().contains("A hard refresh rendered"));
}

/// Publishes BusyBox as `image`, with a file containing `build` so that each build has its own digest.
fn push(ns: &Namespace, image: &str, build: &str) -> String {
    let root = ns.cluster.scratch();
    let busybox = ns.cluster.kubeconfig().with_file_name("busybox/bin");
    Command::new("cp").arg("-a").arg(busybox).arg(root.path()).run().ok();
    std::fs::write(root.path().join("build"), build).unwrap();
    let cluster = concat!(env!("CARGO_MANIFEST_DIR"), "/hack/cluster");
    Command::new(cluster).args(["push", image]).arg(root.path()).run().ok();
    format!("registry.test/{image}")
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn skew_diverging_replicas_and_a_surge_pod_without_a_node_are_found_in_a_synced_app() {
    let ns = namespace();
    let [old, new, latest] = ["api:1", "api:2", "worker:latest"].map(|image| push(&ns, image, image));
    let apart = json!([{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "edge"}}}]);
    let edge =
        deployment("edge").pod_spec("/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution", apart);
    let worker = deployment("worker").image(&latest);
    let app = App::new(&ns, "shop");
    app.manifest(&deployment("api").image(&new)).manifest(&cron_job("prune").image(&old));
    app.manifest(&migration("1").image(&old)).manifest(&worker).manifest(&edge);
    app.create(self_healing);
    app.wait_phase("Succeeded");
    ns.wait_rolled_out("deployment/worker");
    ns.wait_rolled_out("deployment/edge");

    push(&ns, "worker:latest", "a later build");
    app.manifest(&worker.replicas(2)).manifest(&edge.image(&new)).commit();
    app.refresh("normal");
    app.wait("to be deployed", |app| is_idle(app) && app.items("/status/history").len() == 2);
    app.wait_synced();
    ns.wait_rolled_out("deployment/worker");

    let expected = ["ImageSkew migrate", "ImageSkew prune", "ReplicaDigestsDiverge worker", "SurgeUnschedulable edge"];
    eventually("all four in the app's report", || {
        let reports = ns.syncproof(&["scan", "-o", "json"]).json();
        let report = reports.items("/items").iter().find(|report| report.name() == "application-shop").unwrap();
        let alerts = report.items("/status/findings").iter().filter(|finding| finding["severity"] != "info");
        let found: BTreeSet<_> = alerts.map(|it| format!("{} {}", it.text("/code"), it.text("/object/name"))).collect();
        if found.iter().eq(expected) { Ok(()) } else { Err(format!("{found:?}")) }
    });
}
