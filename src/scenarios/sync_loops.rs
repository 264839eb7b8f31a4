//! `SyncLoop`.

use super::app_status::{SECOND, SHOP, compared, synced};
use super::support::*;
use crate::api::Finding;
use crate::api::annotations::LAST_APPLIED;

/// A number of seconds that is longer than `--sync-settle`.
const SETTLE: i64 = 20;

fn entry(object: &Value) -> Value {
    let (group, version) = object.text("/apiVersion").rsplit_once('/').unwrap_or(("", "v1"));
    json!({ "group": group, "version": version, "kind": object["kind"], "namespace": NAMESPACE, "name": object.name() })
}

/// The app after its self-heal number `count`, which has been undone.
fn healed(world: &World, object: &Value, count: u32) -> Value {
    let request = json!({ "sync": { "autoHealAttemptsCount": count, "resources": [entry(object)] } });
    synced(world).merged(json!({ "status": {
        "sync": { "status": "OutOfSync" },
        "resources": [entry(object).with("/status", "OutOfSync")],
        "operationState": { "operation": request, "syncResult": { "resources": [entry(object).with("/status", "Synced")] } },
    } }))
}

/// `live` after Argo CD has applied `manifest`.
fn applied(world: &World, manifest: &Value, live: Value) -> Value {
    let live = live.annotation(LAST_APPLIED, &manifest.to_string()).with("/metadata/namespace", NAMESPACE);
    managed_by(world, live, "argocd-controller", json!({}))
}

/// A loop in which `manager` sets the replicas of a Deployment.
fn scaled_by(manager: &str, count: u32) -> World {
    let (mut world, manifest) = (World::new(&[]), deployment("web"));
    let live = applied(&world, &manifest, manifest.clone().replicas(2));
    world.put(managed_by(&world, live, manager, json!({ "f:spec": { "f:replicas": {} } })));
    world.put(healed(&world, &manifest, count));
    world.wait(SETTLE);
    world
}

/// The finding of a loop on `live`, which may be of any kind.
fn finding_for(build: impl FnOnce(&World) -> Value) -> Finding {
    let mut world = World::new(&[]);
    let live = build(&world);
    world.note(&live);
    world.put(healed(&world, &live, 3));
    world.wait(SETTLE);
    world.finding(SHOP, Code::SyncLoop).clone()
}

#[test]
fn an_autoscaler_is_named_with_the_field_and_the_rule() {
    let mut world = scaled_by("kube-controller-manager", 7);
    assert!(world.finding(SHOP, Code::SyncLoop).message.contains("Git and an autoscaler both set spec.replicas"));
    let target = json!({ "spec": { "scaleTargetRef": { "kind": "Deployment", "name": "web" } } });
    world.note(&object("HorizontalPodAutoscaler", "cpu").with("/metadata/namespace", NAMESPACE).merged(target));
    world.restart_operator();
    let finding = world.finding(SHOP, Code::SyncLoop);
    assert_eq!(finding.object, id("Deployment/web").key());
    assert!(finding.message.contains("HorizontalPodAutoscaler/cpu"), "{}", finding.message);
    let rule = r#"`{"group":"apps","jsonPointers":["/spec/replicas"],"kind":"Deployment","name":"web"}`"#;
    assert!(finding.fix.contains(rule) && finding.fix.contains("RespectIgnoreDifferences=true"), "{}", finding.fix);
}

#[test]
fn a_few_self_heals_and_edits_by_hand_are_no_loop() {
    scaled_by("kube-controller-manager", 2).assert_silent();
    scaled_by("kubectl-edit", 5).assert_silent();
    assert!(scaled_by("kubectl-patch", 6).finding(SHOP, Code::SyncLoop).message.contains("kubectl-patch"));
}

#[test]
fn a_high_count_from_long_ago_is_no_loop() {
    let mut world = World::new(&["--refresh-overdue-after=0s"]);
    let app = healed(&world, &deployment("web"), 9);
    world.skip(86_400);
    world.put(app);
    world.wait(SETTLE);
    world.assert_silent();
}

#[test]
fn the_finding_lasts_through_the_next_self_heal_and_ends_with_the_loop() {
    let mut world = scaled_by("scaler", 3);
    let since = world.finding(SHOP, Code::SyncLoop).since;
    world.patch(SHOP, json!({ "operation": { "sync": {} }, "status": { "operationState": null } }));
    let again = healed(&world, &deployment("web"), 4);
    world.put(again.with("/status/sync/status", "Synced").with("/status/resources/0/status", "Synced"));
    world.wait(59);
    assert_eq!(world.finding(SHOP, Code::SyncLoop).since, since);
    world.wait(1);
    world.assert_silent();

    let mut world = scaled_by("scaler", 3);
    world.patch(SHOP, compared(SECOND).with("/spec/source/path", "other"));
    world.assert_silent();
}

#[test]
fn pressing_sync_again_and_again_is_a_loop_too() {
    let mut world = scaled_by("scaler", 0);
    let entry = world.get(SHOP)["status"]["history"][0].take();
    world.patch(SHOP, json!({ "status": { "operationState": { "operation": null }, "history": [entry, entry] } }));
    world.assert_silent();
    world.patch(SHOP, json!({ "status": { "history": [entry, entry, entry] } }));
    assert_eq!(world.finding(SHOP, Code::SyncLoop).evidence, ["3 syncs of this revision so far."]);
}

#[test]
fn a_field_in_a_list_gets_a_jq_rule_that_syncs_do_not_respect() {
    let finding = finding_for(|world| {
        let with_bundle = |bundle| json!([{ "name": "gate.test", "clientConfig": { "caBundle": bundle } }]);
        let manifest = object("ValidatingWebhookConfiguration", "gate").with("/webhooks", with_bundle("Cg=="));
        let live = applied(world, &manifest, manifest.clone().with("/webhooks", with_bundle("b3R0ZXI=")));
        let owned =
            json!({ "f:webhooks": { r#"k:{"name":"gate.test"}"#: { "f:clientConfig": { "f:caBundle": {} } } } });
        managed_by(world, live, "cainjector", owned)
    });
    assert!(
        finding
            .message
            .contains(r#"cainjector both set .webhooks[] | select(.name == "gate.test") | .clientConfig.caBundle"#)
    );
    assert!(finding.fix.contains("jqPathExpressions") && !finding.fix.contains("Respect"), "{}", finding.fix);
    assert!(!format!("{finding:?}").contains("b3R0ZXI"));
}

#[test]
fn a_field_that_git_does_not_set_is_not_blamed_and_a_webhook_is() {
    let finding = finding_for(|world| {
        let manifest = deployment("web").image("shop:1");
        let live = applied(world, &manifest, manifest.clone().image("mirror.test/shop:1").label("team", "a"));
        managed_by(world, live, "labeller", json!({ "f:metadata": { "f:labels": { "f:team": {} } } }))
    });
    assert!(finding.message.contains(r#"select(.name == "main") | .image differs"#), "{}", finding.message);
    assert!(finding.message.contains("mutating webhook") && !finding.message.contains("labeller"));
}

#[test]
fn after_a_server_side_apply_the_field_is_a_guess() {
    let finding = finding_for(|world| {
        let owned = json!({ "f:spec": { "f:replicas": {} }, "f:metadata": { "f:finalizers": {} } });
        managed_by(world, deployment("web").with("/metadata/namespace", NAMESPACE), "scaler", owned)
    });
    assert!(finding.message.ends_with("Git and scaler probably both set spec.replicas."), "{}", finding.message);
}

#[test]
fn a_manager_cannot_put_a_command_into_the_fix() {
    let world = scaled_by("`kubectl delete ns x`", 3);
    assert!(!world.finding(SHOP, Code::SyncLoop).fix.contains("`kubectl"));
}

#[test]
fn an_object_that_may_not_be_read_is_named_without_a_guess() {
    let finding = finding_for(|_| object("Service", "web"));
    assert!(finding.evidence[1].contains("not read") && !finding.fix.contains("ignoreDifferences"), "{finding:#?}");
}

#[test]
fn two_apps_that_share_an_object_have_the_same_finding() {
    let (mut world, shared) = (World::new(&[]), config_map("settings", &[]));
    world.put(shared.clone());
    world.put(healed(&world, &shared, 3));
    world.put(healed(&world, &shared, 4).with("/metadata/name", "other"));
    world.wait(SETTLE);
    let finding = world.finding(SHOP, Code::SyncLoop);
    assert!(finding.message.contains("both Application argocd/other and Application argocd/shop"));
    assert_eq!(finding, world.finding("Application/other", Code::SyncLoop));
}

#[test]
fn a_secret_that_is_pruned_again_and_again_is_critical_while_it_is_absent() {
    let (mut world, db) = (World::new(&[]), secret("db", &[("password", "a")]));
    world.put(managed_by(&world, db.clone(), "vault-operator", json!({})));
    world.put(deployment("web").env_from("Secret/db"));
    let pruning = healed(&world, &db, 3).with("/status/operationState/syncResult/resources/0/status", "Pruned");
    world.put(pruning.with("/status/resources/0/requiresPruning", true));
    world.wait(SETTLE);
    let finding = world.finding(SHOP, Code::SyncLoop);
    assert!(finding.message.contains("vault-operator keeps creating it") && finding.severity == Severity::Warning);

    world.delete("Secret/db");
    world.patch(SHOP, json!({ "status": { "resources": [], "sync": { "status": "Synced" } } }));
    assert_eq!(world.finding(SHOP, Code::SyncLoop).severity, Severity::Critical);
}

#[test]
fn an_untrusted_app_learns_nothing_about_an_object_that_it_lists() {
    let mut world = scaled_by("scaler", 0);
    world.put(healed(&world, &deployment("web"), 3).with("/metadata/namespace", "tenant"));
    world.wait(SETTLE);
    assert_eq!(world.codes("Application/tenant/shop"), []);
}
