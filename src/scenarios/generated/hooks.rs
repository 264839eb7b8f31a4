//! `HookSecretRecreated` and `HookVolumeRecreated`.

use super::argocd::*;
use crate::scenarios::support::*;

fn is_reported(annotations: &[(&str, &str)]) -> bool {
    let hook = annotations.iter().fold(secret("db", &[("k", "v")]), |hook, (key, value)| hook.annotation(key, value));
    let world =
        World::settled(&[], [hook, deployment("web").env_from("Secret/db"), application("shop", &["/Secret/db"])]);
    world.codes("Application/shop").contains(&Code::HookSecretRecreated)
}

#[test]
fn a_hook_secret_is_reported_only_if_a_sync_deletes_it() {
    const INSTALL: (&str, &str) = ("helm.sh/hook", "pre-install, pre-upgrade");
    assert!(is_reported(&[INSTALL]));
    assert!(is_reported(&[INSTALL, ("helm.sh/hook-delete-policy", "never")]));
    assert!(is_reported(&[INSTALL, ("helm.sh/resource-policy", "keep")]));
    assert!(is_reported(&[
        ("argocd.argoproj.io/hook", "PostSync"),
        ("argocd.argoproj.io/hook-delete-policy", "HookFailed,BeforeHookCreation")
    ]));

    assert!(!is_reported(&[]));
    assert!(!is_reported(&[("helm.sh/hook", "test")]));
    assert!(!is_reported(&[INSTALL, ("helm.sh/hook-delete-policy", "hook-failed")]));
    assert!(!is_reported(&[INSTALL, ("argocd.argoproj.io/hook", "Skip")]));
}

#[test]
fn the_finding_names_the_affected_workloads_and_leaves_the_workarounds_to_the_catalogue() {
    let world = World::synced(&[], &[hook(db_secret("1"))], database().into_iter().chain([client()]));
    let finding = world.finding(APP, Code::HookSecretRecreated);
    let evidence = finding.evidence.join("\n");
    assert!(!evidence.contains("ignoreDifferences"));
    for words in ["Deployment/api and Deployment/postgres", "PersistentVolumeClaim/data"] {
        assert!(evidence.contains(words), "{words}: {evidence}");
    }
    assert!(finding.fix.contains("`syncproof pin argocd/shop --context hub --destination-context spoke`"));
}

#[test]
fn render_stable_lowers_the_severity_to_info() {
    let mut world = World::synced(&[], &[hook(db_secret("1"))], [client()]);
    world.put(world.get(APP).annotation("syncproof.dev/render-stable", "true"));
    assert_eq!(world.finding(APP, Code::HookSecretRecreated).severity, Severity::Info);
}

#[test]
fn a_hook_pvc_is_reported_only_if_it_is_bound_and_a_long_running_workload_uses_it() {
    let [postgres, data] = database();
    let found = |claim: Value, consumer: Value| {
        let app = application("shop", &["/PersistentVolumeClaim/data"]);
        let world = World::settled(&[], [claim, consumer, app, db_secret("1")]);
        world.findings(APP).iter().find(|finding| finding.code == Code::HookVolumeRecreated).cloned()
    };
    let finding = found(hook(data.clone()), postgres.clone()).unwrap();
    assert_eq!(finding.severity, Severity::Critical);
    assert!(
        finding.fix.contains("`kubectl annotate -n ns persistentvolumeclaim/data helm.sh/hook- "),
        "{}",
        finding.fix
    );

    assert!(found(hook(data.clone()), hook(postgres.clone())).is_some(), "a database that is a hook too");

    assert_eq!(found(data.clone(), postgres.clone()), None);
    assert_eq!(found(hook(data.clone()).merged(json!({ "status": { "phase": "Pending" } })), postgres.clone()), None);
    assert_eq!(found(hook(data), postgres.merged(json!({ "apiVersion": "batch/v1", "kind": "Job" }))), None);
}

#[test]
fn a_hook_pvc_that_a_stateful_set_adopts_is_reported() {
    for (name, reported) in [("data-db-0", true), ("data-db-x", false), ("data-other-0", false)] {
        let app = application("shop", &[&format!("/PersistentVolumeClaim/{name}")]);
        let mut world = World::settled(&[], [hook(claim(name)), app]);
        let templates = json!({ "spec": { "volumeClaimTemplates": [{ "metadata": { "name": "data" } }] } });
        world.put(stateful_set("db").merged(templates));
        assert_eq!(world.has(APP, Code::HookVolumeRecreated), reported, "{name}");
    }
}

#[test]
fn the_instance_label_implies_an_app_in_another_cluster_only_if_argo_cd_wrote_the_secret() {
    for (manager, reported) in [(ARGOCD, true), ("helm", false)] {
        let mut world = World::settled(&[], [client()]);
        let label = json!({ "metadata": { "labels": { "app.kubernetes.io/instance": "far" } } });
        world.write(manager, hook(db_secret("1")).merged(label));
        assert_eq!(world.has("Secret/db", Code::HookSecretRecreated), reported);
    }
}
