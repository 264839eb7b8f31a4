//! The operator in a spoke.

use super::{HOOK, SHOP};
use crate::support::*;

const HUB_UP: &str = "syncproof_hub_up";

fn app_reports(fleet: &Fleet) -> Vec<String> {
    let names = fleet.spoke.reports().into_iter().map(|report| report.name().to_owned());
    names.filter(|name| name.starts_with("application-")).collect()
}

#[test]
fn it_checks_only_its_own_apps_writes_nothing_to_the_hub_and_forgets_an_app_that_leaves() {
    let fleet = Fleet::new();
    let (hub, spoke, shop) = (&fleet.hub, &fleet.spoke, fleet.in_spoke("shop"));
    fleet.app_with_hook_secret("shop");
    hub.apply(
        fleet.application("by-url").with("/spec/destination", json!({"server": format!("https://{}.test/", hub.name)})),
    );
    hub.apply(application("on-hub", hub).manages(&deployment("shop")));
    hub.apply(fleet.application("elsewhere").manages(&deployment("shop")).with("/spec/destination/name", "other"));
    let failed = fleet.application("failed").failed_on(&config_map("x", &[]), "timeout");
    let failed = failed.with("/spec/syncPolicy/automated", json!({})).annotation("syncproof.dev/repair", "retry-sync");
    hub.apply(failed);
    let operator = fleet.operator(&["--repair=retry-sync,last-applied"]);

    let fix = spoke.wait_finding(&shop, HOOK)["fix"].to_string();
    assert!(fix.contains("--context ARGOCD_CLUSTER --destination-context THIS_CLUSTER`"), "{fix}");
    assert!(!fix.contains("--local-cluster"), "{fix}");
    let evidence = spoke.wait_finding(&fleet.in_spoke("failed"), "SyncNotRetried")["evidence"].to_string();
    assert!(evidence.contains("never writes to an Application"), "{evidence}");
    spoke.wait_ready(&fleet.in_spoke("by-url"));
    spoke.wait_event(SHOP, HOOK);
    let series = [("kind", "Application"), ("name", "failed"), ("namespace", &hub.name)];
    operator.wait_metric("syncproof_condition", &series, Some(1.0));
    spoke.barrier();
    assert_eq!((app_reports(&fleet).len(), operator.metric("syncproof_hub_applications", &[])), (3, Some(3.0)));
    assert_eq!(spoke.report("secret/shop-admin").unwrap()["status"]["application"], "shop");

    hub.delete("application/failed");
    hub.patch("application/by-url", json!({"spec": {"destination": {"server": "https://other.test"}}}));
    ["failed", "by-url"].iter().for_each(|app| spoke.wait_gone(&spoke.report_id(&fleet.in_spoke(app))));
    operator.wait_metric("syncproof_condition", &series, None);
    drop(operator);
    hub.delete(SHOP);
    let operator = fleet.operator(&[]);
    spoke.wait_gone(&spoke.report_id(&shop));
    assert_eq!((hub.writes(), operator.metric(HUB_UP, &[])), (vec![], Some(1.0)));
}

#[test]
fn without_the_hub_checks_are_unknown_holds_stay_and_other_restarts_go_on() {
    let fleet = Fleet::new();
    let (hub, spoke, shop) = (&fleet.hub, &fleet.spoke, fleet.in_spoke("shop"));
    let generated = |value| secret("token", &[("token", value)]).tracked_by("shop", spoke);
    spoke.apply_as("helm", generated("first").label("app.kubernetes.io/managed-by", "Helm"));
    let api = spoke.deploy(deployment("api").env_from("secret/token").opted_in()).id();
    let app = fleet.application("shop").manages(&generated("")).with("/status/sourceType", "Helm");
    hub.apply(
        app.clone().with("/status/resources/0/status", "OutOfSync").merged(json!({"status": {"operationState": null}})),
    );
    hub.apply(config_map("argocd-cm", &[("resource.customizations.ignoreDifferences.all", "jsonPointers: [/data]")]));
    spoke.apply(db_secret());
    spoke.deploy(web().opted_in());
    let mut operator = fleet.operator(&["--sync-settle=1s"]);
    [&api, WEB, &shop].iter().for_each(|subject| drop(spoke.wait_baseline(subject)));
    spoke.apply_as("argocd-controller", generated("second"));
    hub.apply(app.with("/status/operationState/finishedAt", now()).with("/status/reconciledAt", now()));
    spoke.wait_finding(&shop, "SecretRegenerated");
    let is_held = |report: &Value| report["status"]["restart"]["reason"] == "GeneratedValueReplaced";
    spoke.wait_report(&api, "to be held", is_held);

    fleet.link.cut();
    for (restarts, is_at_start) in [(1, false), (2, true)] {
        if is_at_start {
            operator.terminate();
            operator = fleet.operator(&["--sync-settle=1s"]);
        }
        spoke.set_key(DB, "password", &restarts.to_string());
        spoke.wait_restarted(WEB, restarts);
        let is_unknown = |report: &Value| report.condition("Ready") == ("Unknown", "HubUnreachable");
        assert_eq!(spoke.wait_report(&shop, "to be Unknown", is_unknown).warnings()[0], "SecretRegenerated");
        spoke.barrier();
        assert!(is_held(&spoke.report(&api).unwrap()));
        assert_eq!((spoke.restarts(&api), operator.metric(HUB_UP, &[])), (0, Some(0.0)));
    }

    fleet.link.restore();
    spoke.wait_report(&shop, "to be checked again", |report| {
        report.condition("Ready") == ("False", "SecretRegenerated")
    });
    assert!(spoke.wait_finding(&shop, "IgnoreRuleIneffective").text("/message").contains("argocd-cm"));
    operator.wait_metric(HUB_UP, &[], Some(1.0));
    spoke.barrier();
    assert_eq!(spoke.restarts(&api), 0);
}

#[test]
fn a_start_without_the_hub_turns_a_healthy_report_unknown_and_a_new_kubeconfig_is_picked_up() {
    let fleet = Fleet::new();
    let (spoke, shop) = (&fleet.spoke, fleet.in_spoke("shop"));
    fleet.hub.apply(fleet.application("shop"));
    let operator = fleet.operator(&[]);
    let healthy = spoke.wait_ready(&shop);
    drop(operator);

    let valid = std::fs::read_to_string(fleet.hub_kubeconfig()).unwrap();
    let expired = serde_json::from_str::<Value>(&valid).unwrap().with("/users/0/user/token", "expired-token");
    std::fs::write(fleet.hub_kubeconfig(), expired.to_string()).unwrap();
    let operator = fleet.operator(&[]);
    spoke.wait_report(&shop, "to be Unknown", |report| report.condition("Ready") == ("Unknown", "HubUnreachable"));
    assert!(operator.wait_log("a request to the hub failed").contains("Unauthorized"));
    std::fs::write(fleet.hub_kubeconfig(), valid).unwrap();
    assert_eq!(spoke.wait_ready(&shop).uid(), healthy.uid());
    assert!(!operator.logs().contains("expired-token"));
}

#[test]
fn a_selector_limits_the_apps_and_a_name_that_matches_none_is_said_plainly() {
    let fleet = Fleet::new();
    let name = &fleet.hub.name;
    fleet.hub.apply(fleet.application("shop").label("cluster", name));
    fleet.hub.apply(fleet.application("unlabelled"));
    let selector = format!("--argocd-selector=cluster={name}");
    let operator = fleet.operator(&[&selector]);
    fleet.spoke.wait_ready(&fleet.in_spoke("shop"));
    assert_eq!(operator.metric("syncproof_hub_applications", &[]), Some(1.0));
    drop(operator);

    let hub = format!("--argocd-kubeconfig={}", fleet.hub_kubeconfig().display());
    let operator = fleet.spoke.operator_with(&[&hub, &selector, &format!("--local-cluster={name}x")]);
    assert!(operator.wait_log("--local-cluster matches no app").contains(&format!("Did you mean {name}?")));
    assert_eq!(operator.metric("syncproof_hub_applications", &[]), Some(0.0));

    for (flags, error) in [
        (&[hub.as_str()][..], "--local-cluster"),
        (&[&hub, "--local-cluster=in-cluster"], "means the hub"),
        (&["--argocd-kubeconfig=/nowhere", "--local-cluster=a"], "/nowhere"),
        (&["--publish-reports"], "--argocd-kubeconfig"),
        (&[&hub, "--local-cluster=a", "--argocd-selector=a b"], "--argocd-selector"),
    ] {
        let stderr = fleet.spoke.operator_command(flags).run().exits(2).stderr;
        assert!(stderr.contains(error), "{flags:?}: {stderr}");
    }
}
