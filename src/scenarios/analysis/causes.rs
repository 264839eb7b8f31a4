//! How `scan` groups findings.

use super::*;
use crate::analysis::alerts::AlertPlan;
use crate::analysis::causes::{Group, group};
use crate::api::ConditionType;
use crate::scenarios::generated::argocd::{APP, Order, SETTLE, client, database, db_secret, hook};
use crate::scenarios::stores;

/// The title of each problem, followed by the codes of its effects.
fn problems(world: &World) -> Vec<String> {
    let snapshot = world.snapshot();
    let problems = group(snapshot.reports.values());
    let effects = |groups: &[Group]| -> String { groups.iter().map(|effect| format!(" > {}", effect.code)).collect() };
    problems.iter().map(|problem| problem.cause.title.clone() + &effects(&problem.effects)).collect()
}

#[test]
fn a_healthy_app_has_no_problem() {
    assert_eq!(problems(&shop(web())), [""; 0]);
}

#[test]
fn a_rollout_that_waits_for_a_missing_secret_is_listed_under_that_cause() {
    let mut world = shop(web());
    world.pods_start = false;
    world.put(world.get(WEB).env_from("Secret/absent"));
    world.wait(5);
    world.skip(700);
    assert_eq!(problems(&world), ["SourceMissing: Deployment ns/web in app shop > RolloutIncomplete"]);
}

#[test]
fn one_change_that_several_workloads_lack_is_one_problem_and_its_copy_in_the_app_report_is_not_counted() {
    let mut world = shop(web().annotation(RESTART, "report"));
    world.put(deployment("api").annotation(RESTART, "report").env_from(DB));
    world.wait(30);
    world.set(DB, "password", "b");
    world.wait(30);
    assert_eq!(problems(&world), ["PodsRunOldConfig: 2 objects, some in 1 app"]);
}

#[test]
fn a_muted_finding_from_the_operators_report_stays_muted_whatever_its_severity_flag() {
    let muted = web().annotation(RESTART, "report").annotation("syncproof.dev/mute", "PodsRunOldConfig");
    let mut world =
        World::settled(&["--severity=PodsRunOldConfig=critical"], [secret("db", &[("password", "a")]), muted]);
    world.set(DB, "password", "b");
    world.wait(30);
    assert_eq!(world.snapshot().reports[&id(WEB)].severity, Some(Severity::Info));
}

/// The objects whose conditions raise an alert.
fn alerts(world: &World) -> Vec<String> {
    let reports = Vec::from_iter(&world.reports);
    let plan = AlertPlan::of(&reports);
    let conditions =
        reports.iter().flat_map(|report| ConditionType::DRIFT.iter().map(move |condition| (report, *condition)));
    let alerting = conditions.filter(|((id, status), condition)| {
        status.own_findings().any(|finding| finding.alerts() && finding.code.condition() == *condition)
            && !plan.covered.iter().any(|covered| (covered.subject, covered.condition) == (*id, *condition))
    });
    alerting.map(|((id, _), _)| id.to_string()).chain(plan.stores.iter().map(|it| it.object.to_string())).collect()
}

/// A chart has regenerated a Secret and two hook Secrets, and the restart of a client is held.
fn regenerated_chart() -> World {
    let render = |value| {
        [db_secret(value), hook(secret("admin", &[("password", value)])), hook(secret("token", &[("token", value)]))]
    };
    let client = client().opted_in().env_from("Secret/admin").env_from("Secret/token");
    let mut world = World::synced(&[], &render("1"), database().into_iter().chain([client]));
    let rules = json!([{ "kind": "Secret", "jsonPointers": ["/data"] }]);
    world.patch(APP, json!({ "spec": { "syncPolicy": { "automated": {} }, "ignoreDifferences": rules } }));
    world.sync("a", &render("2"), Order::SecretFirst);
    world.wait(SETTLE);
    world
}

#[test]
fn a_regenerated_chart_is_one_problem_and_one_alert_and_nothing_advises_a_restart() {
    let world = regenerated_chart();
    let effects = "HookSecretRecreated > SelfHealRotatesSecrets > IgnoreRuleIneffective > CredentialNewerThanVolume > \
                   RestartHeld > PodsRunOldConfig";
    assert_eq!(problems(&world), [format!("SecretRegenerated: 3 objects in app shop > {effects}")]);
    assert_eq!(alerts(&world), ["Application argocd/shop"]);
    assert!(!format!("{:?}{:?}", world.reports, world.snapshot().reports).contains("rollout restart"));
}

#[test]
fn unrelated_causes_stay_apart_even_with_the_same_code_or_app() {
    let mut world = regenerated_chart();
    world.put(world.get("Deployment/postgres").env_from("ConfigMap/one"));
    world.put(deployment("other").env_from("ConfigMap/two"));
    world.put(deployment("third").env_from("ConfigMap/two"));
    world.skip(120);
    let causes = Vec::from_iter(problems(&world).iter().map(|it| it.split(" >").next().unwrap().to_owned()));
    assert_eq!(causes[1..], ["SourceMissing: Deployment ns/postgres", "SourceMissing: 2 objects"]);
    assert_eq!(alerts(&world), ["Application argocd/shop", "Deployment ns/other", "Deployment ns/postgres"]);
}

#[test]
fn a_store_is_one_problem_and_one_alert_with_all_that_depends_on_it() {
    let mut world = stores::failing("", "False");
    stores::add_external_secret(&mut world, "other");
    world.put(deployment("web").env_from(DB));
    world.skip(600);
    assert_eq!(problems(&world), ["VaultSyncStale: ClusterSecretStore vault > VaultSyncStale > SourceMissing"]);
    assert_eq!(alerts(&world), ["ClusterSecretStore vault"]);
}

#[test]
fn the_effect_of_a_muted_cause_alerts() {
    let mut world = stores::failing("", "True");
    world.put(deployment("web").env_from(DB));
    world.skip(600);
    assert_eq!(alerts(&world), ["ExternalSecret ns/db"]);
    world.put(world.get("ExternalSecret/db").annotation("syncproof.dev/mute", "VaultSyncStale"));
    assert_eq!(alerts(&world), ["Deployment ns/web"]);
}
