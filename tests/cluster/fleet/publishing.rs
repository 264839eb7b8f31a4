//! `--publish-reports`, beside an operator on the hub.

use super::{HOOK, SHOP};
use crate::support::*;

#[test]
fn the_hub_shows_and_guards_a_spokes_apps_until_the_spoke_falls_silent() {
    let fleet = Fleet::new();
    let hub = &fleet.hub;
    fleet.app_with_hook_secret("shop");
    let healthy = hub.apply(fleet.application("healthy")).id();
    hub.install_guard("deny");
    let on_hub = hub.operator();
    let is_remote = |report: &Value| report.condition("Ready") == ("Unknown", "RemoteCluster");
    hub.wait_report(SHOP, "to be Unknown", is_remote);

    let flags = ["--publish-reports", "--publish-interval=2s"];
    let in_spoke = fleet.operator(&flags);
    hub.wait_finding(SHOP, HOOK);
    hub.wait_ready(&healthy);
    assert!(hub.wait_guarded(SHOP).stderr.contains("--destination-context DESTINATION_CLUSTER`"));
    assert!(hub.report(SHOP).unwrap()["status"]["internal"].is_null());
    assert_eq!(hub.kubectl(&["get", "drift", "--no-headers"]).ok().matches(&hub.name).count(), 2);
    on_hub.wait_metric("syncproof_condition", &[], None);

    // A renewal goes to one report at a time, and keeps them all fresh.
    let (since, writes) = (hub.report(&healthy).unwrap()["status"]["conditions"].clone(), hub.writes().len());
    let (started, later) = (std::time::Instant::now(), seconds_ago(-10));
    hub.wait_report(&healthy, "to be renewed", |report| *report.text("/status/publisher/renewTime") >= *later);
    assert_eq!(hub.report(&healthy).unwrap()["status"]["conditions"], since);
    assert!(hub.writes().len() - writes <= 2 + started.elapsed().as_secs() as usize / 2, "{:#?}", hub.writes());

    in_spoke.freeze();
    let is_silent = |report: &Value| report.condition("Ready") == ("Unknown", "SpokeSilent");
    [SHOP, &healthy].iter().for_each(|app| drop(hub.wait_report(app, "to be Unknown", is_silent)));
    hub.try_sync(SHOP, json!({})).exits(1);
    in_spoke.thaw();
    hub.wait_ready(&healthy);
    hub.wait_finding(SHOP, HOOK);

    hub.patch(&healthy, json!({"spec": {"destination": {"name": "other"}}}));
    hub.wait_report(&healthy, "to be the hub's again", |it| is_remote(it) && it["status"]["publisher"].is_null());
    drop(in_spoke);
    hub.wait_report(SHOP, "to be Unknown", is_silent);
    hub.delete(&hub.report_id(SHOP));
    hub.wait_report(SHOP, "to be the hub's again", is_remote);
    hub.wait_unguarded(SHOP);
    assert!(hub.writes().iter().all(|write| !write.contains("applications/")), "{:#?}", hub.writes());
}

#[test]
fn without_an_operator_on_the_hub_a_report_is_restored_unlabelled_and_removed() {
    let fleet = Fleet::new();
    let hub = &fleet.hub;
    fleet.app_with_hook_secret("shop");
    hub.install_guard("deny");
    let _operator = fleet.operator(&["--publish-reports"]);
    hub.wait_guarded(SHOP);
    hub.delete(&hub.report_id(SHOP));
    hub.wait_finding(SHOP, HOOK);
    hub.annotate(SHOP, "syncproof.dev/render-stable", "true");
    hub.wait_ready(SHOP);
    hub.wait_unguarded(SHOP);
    hub.patch(SHOP, json!({"spec": {"destination": {"name": "other"}}}));
    hub.wait_gone(&hub.report_id(SHOP));
}
