//! The settings in `argocd-cm`: ignore rules, the tracking label, the installation ID and global projects.

use super::argocd::*;
use crate::api::ConditionStatus;
use crate::decide::argocd::sync_windows::{Initiator, WindowStatus, sync_windows};
use crate::model::{CacheStatus, Kind};
use crate::scenarios::support::*;

const HIDE_DATA: &str = "jsonPointers: [/data]";

/// A Secret is known to regenerate, and then shows as Synced.
fn regenerated_then_synced(prepare: impl Fn(&mut World)) -> World {
    let mut world = World::synced(&["--quiet-period=0s"], &[db_secret("1")], [client().opted_in()]);
    world.compare("a", &[db_secret("2")]);
    world.wait(SETTLE);
    prepare(&mut world);
    world.compare("a", &[db_secret("1")]);
    world.wait(SETTLE);
    world
}

#[test]
fn a_rule_in_argocd_cm_clears_no_finding_and_lifts_no_hold() {
    for setting in [
        ("resource.customizations.ignoreDifferences._Secret", HIDE_DATA),
        ("resource.customizations.ignoreDifferences.Secret", HIDE_DATA),
        ("resource.customizations.ignoreDifferences.all", "jqPathExpressions: ['.data']"),
        ("resource.customizations", "Secret:\n  ignoreDifferences: |\n    jsonPointers: [/data]"),
    ] {
        let mut world = regenerated_then_synced(|world| world.put(argocd_cm(&[setting])));
        assert!(world.has(APP, Code::SecretRegenerated), "{setting:?}");
        assert!(world.finding(APP, Code::IgnoreRuleIneffective).message.contains("argocd-cm"));
        world.sync("b", &[db_secret("3")], Order::SecretFirst);
        assert_eq!((world.restarts("Deployment/api"), world.codes("Deployment/api")), (0, vec![Code::RestartHeld]));
    }
}

#[test]
fn rules_in_argocd_cm_that_hide_no_secret_data_change_nothing() {
    for setting in [
        ("resource.customizations.ignoreDifferences.apps_Deployment", "jsonPointers: [/spec/replicas]"),
        ("resource.customizations.ignoreDifferences.all", "managedFieldsManagers: [kube-controller-manager]"),
        ("resource.customizations.ignoreDifferences.all", "jsonPointers: [/metadata/annotations]"),
        ("resource.customizations.ignoreDifferences.all", "{ not YAML"),
    ] {
        regenerated_then_synced(|world| world.put(argocd_cm(&[setting]))).assert_silent();
    }
    let rule = ("resource.customizations.ignoreDifferences._Secret", HIDE_DATA);
    World::synced(&[], &[db_secret("1")], [client(), argocd_cm(&[rule])]).assert_silent();
    let tenants = argocd_cm(&[rule]).merged(json!({ "metadata": { "namespace": "tenant" } }));
    regenerated_then_synced(|world| world.put(tenants.clone())).assert_silent();
}

#[test]
fn synced_proves_nothing_while_argocd_cm_cannot_be_read() {
    let forbid = |world: &mut World| world.store.cache_status.set(Kind::ConfigMap, "argocd", CacheStatus::Forbidden);
    assert!(regenerated_then_synced(forbid).has(APP, Code::SecretRegenerated));
}

const TENANT_APP: &str = "Application/tenant/shop";

/// An app outside Argo CD's namespace, with a hook Secret in use that has this metadata.
fn tenant_world(metadata: Value) -> World {
    let mut world = World::synced(&[], &[hook(db_secret("1"))], [client()]);
    let mut app = world.get(APP).merged(json!({ "metadata": { "namespace": "tenant", "uid": null } }));
    let api =
        json!({ "group": "apps", "kind": "Deployment", "namespace": NAMESPACE, "name": "api", "status": "Synced" });
    app["status"]["resources"].as_array_mut().unwrap().push(api);
    world.delete(APP);
    world.patch("Secret/db", json!({ "metadata": metadata }));
    world.put(app.merged(json!({ "status": { "controllerNamespace": "argocd" } })));
    world
}

#[test]
fn the_tracking_label_is_the_configured_one_or_that_of_argo_cds_chart() {
    let labelled = |key: &str| tenant_world(json!({ "labels": { key: "tenant_shop" } }));
    assert!(labelled("argocd.argoproj.io/instance").has(TENANT_APP, Code::HookSecretRecreated));

    let mut world = labelled("example.com/app");
    assert_eq!(world.ready(TENANT_APP), (ConditionStatus::Unknown, "NamespaceNotBelieved"));
    world.put(argocd_cm(&[("application.instanceLabelKey", "example.com/app")]));
    assert!(world.has(TENANT_APP, Code::HookSecretRecreated));
}

#[test]
fn a_tracking_annotation_from_another_argo_cd_links_no_app() {
    for (installation, is_linked) in [("blue", true), ("green", false)] {
        let mut world = tenant_world(json!({ "annotations": {
            "argocd.argoproj.io/tracking-id": "tenant_shop:/Secret:ns/db",
            "argocd.argoproj.io/installation-id": installation,
        } }));
        world.put(argocd_cm(&[("installationID", "blue")]));
        assert_eq!(world.has(TENANT_APP, Code::HookSecretRecreated), is_linked);
    }
}

#[test]
fn a_global_project_adds_its_sync_windows_to_the_projects_that_it_selects() {
    let project = |name: &str, more: Value| {
        object("AppProject", name).merged(json!({ "metadata": { "namespace": "argocd" } })).merged(more)
    };
    let freeze = json!({ "kind": "deny", "schedule": "0/1 * * * *", "duration": "1h", "applications": ["*"] });
    let globals =
        "- projectName: freeze\n  labelSelector:\n    matchExpressions: [{key: tier, operator: In, values: [prod]}]";
    for (tier, is_open) in [("prod", false), ("dev", true)] {
        let objects = [
            argocd_cm(&[("globalProjects", globals)]),
            project("freeze", json!({ "spec": { "syncWindows": [freeze] } })),
            project("default", json!({ "metadata": { "labels": { "tier": tier } } })),
        ];
        let snapshot = World::synced(&[], &[], objects).snapshot();
        let status = sync_windows(&snapshot.ctx(), snapshot.store.get(&id(APP)).unwrap(), Initiator::Person);
        assert_eq!(status == WindowStatus::Open, is_open, "{status:?}");
    }
}
