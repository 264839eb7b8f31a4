//! `SecretRegenerated` and `SelfHealRotatesSecrets`.

use super::argocd::*;
use crate::api::ConditionStatus;
use crate::scenarios::support::*;

const CODE: Code = Code::SecretRegenerated;

fn synced() -> World {
    World::synced(&[], &[password("1")], [client()])
}

fn regenerated() -> World {
    let mut world = synced();
    world.self_heal("a", &[password("2")], Order::SecretFirst);
    assert!(world.has(APP, CODE));
    world
}

#[test]
fn a_difference_at_a_synced_revision_fires_before_any_sync() {
    let mut world = synced();
    world.compare("a", &[password("2")]);
    assert!(world.scanned().iter().any(|finding| finding.code == CODE));
    world.wait(SETTLE);
    let finding = world.finding(APP, CODE);
    assert_eq!((finding.object.name.as_str(), finding.severity), ("db", Severity::Warning));
}

#[test]
fn new_data_at_a_synced_revision_fires_and_names_the_key() {
    for order in ORDERS {
        let mut world = synced();
        world.self_heal("a", &[password("2")], order);
        assert!(world.finding(APP, CODE).message.contains("the key password of Secret ns/db"), "{order:?}");
    }
}

#[test]
fn changes_at_new_commits_or_sources_are_edits_in_git() {
    for order in ORDERS {
        let mut world = synced();
        world.sync("a", &[password("1")], order);
        world.compare("b", &[password("2")]);
        world.wait(SETTLE);
        world.sync("b", &[password("2")], order);
        world.sync("c", &[password("3")], order);
        world.patch(APP, json!({ "spec": { "source": { "helm": { "values": "password: 4" } } } }));
        world.compare("c", &[password("4")]);
        world.wait(SETTLE);
        world.sync("c", &[password("4")], order);
        world.assert_silent();
    }
}

#[test]
fn going_back_from_a_partial_sync_is_no_regeneration() {
    for order in ORDERS {
        let mut world = synced();
        world.self_heal("b", &[password("2")], order);
        world.compare("a", &[password("1")]);
        world.wait(SETTLE);
        world.sync("a", &[password("1")], order);
        world.assert_silent();
    }
}

#[test]
fn an_edit_by_hand_and_its_healing_are_quiet_whichever_is_seen_first() {
    for order in ORDERS {
        let mut world = synced();
        world.compare("a", &[password("not what is live")]);
        world.wait(3);
        world.edit("Secret/db", "password", "mine");
        world.wait(SETTLE);
        assert!(world.scanned().is_empty());
        world.assert_silent();
        world.self_heal("a", &[password("1")], order);
        world.assert_silent();
    }
}

#[test]
fn a_key_removed_by_hand_leaves_no_writer_and_is_quiet() {
    let mut world = synced();
    world.patch("Secret/db", json!({ "data": { "user": null } }));
    world.compare("a", &[password("1")]);
    world.wait(SETTLE);
    world.assert_silent();
}

#[test]
fn plain_manifests_and_a_secret_of_two_apps_are_not_regenerated() {
    let plain = json!({ "status": { "sourceType": "Directory" } });
    let stamped = json!({ "metadata": { "annotations": { "argocd.argoproj.io/tracking-id": "other:/Secret:ns/db" } } });
    for (path, patch) in [(APP, plain), ("Secret/db", stamped)] {
        let mut world = synced();
        world.patch(path, patch);
        world.compare("a", &[password("2")]);
        world.wait(SETTLE);
        assert!(!world.has(APP, CODE), "{path}");
    }
}

#[test]
fn without_managed_fields_it_is_unknown() {
    let mut world = synced();
    world.patch("Secret/db", json!({ "metadata": { "managedFields": null } }));
    world.compare("a", &[password("2")]);
    world.wait(SETTLE);
    assert_eq!(world.ready(APP), (ConditionStatus::Unknown, "WritersUnknown"));
}

#[test]
fn what_helm_left_is_flagged_before_the_first_sync_unless_it_agrees() {
    let mut world = World::with_chart(&[], [client()]);
    world.write("helm", password("1"));
    world.compare("a", &[password("2")]);
    assert!(world.finding(APP, CODE).message.contains("probably"));

    world.compare("b", &[password("1")]);
    world.wait(SETTLE);
    world.assert_silent();
    world.sync("c", &[password("edited in Git")], Order::SecretFirst);
    world.assert_silent();
}

#[test]
fn it_is_remembered_across_revisions_and_operators_until_a_new_render_agrees() {
    for order in ORDERS {
        let mut world = regenerated();
        let since = world.finding(APP, CODE).since;
        world.skip(3600);
        world.sync("b", &[password("3")], order);
        world.restart_operator();
        world.sync("b", &[password("3")], order);
        assert_eq!(world.finding(APP, CODE).since, since, "{order:?}");

        world.compare("c", &[password("3")]);
        world.wait(SETTLE);
        world.assert_silent();
    }
}

#[test]
fn a_hidden_difference_a_reused_render_and_a_failed_one_disprove_nothing() {
    let rule = json!({ "spec": { "ignoreDifferences": [{ "kind": "Secret", "jsonPointers": ["/data"] }] } });
    let paths = json!({ "metadata": { "annotations": { "argocd.argoproj.io/manifest-generate-paths": "." } } });
    let failure = json!({ "status": { "conditions": [{ "type": "ComparisonError" }] } });
    for patch in [rule, paths, failure] {
        let mut world = regenerated();
        world.patch(APP, patch.clone());
        world.compare("b", &[password("2")]);
        world.wait(SETTLE);
        assert!(world.has(APP, CODE), "{patch}");
    }
}

#[test]
fn it_ends_when_the_secret_leaves_the_render() {
    let mut world = regenerated();
    world.compare("b", &[]);
    world.wait(SETTLE);
    world.assert_silent();
    assert!(world.reports[&id(APP)].internal.secrets.is_empty());
}

#[test]
fn a_hook_that_only_jobs_use_may_be_new_each_time() {
    let mut world = World::synced(&[], &[hook(password("1"))], [workload("Job", "migrate").env_from("Secret/db")]);
    world.sync("a", &[hook(password("2"))], Order::SecretFirst);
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
fn the_memory_is_bounded_holds_no_value_and_is_dropped_with_its_key() {
    let keys: Vec<String> = (0..200).map(|n| format!("key-{n:03}")).collect();
    let wide = |name: String, last: &str| {
        let entries: Vec<_> = keys.iter().map(|key| (key.as_str(), "hunter2")).chain([("last", last)]).collect();
        secret(&name, &entries)
    };
    let render =
        |last: &str| (0..20).map(|n| wide(format!("s{n:02}"), if n == 0 { last } else { "" })).collect::<Vec<_>>();
    let mut world = World::synced(&[], &render("1"), []);
    let memory = json!(world.reports[&id(APP)].internal).to_string();
    assert!(memory.len() < 40_000 && !memory.contains("hunter2"), "{}", memory.len());
    assert_eq!(world.ready(APP), (ConditionStatus::Unknown, "TooManySecrets"));
    world.self_heal("a", &render("2"), Order::SecretFirst);
    assert!(world.has(APP, CODE));

    let mut world = synced();
    world.redeploy_operator(&[], 8);
    world.wait(SETTLE);
    world.assert_silent();
}

#[test]
fn a_single_look_tells_a_removed_key_by_last_applied() {
    for (applied, fires) in [(r#"{"data":{"password":"","gone":""}}"#, false), (r#"{"data":{"password":""}}"#, true)] {
        let secret = password("1").annotation("kubectl.kubernetes.io/last-applied-configuration", applied);
        let mut world = World::synced(&[], &[secret], []);
        world.compare("a", &[password("2")]);
        assert_eq!(world.scanned().iter().any(|finding| finding.code == CODE), fires);
    }
}
