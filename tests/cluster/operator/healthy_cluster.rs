//! Situations that resemble problems but are healthy raise no warning, and a forged Application status has no effect.

use crate::support::*;

const ARGOCD: &str = "argocd-controller";
const SHOP: &str = "registry.test/shop:2";
const LATER_REVISION: &str = "9d1e7a3c5b2f4e6d8c0a1b3d5f7e9c2a4b6d8f01";
const APPS: [&str; 4] = ["shop", "monorepo", "syncing", "remote"];

fn with_sidecar(workload: Value, version: u32) -> Value {
    workload.pod_spec_item("/containers", json!({"name": "proxy", "image": format!("registry.test/proxy:{version}")}))
}

/// Applies the objects as Argo CD would, and returns an app that lists them.
fn synced(ns: &Namespace, app: &str, objects: &[Value]) -> Value {
    objects.iter().fold(application(app, ns), |listing, object| {
        let object = ns.apply_as(ARGOCD, object.clone().tracked_by(app, ns));
        let is_hook = !object.text("/metadata/annotations/helm.sh~1hook").is_empty();
        if is_hook { listing.runs_hook(&object) } else { listing.manages(&object) }
    })
}

fn stage(ns: &Namespace) {
    let injected = json!({"name": "KEY", "value": "injected@azurekeyvault"});
    let web = deployment("web").replicas(2).image(SHOP).volume("secret/api").volume("secret/external");
    let shop = synced(
        ns,
        "shop",
        &[
            azure_key_vault_secret("api", "token"),
            azure_key_vault_secret("injected", "token").with("/spec/output", json!({})),
            external_secret("external"),
            provider_class("unmounted", &["password"]),
            secret("migration", &[("token", "for-one-run")]).helm_hook(),
            job("migrate").image(SHOP).env_from("secret/migration").helm_hook(),
            with_sidecar(cron_job("prune").image(SHOP), 1),
            with_sidecar(web, 2),
            deployment("worker").image(SHOP).pod_spec_item("/containers/0/env", injected),
        ],
    );
    ns.apply(shop);
    ns.poll_key_vault("api", "first");
    ns.refresh_external("external", "first", 0);
    // Unlike a real kubelet, the simulator has started these pods before their volumes existed.
    ns.pods(WEB).iter().for_each(|pod| ns.delete(&pod.id()));

    // Commits to other folders change this app's revision, and no sync follows.
    let monorepo = synced(
        ns,
        "monorepo",
        &[config_map("settings", &[("mode", "a")]), deployment("docs").volume("configmap/settings").opted_in()],
    );
    ns.apply(monorepo.with("/status/sync/revision", LATER_REVISION));

    // This app is in the middle of a sync: its CronJob has the next version, and its Deployment does not.
    let halfway =
        [deployment("billing").image("registry.test/billing:1"), cron_job("invoices").image("registry.test/billing:2")];
    let syncing = synced(ns, "syncing", &halfway)
        .with("/operation", json!({"sync": {"revision": LATER_REVISION}}))
        .with("/status/sync/status", "OutOfSync")
        .with("/status/operationState/phase", "Running");
    ns.apply(syncing);

    let remote = application("remote", ns).manages(&deployment("web")).runs_hook(&secret("api", &[]));
    ns.apply(remote.with("/spec/destination/server", "https://other.example.com"));

    for workload in [WEB, "deployment/worker", "deployment/docs", "deployment/billing"] {
        ns.wait_rolled_out(workload);
    }
    ns.wait_for("job/migrate", "to complete", |job| job.condition("Complete").0 == "True");
}

#[test]
fn a_healthy_namespace_raises_no_warning_and_causes_no_write_once_settled() {
    let ns = Namespace::new();
    stage(&ns);
    // Short thresholds make a false alarm appear while the test runs.
    let _operator = ns.operator_with(&["--missing-grace=20s", "--stuck-after=20s"]);
    APPS.iter().for_each(|app| drop(ns.wait_baseline(&format!("application/{app}"))));
    ns.barrier();
    ns.barrier();
    let settled = ns.writes().len();

    let pass_time = |values: [&str; 2]| {
        for value in values {
            ns.poll_key_vault("api", value);
            ns.refresh_external("external", value, 0);
            for app in APPS {
                ns.patch_as(ARGOCD, &format!("application/{app}"), json!({"status": {"reconciledAt": now()}}));
            }
            ns.delete(&ns.pods(WEB)[0].id());
            ns.barrier();
        }
        ns.wait_rolled_out(WEB);
        ns.barrier();
    };
    pass_time(["first", "first"]);
    assert_eq!(ns.writes()[settled..], [""; 0]);
    // A rotation of a mounted file may be reported, but only as info.
    pass_time(["second", "third"]);

    let alerts: Vec<Value> = ns.reports().into_iter().filter(|report| !report.warnings().is_empty()).collect();
    assert!(alerts.is_empty(), "{:#}", json!(alerts));
    assert!(
        ns.list("event").iter().all(|event| event["reportingComponent"] != "syncproof" || event["type"] != "Warning")
    );
    assert_eq!(ns.report("application/remote").unwrap().condition("Ready"), ("Unknown", "RemoteCluster"));
    ns.wait_ready("application/shop");
    ns.syncproof(&["scan"]).exits(0);
}

#[test]
fn a_forged_app_status_reveals_nothing_and_holds_no_restart_in_another_namespace() {
    let (victim, tenant) = (Namespace::new(), Namespace::new());
    victim.apply(db_secret());
    let web = victim.deploy(web().opted_in().image("registry.test/private:latest"));
    let forged = application("forged", &victim)
        .manages(&web)
        .runs_hook(&db_secret())
        .with("/status/operationState/phase", "Running");
    tenant.apply(forged);
    let _operator = victim.operator_with(&[&format!("--namespaces={},{}", victim.name, tenant.name)]);
    victim.wait_finding(WEB, "MutableImageTag");
    tenant.wait_baseline("application/forged");

    victim.set_key(DB, "password", "second");
    victim.wait_restarted(WEB, 1);
    victim.barrier();
    let report = tenant.report("application/forged").unwrap();
    let foreign = |finding: &&Value| finding.text("/object/namespace") != tenant.name;
    assert_eq!(report.items("/status/findings").iter().find(foreign), None);
    assert!(
        !report.to_string().contains("private") && report.pointer("/status/internal/secrets").is_none(),
        "{report:#}"
    );
    assert_eq!(victim.report(WEB).unwrap().text("/status/application"), "");
}
