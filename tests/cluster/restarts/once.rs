//! Each change restarts a workload exactly once.

use crate::support::*;

#[test]
fn a_rotation_restarts_once_with_one_minimal_patch() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    let before = ns.get(WEB);

    ns.set_key(DB, "password", "second");
    ns.wait_restarted(WEB, 1);
    ns.barrier();

    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["second"]);
    let after = ns.get(WEB);
    let marker = after.text("/spec/template/metadata/annotations/syncproof.dev~1inputs");
    let expected = before.clone().with("/spec/template/metadata/annotations", json!({"syncproof.dev/inputs": marker}));
    assert_eq!(after["spec"], expected["spec"]);
    assert!(after.items("/metadata/managedFields").iter().any(|entry| entry["manager"] == "syncproof"));
    assert!(after.items("/metadata/finalizers").is_empty());
    let writes = ns.writes();
    assert_eq!(writes.iter().filter(|write| write.contains("deployments/")).count(), 1, "{writes:?}");
    assert!(!writes.iter().any(|write| write.contains("secrets/db")), "{writes:?}");
}

#[test]
fn each_further_rotation_restarts_again_even_back_to_an_earlier_value() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    for (count, password) in [(1, "second"), (2, "first"), (3, "second")] {
        ns.set_key(DB, "password", password);
        ns.wait_restarted(WEB, count);
        assert_eq!(ns.pod_env(WEB, "PASSWORD"), [password]);
    }
}

#[test]
fn stateful_sets_and_daemon_sets_restart() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let ids = [stateful_set("store").replicas(2), daemon_set("agent")]
        .map(|workload| ns.deploy(workload.env_key("PASSWORD", DB, "password").opted_in()).id());
    let _operator = ns.operator();
    for id in &ids {
        ns.wait_baseline(id);
    }

    ns.set_key(DB, "password", "second");
    for id in &ids {
        ns.wait_restarted(id, 1);
        assert_eq!(ns.pod_env(id, "PASSWORD"), ["second", "second"]);
    }
}

#[test]
fn every_way_of_reading_a_secret_or_config_map_counts() {
    let ns = Namespace::new();
    let mut ids = Vec::new();
    for config in [secret("shared", &[("key", "first")]), config_map("shared", &[("key", "first")])] {
        let config = ns.apply(config).id();
        let named = |way: &str| deployment(&format!("{}-{way}", config.replace('/', "-"))).opted_in();
        for workload in [
            named("key").env_key("VALUE", &config, "key"),
            named("all").env_from(&config),
            named("file").volume(&config),
        ] {
            ids.push(ns.deploy(workload).id());
        }
    }
    let _operator = ns.operator();
    for id in &ids {
        ns.wait_baseline(id);
    }
    let (of_secret, of_config_map) = ids.split_at(3);

    ns.set_key("secret/shared", "key", "second");
    of_secret.iter().for_each(|id| ns.wait_restarted(id, 1));
    of_config_map.iter().for_each(|id| assert_eq!(ns.restarts(id), 0, "{id}"));

    ns.set_key("configmap/shared", "key", "second");
    ids.iter().for_each(|id| ns.wait_restarted(id, 1));
}

#[test]
fn a_new_key_restarts_a_workload_that_reads_all_keys() {
    let ns = Namespace::new();
    let _operator = ns.operate(deployment("web").env_from(DB).opted_in(), &[]);
    ns.set_key(DB, "added", "new");
    ns.wait_restarted(WEB, 1);
    assert_eq!(ns.pod_env(WEB, "added"), ["new"]);
}

#[test]
fn a_secret_created_again_with_other_data_restarts() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    ns.delete(DB);
    ns.apply(secret("db", &[("password", "second")]));
    ns.wait_restarted(WEB, 1);
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["second"]);
}

#[test]
fn the_quiet_period_merges_two_changes() {
    let ns = Namespace::new();
    ns.apply(config_map("settings", &[("user", "first")]));
    let workload = web().env_key("USER", "configmap/settings", "user");
    let _operator = ns.operate(workload.opted_in().annotation("syncproof.dev/quiet-period", "20s"), &["--max-wait=5m"]);

    ns.set_key(DB, "password", "second");
    ns.barrier();
    assert_eq!(ns.restarts(WEB), 0);
    ns.set_key("configmap/settings", "user", "second");

    ns.wait_restarted(WEB, 1);
    assert_eq!([ns.pod_env(WEB, "USER"), ns.pod_env(WEB, "PASSWORD")], [["second"], ["second"]]);
}

#[test]
fn continuous_changes_delay_a_restart_only_until_max_wait() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &["--quiet-period=5s", "--max-wait=6s"]);
    let mut changes = 0;
    eventually("a restart", || {
        changes += 1;
        ns.set_key(DB, "password", &changes.to_string());
        if ns.restarts(WEB) > 0 { Ok(()) } else { Err(format!("none after {changes} changes")) }
    });
}

#[test]
fn a_restart_leaves_an_event_that_names_its_cause() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    ns.set_key(DB, "password", "second");

    let event = ns.wait_event(WEB, "Restarted");
    assert_eq!(event["type"], "Normal");
    assert_eq!(event.text("/involvedObject/uid"), ns.get(WEB).uid());
    assert!(event.text("/message").contains("db"), "{event:#}");
}

#[test]
fn reloaders_auto_annotation_opts_in() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().annotation("reloader.stakater.com/auto", "true"), &[]);
    ns.set_key(DB, "password", "second");
    ns.wait_restarted(WEB, 1);
    ns.wait_event(WEB, "Reloaded");
}
