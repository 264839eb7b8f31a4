//! A change that was seen is delivered, whatever happens to write times, clocks, the HMAC key or the workload.

use jiff::SignedDuration;

use super::*;
use crate::decide::reconcile::Permit;

/// A `managedFields` entry that owns the password.
fn owner(manager: &str, time: &str) -> Value {
    json!({ "manager": manager, "time": time, "fieldsV1": { "f:data": { "f:password": {} } } })
}

fn write(world: &mut World, value: &str, managed_fields: Value) {
    world.put(world.get(DB).key("password", value).with("/metadata/managedFields", managed_fields));
}

#[track_caller]
fn assert_delivered(world: &mut World, path: &str, value: &str, restarts: usize) {
    world.wait(60);
    assert_eq!((passwords(world, path), world.restarts(path)), (vec![value.to_owned(); 2], restarts));
    assert_eq!(world.ready(path).1, "NoDrift");
}

#[test]
fn a_value_that_changes_while_its_write_time_stays_is_delivered() {
    let mut world = shop(&[], web());
    // The write time is later than the baseline, and earlier than the pods.
    let fields = json!([owner("vault", &world.time(0))]);
    write(&mut world, "a", fields.clone());
    roll_out_manually(&mut world, WEB);
    world.wait(30);
    write(&mut world, "b", fields);
    assert_delivered(&mut world, WEB, "b", 1);
}

#[test]
fn a_write_time_from_before_the_baseline_does_not_date_a_change_made_during_downtime() {
    let mut world = shop(&[], web());
    let fields = json!([owner("vault", &world.time(0))]);
    write(&mut world, "b", fields.clone());
    roll_out_manually(&mut world, WEB);
    assert_delivered(&mut world, WEB, "b", 0);
    world.operator_runs = false;
    write(&mut world, "c", fields);
    world.redeploy_operator(&[], 7);
    assert_delivered(&mut world, WEB, "c", 1);
}

#[test]
fn a_change_by_the_seventeenth_field_manager_is_delivered() {
    let mut world = shop(&[], web());
    let mut fields: Vec<Value> = (0..16).map(|n| owner(&n.to_string(), &world.time(0))).collect();
    roll_out_manually(&mut world, WEB);
    world.wait(30);
    fields.push(owner("last", &world.time(0)));
    write(&mut world, "b", fields.into());
    assert_delivered(&mut world, WEB, "b", 1);
}

#[test]
fn a_pending_restart_survives_the_loss_of_the_key() {
    let mut world = shop(&[], web());
    world.set(DB, "password", "b");
    world.redeploy_operator(&[], 8);
    assert_delivered(&mut world, WEB, "b", 1);
}

#[test]
fn evictions_go_on_after_the_loss_of_the_key() {
    let mut world = shop(&[], web().annotation(STRATEGY, "evict"));
    world.set(DB, "password", "b");
    world.wait(5);
    assert_eq!(world.restarts(WEB), 1);
    world.redeploy_operator(&[], 8);
    assert_delivered(&mut world, WEB, "b", 2);
}

#[test]
fn a_recreated_workload_is_restarted_only_if_it_adopts_pods_that_lack_the_change() {
    for adopts in [true, false] {
        let set = web().with("/kind", "StatefulSet");
        let mut world = shop(&[], set.clone());
        world.set(DB, "password", "b");
        world.delete(SET);
        world.wait(20);
        world.put(set);
        for pod in world.pods(SET) {
            match adopts {
                true => world.put(pod.with("/metadata/ownerReferences/0/uid", world.get(SET).uid())),
                false => world.remove_pod(&pod),
            }
        }
        assert_delivered(&mut world, SET, "b", adopts.into());
    }
}

#[test]
fn restarts_by_a_leader_whose_clock_was_ahead_hold_the_next_one_no_longer_than_the_backoff() {
    let mut world = shop(&[], web());
    world.skew = SignedDuration::from_hours(2);
    for value in ["b", "c", "d", "e"] {
        world.set(DB, "password", value);
        world.wait(12);
    }
    assert_eq!(world.phase(WEB), "Held/Backoff");
    world.skew = SignedDuration::ZERO;
    world.restart_operator();
    assert_delivered(&mut world, WEB, "e", 4);
}

#[test]
fn pods_that_are_dated_in_the_future_are_replaced_once() {
    for (strategy, writes) in [("template", 1), ("evict", 2)] {
        let mut world = shop(&[], web().annotation(STRATEGY, strategy));
        for pod in world.pods(WEB) {
            world.put(pod.with("/metadata/creationTimestamp", world.time(7200)));
        }
        let fields = json!([owner("vault", &world.time(0))]);
        write(&mut world, "b", fields);
        assert_delivered(&mut world, WEB, "b", writes);
    }
}

#[test]
fn a_release_that_stood_back_delivers_only_what_the_other_left_undone() {
    for other_restarts in [true, false] {
        let mut world = shop(&[], web());
        world.permit = Permit::Observe;
        world.set(DB, "password", "b");
        world.wait(10);
        if other_restarts {
            roll_out_manually(&mut world, WEB);
        }
        world.wait(30);
        assert_eq!(world.restarts(WEB), 0);
        world.permit = Permit::Act;
        world.restart_operator();
        assert_delivered(&mut world, WEB, "b", (!other_restarts).into());
    }
}
