//! No namespace can use up what the others need: rollout slots, memory or time.

use super::*;
use crate::decide::reconcile::Permit;

const LIST: &str = "secret.reloader.stakater.com/reload";

/// Adds `count` workloads to the namespace `dev`, which all read one Secret.
fn add_tenant(world: &mut World, count: usize) {
    let in_dev = |object: Value| object.with("/metadata/namespace", "dev");
    world.put(in_dev(secret("token", &[("k", "a")])));
    (0..count).for_each(|n| world.put(in_dev(deployment(&format!("d{n}")).opted_in().env_from("Secret/token"))));
    world.wait(5);
}

fn rotate_tenant(world: &mut World) {
    world.set("Secret/dev/token", "k", &world.time(0));
    world.wait(6);
}

#[test]
fn rollouts_that_hang_in_one_namespace_leave_a_slot_for_another() {
    for were_ready in [true, false] {
        let mut world = shop(&[], web());
        world.pods_start = were_ready;
        add_tenant(&mut world, 25);
        world.pods_start = false;
        rotate_tenant(&mut world);
        assert_eq!(world.actions.len(), if were_ready { 16 } else { 25 });
        world.set(DB, "password", "b");
        world.wait(5);
        assert_eq!(world.restarts(WEB), 1);
    }
}

#[test]
fn further_changes_neither_renew_a_slot_nor_hide_a_stuck_restart() {
    let mut world = shop(&["--max-concurrent-rollouts=1"], web());
    add_tenant(&mut world, 1);
    world.pods_start = false;
    rotate_tenant(&mut world);
    world.set(DB, "password", "b");
    world.skip(360);
    rotate_tenant(&mut world);
    assert_eq!(world.phase(WEB), "Queued");
    world.skip(240);
    assert_eq!((world.restarts(WEB), world.phase("Deployment/dev/d0")), (1, "Stuck/Template".into()));
}

#[test]
fn a_long_wait_for_a_slot_is_a_warning() {
    let mut world = shop(&["--max-concurrent-rollouts=1", "--rollout-slot-timeout=1h"], web());
    add_tenant(&mut world, 1);
    world.pods_start = false;
    rotate_tenant(&mut world);
    world.set(DB, "password", "b");
    world.wait(10);
    assert_eq!(world.finding(WEB, Code::RestartHeld).severity, Severity::Info);
    world.skip(600);
    assert_eq!(world.finding(WEB, Code::RestartHeld).severity, Severity::Warning);
}

#[test]
fn a_write_that_has_to_wait_takes_no_slot() {
    let mut world = shop(&["--max-concurrent-rollouts=1"], web());
    add_tenant(&mut world, 1);
    world.permit = Permit::Wait;
    rotate_tenant(&mut world);
    world.permit = Permit::Act;
    world.set(DB, "password", "b");
    world.wait(5);
    assert_eq!((world.actions.len(), world.restarts(WEB)), (1, 1));
}

#[test]
fn workloads_that_were_failing_before_a_change_do_not_count_against_it() {
    let mut world = shop(&[], web().annotation("syncproof.dev/quiet-period", "15m"));
    world.pods_start = false;
    ["a", "b", "c"].iter().for_each(|name| world.put(deployment(name).opted_in().env_from(DB)));
    world.wait(10);
    world.set(DB, "password", "b");
    world.wait(10);
    world.skip(600);
    world.finding("Deployment/a", Code::RestartStuck);
    world.skip(300);
    assert_eq!(world.restarts(WEB), 1);
}

#[test]
fn a_job_keeps_its_backoff_when_it_is_created_again() {
    const JOB: &str = "Job/web";
    let job = workload("Job", "web").annotation(AUTO, "true").env_from(DB);
    let mut world = shop(&["--quiet-period=0s"], job.clone());
    for value in 0..10 {
        let runs = world.restarts(JOB);
        world.set(DB, "password", &value.to_string());
        if world.restarts(JOB) > runs {
            world.delete(JOB);
            world.put(job.clone());
        }
        world.wait(2);
    }
    assert_eq!((world.restarts(JOB), world.phase(JOB)), (3, "Held/Backoff".into()));
    world.wait(30);
    assert_eq!(world.restarts(JOB), 4);
}

#[test]
fn a_list_past_a_limit_is_reported_at_once() {
    for (list, cause, restarts) in [
        (vec!["d."; 5000].join(","), "", 1),
        (vec!["db-?"; 32].join(","), "", 1),
        (vec!["db-?"; 33].join(","), "limit of 32 regular expressions", 1),
        ("db,(.?){900}x".to_owned(), "too complex", 1),
        (vec!["db"; 6000].join(","), "limit of 16 KiB", 0),
    ] {
        let mut world = shop(&[], deployment("web"));
        world.put(world.get(WEB).annotation(LIST, &list));
        match cause {
            "" => world.assert_silent(),
            _ => assert!(world.finding(WEB, Code::AnnotationInvalid).message.contains(cause), "{cause}"),
        }
        world.set(DB, "password", "b");
        world.wait(10);
        assert_eq!(world.restarts(WEB), restarts, "{cause}");
    }
}

#[test]
fn exclusions_that_are_too_long_to_read_exclude_every_object_of_their_kind() {
    let mut world = shop(&[], web().annotation("secrets.exclude.reloader.stakater.com/reload", &"db,".repeat(6000)));
    assert!(world.finding(WEB, Code::AnnotationInvalid).message.contains("no object of that kind"));
    for (path, key, restarts) in [(DB, "password", 0), ("ConfigMap/app", "k", 1)] {
        world.set(path, key, "b");
        world.wait(10);
        assert_eq!(world.restarts(WEB), restarts);
    }
}

#[test]
fn expressions_that_would_take_too_long_on_the_namespaces_names_are_reported_and_not_run() {
    for (pattern, is_reported) in [("(.*){70}x.*", true), ("other-(.*){70}x.*", false), (".*x.*", false)] {
        let mut world = shop(&[], deployment("web"));
        (0..130).for_each(|n| world.apply(secret(&format!("{n:0>250}"), &[])));
        world.put(world.get(WEB).annotation(LIST, &format!("db,{}", [pattern; 4].join(","))));
        assert_eq!(world.codes(WEB), Vec::from_iter(is_reported.then_some(Code::AnnotationInvalid)), "{pattern}");
        world.set(DB, "password", "b");
        world.wait(5);
        assert_eq!(world.restarts(WEB), 1);
    }
}
