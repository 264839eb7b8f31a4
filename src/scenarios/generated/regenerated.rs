//! `SecretRegenerated` and `SelfHealRotatesSecrets`.

use super::argocd::*;
use crate::api::ConditionStatus;
use crate::scenarios::support::*;

const CODE: Code = Code::SecretRegenerated;

fn synced() -> World {
    World::synced(&[], &[db_secret("1")], [client()])
}

fn regenerated() -> World {
    let mut world = synced();
    world.self_heal("a", &[db_secret("2")], Order::SecretFirst);
    assert!(world.has(APP, CODE));
    world
}

#[test]
fn a_difference_at_a_synced_revision_is_reported_before_the_next_sync() {
    let mut world = synced();
    world.compare("a", &[db_secret("2")]);
    assert!(world.scan_findings().iter().any(|finding| finding.code == CODE));
    world.wait(SETTLE);
    let finding = world.finding(APP, CODE);
    assert_eq!((finding.object.name.as_str(), finding.severity), ("db", Severity::Warning));
}

#[test]
fn new_data_at_a_synced_revision_is_reported_with_the_key_name() {
    for order in ORDERS {
        let mut world = synced();
        world.self_heal("a", &[db_secret("2")], order);
        assert!(world.finding(APP, CODE).message.contains("the key password of Secret ns/db"), "{order:?}");
    }
}

#[test]
fn changes_with_a_new_commit_or_git_source_are_not_reported() {
    for order in ORDERS {
        let mut world = synced();
        world.sync("a", &[db_secret("1")], order);
        world.compare("b", &[db_secret("2")]);
        world.wait(SETTLE);
        world.sync("b", &[db_secret("2")], order);
        world.sync("c", &[db_secret("3")], order);
        world.patch(APP, json!({ "spec": { "source": { "helm": { "values": "password: 4" } } } }));
        world.compare("c", &[db_secret("4")]);
        world.wait(SETTLE);
        world.sync("c", &[db_secret("4")], order);
        world.assert_silent();
    }
}

#[test]
fn returning_to_the_earlier_revision_after_a_partial_sync_is_not_reported() {
    for order in ORDERS {
        let mut world = synced();
        world.self_heal("b", &[db_secret("2")], order);
        world.compare("a", &[db_secret("1")]);
        world.wait(SETTLE);
        world.sync("a", &[db_secret("1")], order);
        world.assert_silent();
    }
}

#[test]
fn a_manual_edit_and_its_self_heal_are_not_reported_in_either_watch_order() {
    for order in ORDERS {
        let mut world = synced();
        world.compare("a", &[db_secret("not what is live")]);
        world.wait(3);
        world.edit("Secret/db", "password", "mine");
        world.wait(SETTLE);
        assert!(world.scan_findings().is_empty());
        world.assert_silent();
        world.self_heal("a", &[db_secret("1")], order);
        world.assert_silent();
    }
}

#[test]
fn a_manually_removed_key_is_not_reported_although_it_leaves_no_field_manager() {
    let mut world = synced();
    world.patch("Secret/db", json!({ "data": { "user": null } }));
    world.compare("a", &[db_secret("1")]);
    world.wait(SETTLE);
    world.assert_silent();
}

#[test]
fn plain_manifests_and_a_secret_shared_by_two_apps_are_not_reported() {
    let plain = json!({ "status": { "sourceType": "Directory" } });
    let tracked_by_other_app =
        json!({ "metadata": { "annotations": { "argocd.argoproj.io/tracking-id": "other:/Secret:ns/db" } } });
    for (path, patch) in [(APP, plain), ("Secret/db", tracked_by_other_app)] {
        let mut world = synced();
        world.patch(path, patch);
        world.compare("a", &[db_secret("2")]);
        world.wait(SETTLE);
        assert!(!world.has(APP, CODE), "{path}");
    }
}

#[test]
fn the_result_is_unknown_without_managed_fields() {
    let mut world = synced();
    world.patch("Secret/db", json!({ "metadata": { "managedFields": null } }));
    world.compare("a", &[db_secret("2")]);
    world.wait(SETTLE);
    assert_eq!(world.ready(APP), (ConditionStatus::Unknown, "WritersUnknown"));
}

#[test]
fn a_secret_written_by_helm_is_reported_before_the_first_sync_unless_it_matches_the_render() {
    let mut world = World::with_chart(&[], [client()]);
    world.write("helm", db_secret("1"));
    world.compare("a", &[db_secret("2")]);
    assert!(world.finding(APP, CODE).message.contains("probably"));

    world.compare("b", &[db_secret("1")]);
    world.wait(SETTLE);
    world.assert_silent();
    world.sync("c", &[db_secret("edited in Git")], Order::SecretFirst);
    world.assert_silent();
}

#[test]
fn the_finding_survives_new_revisions_and_operator_restarts_until_a_new_render_matches() {
    for order in ORDERS {
        let mut world = regenerated();
        let since = world.finding(APP, CODE).since;
        world.skip(3600);
        world.sync("b", &[db_secret("3")], order);
        world.restart_operator();
        world.sync("b", &[db_secret("3")], order);
        assert_eq!(world.finding(APP, CODE).since, since, "{order:?}");

        world.compare("c", &[db_secret("3")]);
        world.wait(SETTLE);
        world.assert_silent();
    }
}

#[test]
fn an_ignored_difference_a_reused_render_or_a_failed_render_does_not_clear_the_finding() {
    let rule = json!({ "spec": { "ignoreDifferences": [{ "kind": "Secret", "jsonPointers": ["/data"] }] } });
    let paths = json!({ "metadata": { "annotations": { "argocd.argoproj.io/manifest-generate-paths": "." } } });
    let failure = json!({ "status": { "conditions": [{ "type": "ComparisonError" }] } });
    for patch in [rule, paths, failure] {
        let mut world = regenerated();
        world.patch(APP, patch.clone());
        world.compare("b", &[db_secret("2")]);
        world.wait(SETTLE);
        assert!(world.has(APP, CODE), "{patch}");
    }
}

#[test]
fn the_finding_clears_when_the_secret_is_no_longer_rendered() {
    let mut world = regenerated();
    world.compare("b", &[]);
    world.wait(SETTLE);
    world.assert_silent();
    assert!(world.reports[&id(APP)].internal.secrets.is_empty());
}

#[test]
fn a_regenerated_hook_secret_that_only_jobs_use_is_not_reported() {
    let mut world = World::synced(&[], &[hook(db_secret("1"))], [workload("Job", "migrate").env_from("Secret/db")]);
    world.sync("a", &[hook(db_secret("2"))], Order::SecretFirst);
    world.assert_silent();
}

#[test]
fn auto_sync_is_a_finding_only_with_regenerated_secrets() {
    let automated = json!({ "spec": { "syncPolicy": { "automated": { "selfHeal": true } } } });
    let mut stable = synced();
    stable.patch(APP, automated.clone());
    stable.assert_silent();

    let mut world = regenerated();
    assert!(!world.has(APP, Code::SelfHealRotatesSecrets));
    world.patch(APP, automated);
    let finding = world.finding(APP, Code::SelfHealRotatesSecrets);
    assert!(finding.message.contains("Secret/db") && finding.message.contains("hard refresh"));
}

#[test]
fn the_internal_state_is_bounded_holds_no_value_and_is_dropped_when_the_hmac_key_changes() {
    let keys: Vec<String> = (0..200).map(|n| format!("key-{n:03}")).collect();
    let secret_with_many_keys = |name: String, last: &str| {
        let entries: Vec<_> = keys.iter().map(|key| (key.as_str(), "hunter2")).chain([("last", last)]).collect();
        secret(&name, &entries)
    };
    let render = |last: &str| {
        (0..20).map(|n| secret_with_many_keys(format!("s{n:02}"), if n == 0 { last } else { "" })).collect::<Vec<_>>()
    };
    let mut world = World::synced(&[], &render("1"), []);
    let state = json!(world.reports[&id(APP)].internal).to_string();
    assert!(state.len() < 40_000 && !state.contains("hunter2"), "{}", state.len());
    assert_eq!(world.ready(APP), (ConditionStatus::Unknown, "TooManySecrets"));
    world.self_heal("a", &render("2"), Order::SecretFirst);
    assert!(world.has(APP, CODE));

    let mut world = synced();
    world.redeploy_operator(&[], 8);
    world.wait(SETTLE);
    world.assert_silent();
}

#[test]
fn a_scan_uses_last_applied_to_distinguish_a_removed_key_from_regeneration() {
    for (applied, reported) in [
        (r#"{"data":{"password":"","gone":""}}"#, false),
        (r#"{"data":{"password":""},"metadata":{"labels":{"gone":"a"}}}"#, false),
        (r#"{"data":{"password":""},"metadata":{"annotations":{"gone":"a"}}}"#, false),
        (r#"{"data":{"password":""},"metadata":{"labels":{"unset":null}}}"#, true),
    ] {
        let secret = db_secret("1").annotation("kubectl.kubernetes.io/last-applied-configuration", applied);
        let mut world = World::synced(&[], &[secret], []);
        world.compare("a", &[db_secret("2")]);
        assert_eq!(world.scan_findings().iter().any(|finding| finding.code == CODE), reported);
    }
}
