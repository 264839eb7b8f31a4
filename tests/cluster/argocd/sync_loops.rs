//! `SyncLoop` and `ParameterOverride` with the managedFields that a real API server records.

use crate::commands::pasted::terminal::Terminal;
use crate::support::*;

const SHOP: &str = "application/shop";
const LOOP: &str = "SyncLoop";

/// The app after five self-heals of `git`, the last of which has been undone too.
fn looping(ns: &Namespace, git: &Value) -> Value {
    let app = application("shop", ns).manages(git);
    let request = json!({"autoHealAttemptsCount": 5, "resources": [{"kind": git["kind"], "name": git.name()}]});
    app.with("/spec/syncPolicy/automated/selfHeal", true)
        .merged(json!({"status": {
            "sync": {"status": "OutOfSync"},
            "operationState": {"operation": {"sync": request}, "finishedAt": seconds_ago(30)},
        }}))
        .with("/status/resources/0/status", "OutOfSync")
}

fn sync(ns: &Namespace, git: &Value) {
    let apply = format!("echo '{git}' | kubectl apply -n {} --field-manager=argocd-controller -f -", ns.name);
    ns.cluster.shell(&apply).run().ok();
}

#[test]
fn the_operator_and_a_scan_name_the_autoscaler_and_the_field() {
    let ns = Namespace::new();
    let git = deployment("web").replicas(1).tracked_by("shop", &ns);
    sync(&ns, &git);
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let spec = json!({"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 3});
    let autoscaler = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "spec": spec});
    ns.kubectl_apply(autoscaler.with("/metadata/name", "cpu")).ok();
    ns.patch_as("kube-controller-manager", "deployment/web/scale", json!({"spec": {"replicas": 2}}));
    ns.apply(looping(&ns, &git));

    let _operator = ns.operator();
    let named = "Git and HorizontalPodAutoscaler/cpu both set spec.replicas";
    ns.wait_report(SHOP, "to name the autoscaler", |it| {
        it.finding(LOOP).is_some_and(|it| it.text("/message").contains(named))
    });
    assert!(Terminal::new(&ns).finding(SHOP, LOOP).text("/message").contains(named));
    assert!(ns.syncproof(&["scan", "-o", "wide"]).exits(1).stdout.contains("/spec/replicas"));
}

#[test]
fn a_kind_that_is_not_watched_is_read_only_where_that_is_allowed() {
    let ns = Namespace::new();
    let spec = json!({"ports": [{"port": 80}], "selector": {"track": "stable"}});
    let git = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec});
    sync(&ns, &git);
    let patch = r#"{"spec":{"selector":{"track":"canary"}}}"#;
    ns.kubectl(&["patch", "service/web", "--field-manager=switcher", "--type=merge", "-p", patch]).ok();
    ns.apply(looping(&ns, &git));
    let finding = Terminal::new(&ns).finding(SHOP, LOOP);
    assert!(finding.text("/message").contains("switcher both set spec.selector"), "{finding:#}");

    let folder = ns.cluster.scratch();
    let narrow = ns
        .syncproof_as(&ns.reader_of(&["applications"], folder.path()), &["scan", "--argocd-namespaces", &ns.name])
        .stdout;
    assert!(narrow.contains(LOOP) && narrow.contains("Service") && !narrow.contains("switcher"), "{narrow}");
}

#[test]
fn the_command_that_protects_a_pruned_secret_changes_only_its_annotations() {
    let ns = Namespace::new();
    let db = ns.apply_as("vault-operator", db_secret().label("app.kubernetes.io/instance", "shop"));
    let app = looping(&ns, &db).with("/status/operationState/syncResult/resources/0/status", "Pruned");
    ns.apply(app.with("/status/resources/0/requiresPruning", true));
    let terminal = Terminal::new(&ns);
    terminal.paste(command_in(&terminal.finding(SHOP, LOOP), "kubectl annotate"), &["secret/db/metadata/annotations"]);
    assert_eq!(ns.get(DB).text("/metadata/annotations/argocd.argoproj.io~1sync-options"), "Prune=false");
}

#[test]
fn the_patch_for_an_override_removes_it_and_keeps_the_declared_parameter() {
    let ns = Namespace::new();
    let (region, tag) = (json!({"name": "region", "value": "eu"}), json!({"name": "image.tag", "value": "1"}));
    let mut declared = application("shop", &ns).with("/spec/source/helm/parameters", json!([region]));
    let status = declared.as_object_mut().unwrap().remove("status");
    ns.kubectl_apply(&declared).ok();
    ns.patch_as("argocd-application-controller", SHOP, json!({"status": status}));
    ns.patch_as("argocd-server", SHOP, json!({"spec": {"source": {"helm": {"parameters": [region, tag]}}}}));
    let parameters = "application/shop/spec/source/helm/parameters";
    Terminal::new(&ns).apply_fix(SHOP, "ParameterOverride", "kubectl patch", &[parameters]);
    assert_eq!(ns.get(SHOP)["spec"], declared["spec"]);
}
