//! The current status of each subject, and how far its stored DriftReport lags behind.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use tokio::time::Instant;

use crate::act::reports::ReportVersion;
use crate::api::{ActiveRestart, Code, Condition, Finding, InternalState, Severity, Status};
use crate::decide::action::WriteTarget;
use crate::decide::context::Reports;
use crate::decide::reconcile::ReportStore;
use crate::model::{CacheStatus, Id, Meta, Name, ObjectKey, Pool, Uid};
use crate::observe::parse::report::StoredReport;

#[derive(Default)]
pub struct ReportCache {
    entries: BTreeMap<Id, Box<CachedReport>>,
    /// An index of the subjects whose restart has failed.
    failed: BTreeSet<Id>,
    /// The status of the watch of reports, by scope.
    scopes: BTreeMap<Name, CacheStatus>,
    /// The scopes whose list has begun and not ended. A slow list goes on after its status has become `Unavailable`.
    listing: BTreeSet<Name>,
    /// Shares equal conditions between reports. Most reports have been healthy since the same second.
    conditions: Pool<[Condition]>,
}

#[derive(Default)]
pub struct CachedReport {
    pub subject_uid: Uid,
    pub status: Status,
    /// Whether the subject should have a report. If not, the entry only holds timers.
    pub needs_report: bool,
    pub stored: Option<StoredVersion>,
    /// The stored report may differ from `status`.
    pub dirty: bool,
    /// The findings for which an Event has been sent.
    pub announced: Vec<(Code, ObjectKey, Severity)>,
    pub write: WriteState,
    /// Watch events up to this resourceVersion only repeat our own writes.
    newest_version: u64,
}

/// What the API server holds.
#[derive(Clone)]
pub struct StoredVersion {
    pub version: ReportVersion,
    pub subject_uid: Uid,
    /// `None` if the report has no status yet.
    hash: Option<StatusHash>,
    listed: bool,
}

/// The status writer's progress with one report.
#[derive(Default)]
pub struct WriteState {
    pub queued: bool,
    pub running: bool,
    pub deleting: bool,
    /// The status that was sent last. Its watch event can arrive before the response does.
    pub sent: Option<StatusHash>,
    pub not_before: Option<Instant>,
    pub failures: u32,
}

/// `status.restart` is hashed separately, because a CRD from an earlier release makes the API server drop it.
#[derive(Clone, Copy, PartialEq)]
pub struct StatusHash {
    restart: u64,
    rest: u64,
}

impl StatusHash {
    pub fn of(status: &Status) -> Self {
        let hash = |json: serde_json::Result<Vec<u8>>| {
            let mut hasher = DefaultHasher::new();
            json.unwrap_or_default().hash(&mut hasher);
            hasher.finish()
        };
        let Status { restart, application, severity, conditions, findings, omitted_findings, internal } = status;
        let rest = (application, severity, conditions, findings, omitted_findings, internal);
        Self { restart: hash(serde_json::to_vec(restart)), rest: hash(serde_json::to_vec(&rest)) }
    }
}

impl CachedReport {
    /// Records what the API server holds, unless a later version is known.
    pub fn set_stored(&mut self, version: ReportVersion, subject_uid: Uid, hash: Option<StatusHash>) {
        if version.resource_version >= self.newest_version {
            self.newest_version = version.resource_version;
            self.stored = Some(StoredVersion { version, subject_uid, hash, listed: true });
        }
    }

    /// Whether the stored report must be created, updated or deleted.
    pub fn needs_write(&self) -> bool {
        match &self.stored {
            Some(stored) => {
                !self.needs_report
                    || stored.subject_uid != self.subject_uid
                    || stored.hash != Some(StatusHash::of(&self.status))
            }
            None => self.needs_report,
        }
    }
}

pub fn announcements(findings: &[Finding]) -> Vec<(Code, ObjectKey, Severity)> {
    findings.iter().map(|finding| (finding.code, finding.object.clone(), finding.severity)).collect()
}

impl ReportCache {
    pub fn entry(&mut self, subject: &Id) -> Option<&mut CachedReport> {
        self.entries.get_mut(subject).map(Box::as_mut)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Id, &CachedReport)> {
        self.entries.iter().map(|(subject, entry)| (subject, entry.as_ref()))
    }

    pub fn remove(&mut self, subject: &Id) {
        self.entries.remove(subject);
        self.failed.remove(subject);
    }

    pub fn remove_if_unstored(&mut self, subject: &Id) {
        if self.entries.get(subject).is_some_and(|entry| entry.stored.is_none()) {
            self.remove(subject);
        }
    }

    fn reindex(&mut self, subject: &Id) {
        match self.entries.get(subject).and_then(|entry| entry.status.internal.active_restart()) {
            Some(active) if active.failed => self.failed.insert(subject.clone()),
            _ => self.failed.remove(subject),
        };
    }

    /// Applies a report from the watch. Returns true if someone else wrote it, and its status has replaced ours.
    pub fn observe(&mut self, report: StoredReport) -> bool {
        let is_listing = ["", &report.subject.namespace].iter().any(|scope| self.listing.contains(*scope));
        let entry = self.entries.entry(report.subject.clone()).or_default();
        if is_listing {
            // A list is trusted even if resourceVersions have gone back, as they do after restoring etcd.
            entry.newest_version = 0;
        } else if report.resource_version <= entry.newest_version {
            return false;
        }
        let hash = report.status.as_ref().map(StatusHash::of);
        let is_ours = hash.map(|hash| hash.rest) == entry.write.sent.map(|sent| sent.rest)
            || entry.stored.as_ref().is_some_and(|stored| stored.hash == hash);
        let version = ReportVersion { uid: report.uid, resource_version: report.resource_version };
        entry.set_stored(version, report.subject_uid.clone(), hash);
        let (Some(mut status), false) = (report.status, is_ours) else {
            entry.dirty = true;
            return false;
        };
        status.conditions = self.conditions.share(&status.conditions);
        entry.announced = announcements(&status.findings);
        entry.subject_uid = report.subject_uid;
        entry.status = status;
        entry.needs_report = true;
        entry.dirty = false;
        entry.write.sent = None;
        self.reindex(&report.subject);
        true
    }

    /// The report with that UID has been deleted. If someone else did that, its baseline is dropped too.
    pub fn observe_deletion(&mut self, subject: &Id, uid: &Uid) {
        let Some(entry) = self.entry(subject) else { return };
        let Some(stored) = entry.stored.take_if(|stored| stored.version.uid == *uid) else { return };
        entry.dirty = true;
        if !entry.write.deleting && stored.subject_uid == entry.subject_uid {
            entry.status.internal = InternalState::default();
            self.reindex(subject);
        }
    }

    pub fn is_syncing(&self) -> bool {
        self.scopes.values().any(|status| *status == CacheStatus::Syncing)
    }

    pub fn status_of(&self, scope: &str) -> CacheStatus {
        self.scopes.get(scope).copied().unwrap_or(CacheStatus::NotWatched)
    }

    pub fn set_status(&mut self, scope: &str, status: CacheStatus) {
        self.scopes.insert(scope.into(), status);
    }

    fn stored_in(&mut self, scope: &str) -> impl Iterator<Item = (&Id, &mut StoredVersion)> {
        let entries =
            self.entries.iter_mut().filter(move |(subject, _)| scope.is_empty() || subject.namespace == scope);
        entries.filter_map(|(subject, entry)| Some((subject, entry.stored.as_mut()?)))
    }

    pub fn begin_list(&mut self, scope: &str) {
        self.listing.insert(scope.into());
        self.stored_in(scope).for_each(|(_, stored)| stored.listed = false);
    }

    /// Treats the reports that the list lacked as deleted.
    pub fn end_list(&mut self, scope: &str) {
        self.listing.remove(scope);
        let unlisted = self.stored_in(scope).filter(|(_, stored)| !stored.listed);
        let deleted: Vec<_> = unlisted.map(|(subject, stored)| (subject.clone(), stored.version.uid.clone())).collect();
        for (subject, uid) in deleted {
            self.observe_deletion(&subject, &uid);
        }
    }
}

impl Reports for ReportCache {
    fn status(&self, subject: &Meta) -> Option<&Status> {
        self.entries.get(&subject.id).filter(|entry| entry.subject_uid == subject.uid).map(|entry| &entry.status)
    }

    fn failed_restarts(&self, namespace: &str) -> Vec<(&Id, &ActiveRestart)> {
        let subjects = self.failed.iter().filter(|subject| subject.namespace == namespace);
        subjects
            .filter_map(|subject| Some((subject, self.entries.get(subject)?.status.internal.active_restart()?)))
            .collect()
    }
}

impl ReportStore for ReportCache {
    fn record(&mut self, subject: &Meta, mut status: Status, needs_report: bool) -> Option<Status> {
        if !needs_report && status.internal.is_empty() && !self.entries.contains_key(&subject.id) {
            return None;
        }
        let entry = self.entries.entry(subject.id.clone()).or_default();
        if entry.subject_uid != subject.uid {
            entry.subject_uid = subject.uid.clone();
            entry.announced.clear();
            entry.dirty = true;
        }
        status.conditions = self.conditions.share(&status.conditions);
        let has_changed = entry.status != status;
        entry.dirty |= has_changed || needs_report != entry.stored.is_some();
        entry.needs_report = needs_report;
        let previous = std::mem::replace(&mut entry.status, status);
        self.reindex(&subject.id);
        has_changed.then_some(previous)
    }

    fn update_state(&mut self, subject: &WriteTarget, update: impl FnOnce(&mut InternalState)) {
        if let Some(entry) = self.entry(&subject.id).filter(|entry| entry.subject_uid == subject.uid) {
            update(&mut entry.status.internal);
            entry.dirty = true;
            self.reindex(&subject.id);
        }
    }

    fn retire(&mut self, subject: &Id) {
        if let Some(entry) = self.entry(subject) {
            entry.needs_report = false;
            entry.dirty = true;
            entry.announced.clear();
            self.failed.remove(subject);
        }
    }
}

#[cfg(test)]
mod tests {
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
        status
    }

    fn report(resource_version: u64, status: Status) -> StoredReport {
        let (subject_uid, uid) = ("web".into(), "report".into());
        StoredReport { subject: web(), subject_uid, uid, resource_version, status: Some(status) }
    }

    /// A synced cache that has listed the report `status("stored")` at resourceVersion 10.
    fn synced() -> ReportCache {
        let mut cache = ReportCache::default();
        cache.begin_list("");
        assert!(cache.observe(report(10, status("stored"))));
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
            assert!(!cache.observe(report(11, echo)));
            assert_eq!(entry(&mut cache).status, status("newer"));
        }
    }

    #[test]
    fn a_write_by_someone_else_replaces_our_status_unless_it_is_older() {
        let mut cache = synced();
        assert!(!cache.observe(report(9, status("older"))));
        assert!(cache.observe(report(11, status("edited"))));
        assert_eq!(entry(&mut cache).status, status("edited"));
    }

    #[test]
    fn a_list_counts_even_if_resource_versions_have_gone_back() {
        let mut cache = synced();
        cache.begin_list("");
        assert!(cache.observe(report(3, status("restored"))));
        assert_eq!(entry(&mut cache).stored.as_ref().unwrap().version.resource_version, 3);
    }

    #[test]
    fn a_list_that_was_given_up_on_and_then_arrives_keeps_the_baseline() {
        let mut cache = synced();
        cache.begin_list("");
        cache.set_status("", CacheStatus::Unavailable);
        cache.observe(report(10, status("stored")));
        cache.end_list("");
        assert_eq!(entry(&mut cache).status, status("stored"));
    }

    #[test]
    fn a_report_that_someone_else_deleted_is_written_again_without_its_baseline() {
        for (by_us, uid, keeps_baseline) in [(false, "report", false), (true, "report", true), (false, "earlier", true)]
        {
            let mut cache = synced();
            entry(&mut cache).write.deleting = by_us;
            cache.observe_deletion(&web(), &uid.into());
            assert_eq!(entry(&mut cache).status.internal.workload.is_some(), keeps_baseline);
            assert_eq!(entry(&mut cache).needs_write(), uid == "report");
        }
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
}
