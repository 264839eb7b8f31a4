//! The report cache, driven by watch events and recorded statuses.

use super::*;
use crate::api::RestartStatus;
use crate::scenarios::support::*;

fn web() -> Id {
    id("Deployment/web")
}

fn meta(uid: &str) -> Meta {
    let mut world = World::new(&[]);
    world.apply(deployment("web").with("/metadata/uid", uid));
    world.store.object(&web()).unwrap().meta.clone()
}

/// Statuses with different `app`s differ. Each has internal state and a restart phase.
fn status(app: &str) -> Status {
    let mut status = Status { application: app.into(), ..Status::default() };
    status.restart = Some(RestartStatus::new("InSync", "", None, jiff::Timestamp::UNIX_EPOCH));
    status.internal.workload = Some(Box::default());
    status.internal.key_id = "key".into();
    status
}

fn report(resource_version: u64, status: Status) -> StoredReport {
    let (subject_uid, uid) = ("web".into(), "report".into());
    StoredReport {
        spoke_namespace: None,
        subject: web(),
        subject_uid,
        uid,
        resource_version,
        status: Some(status),
        written_by: None,
        is_edited: false,
        is_labelled_unsafe: false,
    }
}

/// A synced cache that has listed the report `status("stored")` at resourceVersion 10.
fn synced() -> ReportCache {
    let mut cache = ReportCache::new("key", None);
    cache.begin_list("");
    assert!(cache.observe(report(10, status("stored")), Author::ThisRelease));
    cache.end_list("");
    cache
}

fn record(cache: &mut ReportCache, status: Status) {
    cache.record(&meta("web"), status, true);
}

fn entry(cache: &mut ReportCache) -> &mut CachedReport {
    cache.entry(&web()).unwrap()
}

#[test]
fn only_a_status_that_differs_from_the_stored_one_is_written() {
    let mut cache = synced();
    record(&mut cache, status("stored"));
    assert!(!entry(&mut cache).dirty && !entry(&mut cache).needs_write());
    record(&mut cache, status("new"));
    assert!(entry(&mut cache).dirty && entry(&mut cache).needs_write());
    record(&mut cache, status("stored"));
    assert!(!entry(&mut cache).needs_write());
}

#[test]
fn the_watch_event_of_our_own_write_does_not_replace_a_newer_status() {
    // The CRD of an earlier release makes the API server drop `status.restart`.
    for echo in [status("sent"), Status { restart: None, ..status("sent") }] {
        let mut cache = synced();
        entry(&mut cache).write.sent = Some(StatusHash::of(&status("sent")));
        record(&mut cache, status("newer"));
        assert!(!cache.observe(report(11, echo), Author::ThisRelease));
        assert_eq!(entry(&mut cache).status, status("newer"));
    }
}

#[test]
fn a_write_by_another_replica_replaces_our_status_unless_it_is_older() {
    let mut cache = synced();
    assert!(!cache.observe(report(9, status("older")), Author::ThisRelease));
    assert!(cache.observe(report(11, status("edited")), Author::ThisRelease));
    assert_eq!(entry(&mut cache).status, status("edited"));
}

#[test]
fn a_list_counts_even_if_resource_versions_have_gone_back() {
    let mut cache = synced();
    cache.begin_list("");
    assert!(cache.observe(report(3, status("restored")), Author::ThisRelease));
    assert_eq!(entry(&mut cache).stored.as_ref().unwrap().version.resource_version, 3);
}

#[test]
fn a_list_that_was_given_up_on_and_then_arrives_keeps_the_baseline() {
    let mut cache = synced();
    cache.begin_list("");
    cache.set_status("", CacheStatus::Unavailable);
    cache.observe(report(10, status("stored")), Author::ThisRelease);
    cache.end_list("");
    assert_eq!(entry(&mut cache).status, status("stored"));
}

#[test]
fn a_report_that_someone_deleted_is_written_again_with_its_baseline() {
    for uid in ["report", "earlier"] {
        let mut cache = synced();
        cache.observe_deletion(&web(), &ReportVersion { uid: uid.into(), resource_version: 11, ..Default::default() });
        cache.prune(&web(), true);
        assert_eq!(entry(&mut cache).status, status("stored"));
        assert_eq!(entry(&mut cache).needs_write(), uid == "report");
    }
}

#[test]
fn a_deletion_that_overtakes_the_response_to_a_write_still_counts() {
    let version = |resource_version| ReportVersion { uid: "report".into(), resource_version, ..Default::default() };
    let mut cache = synced();
    cache.observe_deletion(&web(), &version(12));
    entry(&mut cache).set_stored(version(11), "web".into(), Some(StatusHash::of(&status("stored"))));
    assert!(entry(&mut cache).needs_write());
}

#[test]
fn a_report_that_a_restore_lost_can_be_created_at_a_lower_resource_version() {
    let mut cache = synced();
    cache.begin_list("");
    cache.end_list("");
    entry(&mut cache).set_stored(
        ReportVersion { uid: "new".into(), resource_version: 3, ..Default::default() },
        "web".into(),
        None,
    );
    assert!(entry(&mut cache).stored.is_some());
}

#[test]
fn a_report_that_a_list_of_its_scope_lacks_counts_as_deleted() {
    for (scope, is_deleted) in [("", true), ("ns", true), ("other", false)] {
        let mut cache = synced();
        cache.begin_list(scope);
        cache.end_list(scope);
        assert_eq!(entry(&mut cache).stored.is_none(), is_deleted, "{scope}");
    }
}

#[test]
fn a_recreated_subject_does_not_see_the_status_of_the_old_one() {
    let cache = synced();
    assert!(cache.status(&meta("web")).is_some() && cache.status(&meta("recreated")).is_none());
}
