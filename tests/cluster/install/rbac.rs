//! Tests each set of roles that the chart can render, with a real token of its ServiceAccount.

use super::helm::{self, Release};
use crate::support::*;

const READS: [&str; 3] = ["GET secret", "GET application", "GET azurekeyvaultsecret/x"];
const REPORTS: [&str; 4] = ["POST driftreport", "PUT driftreport/x/status", "DELETE driftreport/x", "POST event"];
const RESTARTS: [&str; 4] = ["PATCH deployment/x", "PATCH statefulset/x", "PATCH daemonset/x", "PATCH rollout/x"];
const OPTIONAL: [&str; 3] = ["POST pod/x/eviction", "POST job", "DELETE job/x"];
const CLEANING: [&str; 3] = ["PATCH azurekeyvaultsecret/x", "PATCH externalsecret/x", "PATCH secretproviderclass/x"];
const SYNCING: [&str; 1] = ["PATCH application/x"];
const CLUSTER_WIDE: [&str; 2] = ["GET node", "GET namespace"];
const NEVER: [&str; 17] = [
    "PATCH appproject/x",
    "POST secret",
    "APPLY secret/x",
    "PATCH secret/x",
    "PUT secret/syncproof-key",
    "DELETE secret/syncproof-key",
    "PATCH configmap/x",
    "POST pod",
    "POST pod/x/exec",
    "DELETE pod/x",
    "POST deployment",
    "DELETE deployment/x",
    "PATCH cronjob/x",
    "DELETE application/x",
    "PUT lease/x",
    "POST rolebinding",
    "POST serviceaccount/syncproof/token",
];

impl Release<'_> {
    /// Whether RBAC allows `request`. It has no body, so an allowed write fails for another reason and changes nothing.
    fn may(&self, ns: &Namespace, request: &str) -> bool {
        let (method, content_type, id) = match request.split_once(' ').unwrap() {
            ("APPLY", id) => ("PATCH", "application/apply-patch+yaml", id),
            ("PATCH", id) => ("PATCH", "application/merge-patch+json", id),
            (method, id) => (method, "application/json", id),
        };
        let code = self.api.send(method, &ns.path(id), content_type, &Value::Null).map_or_else(|it| it.code, |_| 200);
        assert!(![0, 401].contains(&code), "{request} was answered with {code}");
        code != 403
    }

    #[track_caller]
    fn assert_may_only(&self, ns: &Namespace, allowed: &[&[&str]]) {
        let all = [&READS[..], &REPORTS, &RESTARTS, &OPTIONAL, &CLEANING, &SYNCING, &CLUSTER_WIDE, &NEVER].concat();
        let allowed = allowed.concat();
        eventually("the token to have exactly the expected permissions", || {
            let wrong: Vec<_> = all.iter().filter(|it| self.may(ns, it) != allowed.contains(it)).collect();
            if wrong.is_empty() { Ok(()) } else { Err(format!("wrongly allowed or refused: {wrong:?}")) }
        });
    }
}

fn only(ns: &Namespace) -> Value {
    json!({"namespaces": [ns.name], "argocd": {"namespaces": [ns.name]}})
}

#[track_caller]
fn assert_nothing_was_refused(operator: &Operator) {
    assert_eq!(operator.metric("syncproof_watch_failing", &[]), None, "{}", operator.metrics());
    assert!(!operator.logs().contains("forbidden"), "{}", operator.logs());
}

#[test]
fn the_default_roles_allow_restarts_anywhere_and_no_repairs() {
    let (home, ns) = (Namespace::new(), Namespace::new());
    // This operator watches the whole shared cluster, so a selector keeps it out of the other tests' namespaces.
    let release =
        Release::install(&home, json!({"namespaceSelector": format!("kubernetes.io/metadata.name={}", ns.name)}));
    for ns in [&home, &ns] {
        release.assert_may_only(ns, &[&READS, &REPORTS, &RESTARTS, &OPTIONAL, &CLUSTER_WIDE]);
    }
    let operator = release.operator(&[]);
    ns.barrier();
    assert_nothing_was_refused(&operator);

    let swap = json!({"data": {"key": base64([0; 32])}});
    assert_eq!(release.api.merge(&home.path("secret/syncproof-key"), &swap).unwrap_err().code, 422);
}

#[test]
fn a_list_of_namespaces_needs_only_roles_and_reaches_no_further() {
    let (home, ns) = (Namespace::new(), Namespace::new());
    let values = only(&ns).with("/crds/install", false);
    assert!(helm::render(&values).iter().all(|object| object["metadata"]["namespace"].is_string()));
    let release = Release::install(&home, values);
    release.assert_may_only(&ns, &[&READS, &REPORTS, &RESTARTS, &OPTIONAL]);
    release.assert_may_only(&home, &[]);
    assert!(release.may(&ns, &format!("GET namespace/{}", ns.name)));

    ns.apply(db_secret());
    let evicted = ns.deploy(web().replicas(2).opted_in().annotation("syncproof.dev/restart-strategy", "evict")).id();
    let scheduled = ns.apply(cron_job("prune").env_from(DB).annotation("reloader.stakater.com/auto", "true")).id();
    let rerun = ns.apply(job("migrate").env_from(DB).annotation("reloader.stakater.com/auto", "true"));
    let operator = release.operator(&[]);
    [&evicted, &scheduled, &rerun.id()].iter().for_each(|subject| drop(ns.wait_baseline(subject)));
    ns.set_key(DB, "password", "second");
    ns.wait_event(&evicted, "Evicted");
    ns.wait_event(&scheduled, "Reloaded");
    ns.wait_for(&rerun.id(), "to be run again", |job| job.uid() != rerun.uid());
    ns.barrier();
    assert_nothing_was_refused(&operator);
}

#[test]
fn report_only_reports_and_cannot_touch_a_workload() {
    let ns = Namespace::new();
    let release = Release::install(&ns, only(&ns).with("/reportOnly", true));
    release.assert_may_only(&ns, &[&READS, &REPORTS]);

    ns.apply(db_secret());
    ns.deploy(web().opted_in());
    let operator = release.operator(&[]);
    ns.wait_ready(WEB);
    ns.set_key(DB, "password", "second");
    ns.wait_report(WEB, "to show stale pods", |report| report.condition("PodsStale").0 == "True");
    assert_eq!(ns.restarts(WEB), 0);
    assert_nothing_was_refused(&operator);
}

#[test]
fn each_value_adds_or_removes_only_its_own_permissions() {
    let ns = Namespace::new();
    let values = only(&ns).with("/rbac", json!({"evictions": false, "runJobs": false}));
    Release::install(&ns, values.clone().with("/ignoreSecrets", true))
        .assert_may_only(&ns, &[&READS[1..], &REPORTS, &RESTARTS]);
    Release::install(&ns, only(&ns).with("/webhookUrl", "http://receiver.test"))
        .assert_may_only(&ns, &[&READS, &REPORTS]);
    Release::install(&ns, values.clone().with("/repairs", json!(["hard-refresh"])))
        .assert_may_only(&ns, &[&READS, &REPORTS, &RESTARTS, &SYNCING]);

    let release = Release::install(&ns, values.with("/repairs", json!(["last-applied"])));
    release.assert_may_only(&ns, &[&READS, &REPORTS, &RESTARTS, &SYNCING, &CLEANING]);
    let git = ns.vault_secret_from_git("token", "shop");
    ns.export_and_apply(&git.id());
    let operator = release.operator(&[]);
    ns.wait_event(&git.id(), "Repaired");
    assert_nothing_was_refused(&operator);
}

#[test]
fn a_forbidden_kind_or_namespace_is_unknown_while_the_rest_works() {
    let (ns, closed) = (Namespace::new(), Namespace::new());
    let release = Release::install(&ns, only(&ns));
    let role = ns.get(&release.role());
    let rules = role["rules"].to_string().replace(r#""configmaps","#, "");
    ns.patch(&release.role(), json!({"rules": serde_json::from_str::<Value>(&rules).unwrap()}));
    eventually("the Role to shrink", || {
        if release.may(&ns, "GET configmap") { Err("still allowed".into()) } else { Ok(()) }
    });

    ns.apply(config_map("settings", &[("colour", "red")]));
    ns.deploy(deployment("web").env_from("configmap/settings").opted_in());
    let app = ns.apply(application("shop", &closed).manages(&deployment("web"))).id();
    let operator = release.operator(&[&format!("--namespaces={}", closed.name)]);
    for subject in [WEB, &app] {
        ns.wait_report(subject, "to be Unknown", |report| report.condition("Ready") == ("Unknown", "Forbidden"));
    }
    ns.barrier();
    operator.wait_metric("syncproof_watch_failing", &[("scope", &ns.name)], Some(1.0));

    ns.patch(&release.role(), json!({"rules": role["rules"]}));
    ns.wait_ready(WEB);
    operator.wait_metric("syncproof_watch_failing", &[("scope", &ns.name)], None);
    assert_eq!(ns.restarts(WEB), 0);
}

#[test]
fn the_view_role_reads_reports_only_if_asked_to() {
    let (home, ns) = (Namespace::new(), Namespace::new());
    // The release does not watch its own namespace, so there the token can read reports only through this binding.
    let release = Release::install(&home, only(&ns));
    home.kubectl(&[
        "create",
        "rolebinding",
        "view",
        "--clusterrole=view",
        &format!("--serviceaccount={}:syncproof", home.name),
    ])
    .ok();
    let wait_until_allowed = |release: &Release, request| {
        eventually(request, || if release.may(&home, request) { Ok(()) } else { Err("forbidden".into()) });
    };
    wait_until_allowed(&release, "GET pod");
    assert!(!release.may(&home, "GET driftreport"));

    let release = Release::install(&home, only(&ns).with("/rbac/aggregateToView", true));
    wait_until_allowed(&release, "GET driftreport");
    assert!(REPORTS.iter().all(|request| !release.may(&home, request)));
}
