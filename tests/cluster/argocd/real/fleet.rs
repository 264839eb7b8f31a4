//! Takes each incident through one cluster and through a spoke of the real Argo CD, and compares the findings. The
//! spoke's pods are simulated.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::blocked::{wait_refused, with_quick_retries};
use super::generated::{WORKLOADS, install};
use super::guard::press_sync;
use super::harness::*;
use super::unproven::migration;
use crate::commands::pin::stage::Stage;
use crate::commands::preflight::SCANNER;
use crate::support::*;

/// A second cluster, which Argo CD knows as `spoke`.
fn spoke() -> Arc<Cluster> {
    static SPOKE: OnceLock<Arc<Cluster>> = OnceLock::new();
    let register = || {
        let (spoke, argocd) = (Cluster::spoke(), Namespace::named(&Cluster::with_real_pods(), "argocd"));
        let admin = spoke.config();
        let ca = std::fs::read(admin.text("/clusters/0/cluster/certificate-authority")).unwrap();
        let config =
            json!({"bearerToken": admin["users"][0]["user"]["token"], "tlsClientConfig": {"caData": base64(ca)}});
        let keys =
            [("name", "spoke"), ("server", admin.text("/clusters/0/cluster/server")), ("config", &config.to_string())];
        argocd.apply(secret("spoke", &keys).label("argocd.argoproj.io/secret-type", "cluster"));
        spoke
    };
    SPOKE.get_or_init(register).clone()
}

/// The Application is in `hub`, and its objects in `target`. In one cluster those are the same.
struct Lab {
    hub: Namespace,
    target: Namespace,
    is_spoke: bool,
}

type Findings = BTreeSet<String>;

impl Lab {
    fn new(is_spoke: bool) -> Self {
        let hub = namespace();
        let target = Namespace::named(&if is_spoke { spoke() } else { hub.cluster.clone() }, &hub.name);
        Self { hub, target, is_spoke }
    }

    fn aim(&self, app: Value) -> Value {
        if self.is_spoke {
            app.with("/spec/destination", json!({"name": "spoke", "namespace": self.target.name}))
        } else {
            app
        }
    }

    fn operator(&self, flags: &[&str]) -> Operator {
        let hub = &self.hub.cluster;
        let file = |flag: &str, name: &str| {
            format!("--argocd-{flag}-file={}", hub.kubeconfig().with_file_name("argocd").join(name).display())
        };
        let api = [
            "--argocd-server=https://localhost:8080",
            &file("token", "token"),
            &file("ca", "ca.crt"),
            "--sync-settle=2s",
        ];
        if !self.is_spoke {
            return operator(&self.hub, &[&api, flags].concat());
        }
        // The selector leaves out the apps of earlier tests.
        let link = [
            &format!("--argocd-kubeconfig={}", hub.product_kubeconfig().display()),
            &format!("--argocd-selector=test={}", self.hub.name),
            &format!("--argocd-namespaces={},argocd", self.hub.name),
            "--local-cluster=spoke",
            "--publish-reports",
        ];
        self.target.operator_with(&[&api[..], &link, flags].concat())
    }

    fn create(&self, app: &App, edit: impl FnOnce(Value) -> Value) {
        app.create(|app| edit(self.aim(app).label("test", &self.hub.name)));
    }

    /// Waits until the app's report on the hub has each of `expected`, and returns all its findings once they are steady.
    #[track_caller]
    fn findings(&self, app: &App, expected: &[&str]) -> Findings {
        let all = |report: &Value| -> Findings {
            let describe =
                |it: &Value| ["/severity", "/code", "/object/kind", "/object/name"].map(|at| it.text(at)).join(" ");
            report.items("/status/findings").iter().map(describe).collect()
        };
        let has_expected = |report: &Value| expected.iter().all(|part| all(report).iter().any(|it| it.contains(part)));
        self.hub.wait_report(&app.id, &format!("to show {expected:?}"), has_expected);
        eventually("the findings to be steady", || {
            let before = all(&self.hub.report(&app.id).unwrap());
            self.target.barrier();
            let_timestamps_advance();
            Some(all(&self.hub.report(&app.id).unwrap())).filter(|now| *now == before).ok_or(format!("{before:#?}"))
        })
    }
}

#[track_caller]
fn assert_same_in_a_spoke(incident: fn(&Lab) -> Vec<Findings>) {
    static PUBLISHING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let in_one_cluster = incident(&Lab::new(false));
    // Two operators that publish for one cluster delete each other's reports.
    let _alone = PUBLISHING.lock();
    assert_eq!(incident(&Lab::new(true)), in_one_cluster);
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_poisoned_annotation() {
    assert_same_in_a_spoke(|lab| {
        const TOKEN: &str = "azurekeyvaultsecret/token";
        let (app, ns) = (App::new(&lab.hub, "shop"), &lab.target);
        app.manifest(&azure_key_vault_secret("token", "token"));
        lab.create(&app, with_quick_retries);
        app.wait_phase("Succeeded");
        let status = json!({"status": polled_status("token", "token", "value")});
        let live = ns.patch_as("azure-keyvault-controller", &format!("{TOKEN}/status"), status);
        ns.apply_as("azure-keyvault-controller", secret("token", &[("token", "value")]).owned_by(&live));
        ns.export_and_apply(TOKEN);
        wait_refused(&app);

        let watching = lab.operator(&[]);
        let blocked = lab.findings(&app, &["critical LastAppliedPoisoned", "SyncNotRetried"]);
        drop(watching);
        let _repairing = lab.operator(&["--repair=last-applied"]);
        app.wait_synced();
        lab.hub.wait_ready(&app.id);
        vec![blocked]
    });
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_chart_that_generates_its_secrets_and_the_guard_refuses_the_fatal_sync() {
    assert_same_in_a_spoke(|lab| {
        let stage = Stage::in_namespace(Namespace::named(&lab.target.cluster, &lab.target.name), SCANNER.as_ref());
        let (ns, values) = (&lab.target, install(&stage));
        lab.hub.install_guard("deny");
        let _operator = lab.operator(&[]);
        WORKLOADS.iter().for_each(|workload| drop(ns.wait_ready(workload)));
        let app = App::new(&lab.hub, "scanner");
        app.copy(SCANNER);
        lab.create(&app, |app| app.with("/spec/source/helm/valuesObject", values));
        let before = lab.findings(&app, &["HookSecretRecreated", "SecretRegenerated"]);

        let originals = stage.values();
        lab.hub.wait_guarded(&app.id);
        let response = press_sync(&lab.hub, &app);
        assert!(response.contains("is unsafe") && stage.values() == originals, "{response}");

        lab.hub.annotate(&app.id, "syncproof.dev/allow-sync", app.get().text("/status/sync/revision"));
        app.sync();
        let after =
            lab.findings(&app, &["CertificateAuthorityReplaced", "CredentialNewerThanVolume", "warning RestartHeld"]);
        if lab.is_spoke {
            ns.simulate(WORKLOADS[1], Pods::CrashLooping);
        }
        ns.delete(&ns.pods(WORKLOADS[1])[0].id());
        let crashing = lab.findings(&app, &["critical CredentialNewerThanVolume"]);
        assert_eq!(WORKLOADS.map(|workload| ns.restarts(workload)), [0, 0]);
        vec![before, after, crashing]
    });
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_commit_that_changes_only_a_hook() {
    assert_same_in_a_spoke(|lab| {
        let app = App::new(&lab.hub, "shop");
        app.manifest(&config_map("settings", &[("mode", "git")])).manifest(&migration("1"));
        lab.create(&app, self_healing);
        app.wait_phase("Succeeded");
        let _operator = lab.operator(&[]);
        lab.hub.wait_ready(&app.id);
        app.manifest(&migration("2")).commit();
        assert_eq!(app.refresh("normal").text("/status/sync/status"), "Synced");
        vec![lab.findings(&app, &["HookPending"])]
    });
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_rotation_in_the_vault() {
    assert_same_in_a_spoke(|lab| {
        let (app, ns) = (App::new(&lab.hub, "shop"), &lab.target);
        ns.apply(external_secret("db"));
        ns.refresh_external("db", "first", 0);
        app.manifest(&web().opted_in()).manifest(&deployment("other").env_key("PASSWORD", DB, "password"));
        lab.create(&app, self_healing);
        app.wait_phase("Succeeded");
        [WEB, "deployment/other"].iter().for_each(|workload| drop(ns.wait_rolled_out(workload)));
        let _operator = lab.operator(&[]);
        ns.wait_ready(WEB);
        let_timestamps_advance();
        ns.refresh_external("db", "second", 0);
        ns.wait_restarted(WEB, 1);
        assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["second"]);
        assert_eq!(app.refresh("normal").text("/status/sync/status"), "Synced");
        vec![lab.findings(&app, &["PodsRunOldConfig Deployment other"])]
    });
}
