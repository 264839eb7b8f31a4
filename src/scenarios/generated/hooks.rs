//! `HookSecretRecreated` and `HookVolumeRecreated`.

use super::argocd::*;
use crate::scenarios::support::*;

fn fires(annotations: &[(&str, &str)]) -> bool {
    let hook = annotations.iter().fold(secret("db", &[("k", "v")]), |hook, (key, value)| hook.annotation(key, value));
    let world =
        World::settled(&[], [hook, deployment("web").env_from("Secret/db"), application("shop", &["/Secret/db"])]);
    world.codes("Application/shop").contains(&Code::HookSecretRecreated)
}

#[test]
fn it_fires_where_a_sync_deletes_the_secret() {
    const INSTALL: (&str, &str) = ("helm.sh/hook", "pre-install, pre-upgrade");
    assert!(fires(&[INSTALL]));
    assert!(fires(&[INSTALL, ("helm.sh/hook-delete-policy", "never")]));
    assert!(fires(&[INSTALL, ("helm.sh/resource-policy", "keep")]));
    assert!(fires(&[
        ("argocd.argoproj.io/hook", "PostSync"),
        ("argocd.argoproj.io/hook-delete-policy", "HookFailed,BeforeHookCreation")
    ]));

    assert!(!fires(&[]));
    assert!(!fires(&[("helm.sh/hook", "test")]));
    assert!(!fires(&[INSTALL, ("helm.sh/hook-delete-policy", "hook-failed")]));
    assert!(!fires(&[INSTALL, ("argocd.argoproj.io/hook", "Skip")]));
}

#[test]
fn it_says_what_is_at_stake_and_why_each_shortcut_fails() {
    let world = World::synced(&[], &[hook(password("1"))], database().into_iter().chain([client()]));
    let finding = world.finding(APP, Code::HookSecretRecreated);
    let evidence = finding.evidence.join("\n");
    for words in [
        "Deployment/api and Deployment/postgres",
        "PersistentVolumeClaim/data",
        "ignoreDifferences does not",
        "Self-heal does not",
        "`helm upgrade`",
    ] {
        assert!(evidence.contains(words), "{words}: {evidence}");
    }
    assert!(finding.fix.contains("`syncproof pin argocd/shop --context hub --destination-context spoke`"));
}

#[test]
fn a_stable_render_lowers_it_to_info() {
    let mut world = World::synced(&[], &[hook(password("1"))], [client()]);
    world.put(world.get(APP).annotation("syncproof.dev/render-stable", "true"));
    assert_eq!(world.finding(APP, Code::HookSecretRecreated).severity, Severity::Info);
}

#[test]
fn a_hook_claim_fires_only_if_it_is_bound_and_used_beyond_the_sync() {
    let [postgres, data] = database();
    let found = |claim: Value, user: Value| {
        let app = application("shop", &["/PersistentVolumeClaim/data"]);
        let world = World::settled(&[], [claim, user, app, password("1")]);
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
fn a_hook_claim_that_a_stateful_set_adopts_fires() {
    for (name, fires) in [("data-db-0", true), ("data-db-x", false), ("data-other-0", false)] {
        let app = application("shop", &[&format!("/PersistentVolumeClaim/{name}")]);
        let mut world = World::settled(&[], [hook(claim(name)), app]);
        let templates = json!({ "spec": { "volumeClaimTemplates": [{ "metadata": { "name": "data" } }] } });
        world.put(stateful_set("db").merged(templates));
        assert_eq!(world.has(APP, Code::HookVolumeRecreated), fires, "{name}");
    }
}

#[test]
fn the_label_names_an_app_in_another_cluster_only_on_what_argo_cd_wrote() {
    for (manager, fires) in [(ARGOCD, true), ("helm", false)] {
        let mut world = World::settled(&[], [client()]);
        let label = json!({ "metadata": { "labels": { "app.kubernetes.io/instance": "far" } } });
        world.write(manager, hook(password("1")).merged(label));
        assert_eq!(world.has("Secret/db", Code::HookSecretRecreated), fires);
    }
}
