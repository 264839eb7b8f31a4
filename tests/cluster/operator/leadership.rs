//! Leader election between several replicas.

use jiff::{SignedDuration, Timestamp};

use crate::install::helm::Release;
use crate::support::*;

const LEASE: &str = "lease/syncproof";
const SHORT: &str = "--lease-duration=6s";
/// Longer than any wait in a test, so that leadership changes only if the leader releases the Lease.
const LONG: &str = "--lease-duration=1h";

#[track_caller]
fn wait_leads(operator: &Operator, leads: bool) {
    operator.wait_metric("syncproof_leader", &[], Some(u8::from(leads).into()));
}

/// Starts a replica whose writes appear in `ns.writes()`.
fn audited(ns: &Namespace, flags: &[&str]) -> Operator {
    ns.operator_with(&[&["--leader-elect=true"], flags].concat())
}

fn unaudited(ns: &Namespace, flags: &[&str]) -> Operator {
    audited(ns, &[&[format!("--kubeconfig={}", ns.cluster.kubeconfig().display()).as_str()], flags].concat())
}

fn stage() -> Namespace {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.deploy(web().opted_in());
    ns
}

#[test]
fn a_follower_writes_nothing_and_takes_over_at_once_on_sigterm() {
    let ns = stage();
    let mut leader = unaudited(&ns, &[LONG]);
    ns.wait_ready(WEB);
    let follower = audited(&ns, &[LONG]);
    ns.set_key(DB, "password", "second");
    ns.wait_restarted(WEB, 1);
    assert_eq!(ns.writes(), [""; 0]);
    assert_eq!(follower.metric("syncproof_reports", &[]), None);

    assert_eq!(leader.terminate(), Some(0));
    wait_leads(&follower, true);
    assert_eq!(ns.get(LEASE).number("/spec/leaseTransitions"), 1);
    ns.barrier();
    assert_eq!(ns.restarts(WEB), 1);
    ns.set_key(DB, "password", "third");
    ns.wait_restarted(WEB, 2);
}

#[test]
fn a_rotation_during_a_kill_gives_one_restart_whenever_the_leader_dies() {
    let ns = stage();
    let flags = [SHORT, "--quiet-period=1s"];
    let mut leader = audited(&ns, &flags);
    ns.wait_ready(WEB);
    for (count, moment) in (1..).zip(["before it sees the change", "while it waits", "once it has acted"]) {
        let follower = audited(&ns, &flags);
        if moment.starts_with("before") {
            leader.freeze();
        }
        ns.set_key(DB, "password", moment);
        if moment.starts_with("while") {
            ns.wait_report(WEB, "to be restarting", |report| !report.is_ready() || ns.restarts(WEB) == count);
        } else if moment.starts_with("once") {
            ns.wait_restarts(WEB, count);
        }
        leader.kill();
        leader = follower;
        ns.barrier();
        ns.wait_restarted(WEB, count);
        assert_eq!(ns.pod_env(WEB, "PASSWORD"), [moment]);
    }
}

#[test]
fn a_frozen_leader_that_wakes_up_and_even_leads_again_restarts_nothing() {
    let ns = stage();
    // The restart is long overdue by the time that this replica is thawed.
    let frozen = audited(&ns, &[SHORT, "--quiet-period=4s"]);
    ns.wait_ready(WEB);
    let mut successor = unaudited(&ns, &[LONG]);
    ns.set_key(DB, "password", "second");
    ns.wait_report(WEB, "to be restarting", |report| !report.is_ready() || ns.restarts(WEB) == 1);
    frozen.freeze();
    wait_leads(&successor, true);
    ns.wait_restarted(WEB, 1);

    let before = ns.writes();
    frozen.thaw();
    frozen.wait_log("no longer leading");
    ns.barrier();
    assert_eq!(ns.writes(), before);

    successor.terminate();
    ns.barrier();
    ns.wait_restarted(WEB, 1);
}

#[test]
fn a_leader_that_cannot_renew_stops_before_its_lease_ends_and_catches_up_later() {
    let ns = stage();
    let release = Release::install(&ns, json!({"namespaces": [ns.name]}));
    let operator = release.operator(&[SHORT]);
    ns.wait_ready(WEB);
    let role = ns.get("role/syncproof-state");
    ns.patch(&role.id(), json!({"rules": [role["rules"][0]]}));

    eventually("the operator to stop leading", || {
        let asked = Timestamp::now();
        let leads = operator.metric("syncproof_leader", &[]) == Some(1.0);
        let renewed: Timestamp = ns.get(LEASE).text("/spec/renewTime").parse().unwrap();
        assert!(!leads || asked < renewed + SignedDuration::from_secs(5), "it led until its Lease nearly ended");
        if !leads && operator.logs().contains("forbidden") { Ok(()) } else { Err("it leads".into()) }
    });
    ns.set_key(DB, "password", "second");
    // A barrier with another operator takes as long as this operator would need to restart the workload.
    let elsewhere = Namespace::new();
    let _other_operator = elsewhere.operator();
    elsewhere.barrier();
    assert_eq!(ns.restarts(WEB), 0);

    ns.patch(&role.id(), json!({"rules": role["rules"]}));
    ns.wait_restarted(WEB, 1);
}

#[test]
fn a_deleted_lease_is_made_again_by_its_holder() {
    let ns = stage();
    let flags = ["--lease-duration=30s"];
    let _leader = unaudited(&ns, &flags);
    ns.wait_ready(WEB);
    let _follower = audited(&ns, &flags);
    ns.barrier();
    let holder = ns.get(LEASE)["spec"]["holderIdentity"].clone();
    ns.delete(LEASE);
    assert_eq!(ns.wait_for(LEASE, "to be back", |_| true)["spec"]["holderIdentity"], holder);
    assert_eq!(ns.writes(), [""; 0]);
}

#[test]
fn replicas_that_start_together_agree_on_one_key_and_one_leader() {
    let ns = stage();
    let spawn = |_| Operator::spawn(&ns.cluster, &mut ns.operator_command(&["--leader-elect=true", LONG]));
    let mut replicas = Vec::from([(); 3].map(spawn).map(Operator::ready));
    for count in 1..=2 {
        ns.wait_ready(WEB);
        let leads = |replica: &Operator| replica.metric("syncproof_leader", &[]) == Some(1.0);
        let leader = eventually("a leader", || replicas.iter().position(leads).ok_or("none".into()));
        assert_eq!(replicas.iter().filter(|replica| leads(replica)).count(), 1);
        // If the next leader had another digest key, it would take the changed value as its baseline and not restart.
        replicas.iter().for_each(Operator::freeze);
        ns.set_key(DB, "password", &count.to_string());
        replicas.remove(leader).kill();
        ns.patch(LEASE, json!({"spec": {"holderIdentity": ""}}));
        replicas.iter().for_each(Operator::thaw);
        ns.wait_restarted(WEB, count);
    }
}
