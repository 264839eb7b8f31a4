//! `SyncRefused` with the errors that a real API server gives to `kubectl apply`, which is what a sync runs.

use crate::commands::pasted::terminal::Terminal;
use crate::support::*;

const SHOP: &str = "application/shop";
const REFUSED: &str = "SyncRefused";

/// Applies `live`, has `git` refused, and records that as the app's failed sync.
#[track_caller]
fn refuse(ns: &Namespace, live: Option<&Value>, git: &Value) {
    live.iter().for_each(|live| drop(ns.kubectl_apply(live).ok()));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, git.to_string()).unwrap();
    let error = ns.kubectl(&["apply", "--validate=strict", "-f", file.path().to_str().unwrap()]).exits(1).stderr;
    ns.apply(application("shop", ns).failed_on(git, error.trim()));
}

fn of_group(api_version: &str, kind: &str, name: &str, fields: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}).merged(fields)
}

fn service(name: &str, spec: Value) -> Value {
    of_group("v1", "Service", name, json!({"spec": {"ports": [{"port": 80}]}})).merged(json!({"spec": spec}))
}

fn claim(name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}});
    of_group("v1", "PersistentVolumeClaim", name, json!({"spec": spec}))
}

#[test]
fn each_wording_of_the_api_server_gets_its_cause() {
    let ns = Namespace::new();
    let changed = |live: Value, path: &str, value: Value| (Some(live.clone()), live.with(path, value));
    let relabelled = deployment("selector").with("/spec/template/metadata/labels/tier", "a");
    let role = json!({"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "a"}});
    let binding = of_group("rbac.authorization.k8s.io/v1", "RoleBinding", "reader", role);
    let both = json!({"name": "A", "value": "a", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}});
    let twice = json!([{"name": "a", "emptyDir": {}}, {"name": "a", "emptyDir": {}}]);
    for ((live, git), cause) in [
        (changed(relabelled, "/spec/selector/matchLabels/tier", json!("a")), "its selector cannot change"),
        (changed(claim("class"), "/spec/accessModes", json!(["ReadWriteMany"])), "only the size of a claim"),
        (changed(service("ip", json!({})), "/spec/clusterIP", json!("None")), "the cluster IP of a Service"),
        (
            changed(config_map("fixed", &[("a", "a")]).with("/immutable", true), "/data/a", json!("b")),
            "marked immutable",
        ),
        (changed(secret("typed", &[]), "/type", json!("example.com/other")), "a field that is immutable"),
        (changed(binding, "/roleRef/name", json!("b")), "the role of a binding"),
        ((None, config_map("large", &[("a", &"a".repeat(300_000))])), "too large for the last-applied annotation"),
        ((None, deployment("both").pod_spec_item("/containers/0/env", both)), "two fields that exclude each other"),
        ((None, deployment("typo").with("/spec/replica", 1)), "a field that the cluster does not know"),
        ((None, deployment("number").with("/spec/template/metadata/labels/version", 1)), "the wrong type"),
        ((None, deployment("twice").with("/spec/template/spec/volumes", twice)), "the same entry twice"),
        ((None, of_group("example.com/v1", "Widget", "a", json!({}))), "does not know its kind"),
    ] {
        refuse(&ns, live.as_ref(), &git);
        let scan = ns.syncproof(&["scan", "-o", "json"]).exits(1).json();
        let finding = scan.items("/items").iter().find_map(|report| report.finding(REFUSED));
        assert!(finding.is_some_and(|it| it.text("/message").contains(cause)), "{cause}: {scan:#}");
    }
}

#[test]
fn the_operator_reports_a_refused_secret_without_its_value() {
    let ns = Namespace::new();
    let _operator = ns.operator();
    let live = secret("db", &[("password", "a")]).with("/immutable", true);
    refuse(&ns, Some(&live), &live.clone().key("password", "otter-river-stone"));
    let finding = ns.wait_finding(SHOP, REFUSED).to_string();
    assert!(finding.contains("marked immutable") && !finding.contains("otter") && !finding.contains("b3R0ZXIt"));
}

#[test]
fn a_stateful_set_is_created_again_and_keeps_its_pods() {
    let ns = Namespace::new();
    let terminal = Terminal::new(&ns);
    let live = stateful_set("db");
    let git = live.clone().with("/spec/serviceName", "other");
    refuse(&ns, Some(&live), &git);
    ns.wait_rolled_out("statefulset/db");
    let pod = ns.get("pod/db-0");
    terminal.paste(command_in(&terminal.finding(SHOP, REFUSED), "kubectl delete"), &["statefulset/db"]);
    ns.kubectl_apply(&git).ok();
    ns.wait_rolled_out("statefulset/db");
    assert_eq!(ns.get("pod/db-0").uid(), pod.uid());
}

#[test]
fn the_commands_for_a_job_and_for_a_strategy_let_the_next_apply_pass() {
    let ns = Namespace::new();
    let terminal = Terminal::new(&ns);
    // Another writer owns the defaulted rollingUpdate, so an apply leaves it in place.
    ns.apply(deployment("web").with("/spec/strategy/rollingUpdate/maxSurge", 1));
    let recreate = deployment("web").with("/spec/strategy/type", "Recreate");
    let error = ns.kubectl(&["patch", WEB, "--type=merge", "-p", &json!({"spec": recreate["spec"]}).to_string()]);
    ns.apply(application("shop", &ns).failed_on(&recreate, error.exits(1).stderr.trim()));
    terminal.paste(command_in(&terminal.finding(SHOP, REFUSED), "kubectl patch"), &["deployment/web/spec/strategy"]);
    ns.kubectl_apply(&recreate).ok();

    let git = job("migrate").image("registry.test/shop:2");
    refuse(&ns, Some(&job("migrate")), &git);
    terminal.paste(command_in(&terminal.finding(SHOP, REFUSED), "kubectl delete"), &["job/migrate"]);
    ns.kubectl_apply(&git).ok();
}

#[test]
fn the_commands_for_a_storage_class_and_for_a_namespace_let_the_next_apply_pass() {
    let ns = Namespace::new();
    let terminal = Terminal::new(&ns);
    let class = of_group("storage.k8s.io/v1", "StorageClass", &ns.name, json!({"provisioner": "example.com/a"}));
    let elsewhere = format!("{}-absent", ns.name);
    for (live, git, namespace, start) in [
        (Some(&class), class.clone().with("/parameters/type", "ssd"), "", "kubectl delete"),
        (None, config_map("a", &[]).with("/metadata/namespace", elsewhere.as_str()), &elsewhere, "kubectl create"),
    ] {
        let apply = |object: &Value| ns.cluster.shell(&format!("echo '{object}' | kubectl apply -f -")).run();
        live.iter().for_each(|live| drop(apply(live).ok()));
        let app = application("shop", &ns).failed_on(&git, apply(&git).exits(1).stderr.trim());
        let app = app.with("/status/operationState/syncResult/resources/0/namespace", namespace);
        ns.apply(app.with("/status/resources/0/namespace", namespace));
        terminal.paste(command_in(&terminal.finding(SHOP, REFUSED), start), &[]);
        apply(&git).ok();
    }
    ns.kubectl(&["delete", "--wait=false", &format!("storageclass/{}", ns.name), &format!("namespace/{elsewhere}")])
        .ok();
}
