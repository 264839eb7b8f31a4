//! Reloader's two restart markers (an annotation and an environment variable), and restarts of Argo Rollouts.

use super::table::rollout;
use super::*;
use crate::support::*;

const LAST_RELOADED_FROM: &str = "/spec/template/metadata/annotations/reloader.stakater.com~1last-reloaded-from";

#[test]
fn the_annotations_strategy_rewrites_reloaders_annotation_for_each_change() {
    let ns = Namespace::new();
    let mut operator = ns.operate(web().annotation(AUTO, "true"), &["--reload-strategy=annotations"]);
    let mut hashes = Vec::new();
    for (count, password) in [(1, "second"), (2, "third")] {
        ns.set_key(DB, "password", password);
        ns.wait_restarted(WEB, count);
        let marker: Value = serde_json::from_str(ns.get(WEB).text(LAST_RELOADED_FROM)).unwrap();
        assert_eq!(
            [&marker["type"], &marker["name"], &marker["namespace"], &marker["containerRefs"][0]],
            ["SECRET", "db", &ns.name, "main"]
        );
        hashes.push(marker["hash"].clone());
    }
    assert_ne!(hashes[0], hashes[1]);

    operator.terminate();
    let _operator =
        ns.operator_with(&["--reload-strategy=env-vars", "--reload-on-create=true", "--sync-after-restart"]);
    ns.patch(DB, json!({"metadata": {"labels": {"only": "a-label"}}}));
    ns.barrier();
    assert_eq!(ns.restarts(WEB), 2, "changing the strategy restarts nothing");
}

#[test]
fn the_env_vars_strategy_takes_over_reloaders_variable_in_the_container_that_reads_the_value() {
    let ns = Namespace::new();
    ns.apply(config_map("app.settings", &[("k", "1")]));
    let left_by_reloader = json!({"name": "STAKATER_DB_SECRET", "value": "da39a3ee5e6b4b0d3255bfef95601890afd80709"});
    let reader = json!({"name": "reader", "image": IMAGE, "env": [left_by_reloader], "envFrom": [{"secretRef": {"name": "db"}}]});
    let init = json!({"name": "init", "image": IMAGE, "envFrom": [{"configMapRef": {"name": "app.settings"}}]});
    let workload = deployment("web")
        .annotation(AUTO, "true")
        .pod_spec_item("/containers", reader)
        .pod_spec_item("/initContainers", init);
    let _operator = ns.operate(workload, &["--reload-strategy=env-vars"]);

    ns.set_key(DB, "password", "second");
    ns.wait_restarted(WEB, 1);
    ns.set_key("configmap/app.settings", "k", "2");
    ns.wait_restarted(WEB, 2);

    let template = &ns.get(WEB)["spec"]["template"];
    let variables = |container: usize| template.items(&format!("/spec/containers/{container}/env")).to_vec();
    let ([first], [second]) = (&variables(0)[..], &variables(1)[..]) else { panic!("{template:#}") };
    assert_eq!([&first["name"], &second["name"]], ["STAKATER_APP_SETTINGS_CONFIGMAP", "STAKATER_DB_SECRET"]);
    assert!(second.text("/value").starts_with("1-") && template["metadata"]["annotations"].is_null());
}

#[test]
fn a_rollout_gets_the_marker_or_restart_at_and_keeps_its_other_fields() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let canary = json!({"canary": {"canaryMetadata": {"labels": {"role": "canary"}}}});
    let base = |name: &str| rollout(name).annotation(AUTO, "true").env_from(DB).with("/spec/strategy", canary.clone());
    let mut referencing = base("referencing")
        .with("/spec/workloadRef", json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}));
    referencing["spec"].as_object_mut().unwrap().remove("template");
    ns.apply(web().replicas(0));
    let before =
        [base("marked"), base("timed").annotation("reloader.stakater.com/rollout-strategy", "restart"), referencing]
            .map(|rollout| ns.apply(rollout));
    let _operator = ns.operator_with(&["--is-Argo-Rollouts", "true"]);
    before.iter().for_each(|rollout| drop(ns.wait_baseline(&rollout.id())));

    ns.set_key(DB, "password", "second");
    before.iter().for_each(|rollout| drop(ns.wait_event(&rollout.id(), "Reloaded")));
    ns.barrier();

    for (before, added) in before.iter().zip(["/spec/template/metadata/annotations", "/spec/restartAt"]) {
        let after = ns.get(&before.id());
        assert_eq!(after["spec"], before.clone().with(added, after.pointer(added).unwrap().clone())["spec"]);
        assert_eq!(after["metadata"]["generation"], 2);
    }
    assert_eq!(
        (ns.get("rollout/referencing").number("/metadata/generation"), ns.get(WEB).number("/metadata/generation")),
        (1, 2)
    );
}
