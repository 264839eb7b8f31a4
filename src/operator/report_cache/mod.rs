//! The current status of each subject, and how far its stored DriftReport lags behind.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use tokio::time::Instant;

use super::other_release::{Author, OtherRelease};
use crate::act::reports::ReportVersion;
use crate::api::{ActiveRestart, Code, Condition, Finding, InternalState, Severity, Status};
use crate::decide::action::WriteTarget;
use crate::decide::context::Reports;
use crate::decide::reconcile::{Permit, ReportStore};
use crate::model::{CacheStatus, Id, Kind, Meta, Name, ObjectKey, Pool, Uid};
use crate::observe::parse::report::StoredReport;

#[derive(Default)]
pub struct ReportCache {
    /// The ID of this operator's HMAC key.
    key_id: Name,
    entries: BTreeMap<Id, Box<CachedReport>>,
    /// An index of the subjects whose restart has failed.
    failed: BTreeSet<Id>,
    /// The status of the watch of reports, by scope.
    scopes: BTreeMap<Name, CacheStatus>,
    /// The scopes whose list has begun and not ended. A slow list goes on after its status has become `Unavailable`.
    listing: BTreeSet<Name>,
    /// Shares equal conditions between reports. Most reports have been healthy since the same second.
    conditions: Pool<[Condition]>,
    /// In a spoke, the namespace with the reports of the hub's Applications.
    hub_apps_in: Option<Name>,
    /// On a hub, until when the reports of each spoke are fresh. This counts from when a write was seen, so the spoke's
    /// clock does not matter.
    spokes: BTreeMap<Name, Instant>,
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
    pub other_release: Option<Box<OtherRelease>>,
    /// The status is a spoke's, and is to be left alone.
    pub is_published: bool,
    /// Watch events up to this resourceVersion only repeat our own writes.
    newest_version: u64,
}

/// What the API server holds.
#[derive(Clone)]
pub struct StoredVersion {
    pub version: ReportVersion,
    pub subject_uid: Uid,
    /// `None` if the report has no status yet.
    pub hash: Option<StatusHash>,
    listed: bool,
}

/// The status writer's progress with one report.
#[derive(Default)]
pub struct WriteState {
    pub queued: bool,
    pub running: bool,
    /// The status that was sent last. Its watch event can arrive before the response does.
    pub sent: Option<StatusHash>,
    pub not_before: Option<Instant>,
    pub failures: u32,
    /// The operator's role does not let it label the report. It tries again when the status changes.
    pub is_label_forbidden: bool,
}

/// The newer fields are hashed separately, because a CRD from an earlier release makes the API server drop them.
#[derive(Clone, Copy, PartialEq)]
pub struct StatusHash {
    newer: u64,
    rest: u64,
}

impl StatusHash {
    pub fn of(status: &Status) -> Self {
        Self::with_state(status, &status.internal)
    }

    pub fn of_public(status: &Status) -> Self {
        Self::with_state(status, &InternalState::default())
    }

    fn with_state(status: &Status, internal: &InternalState) -> Self {
        let hash = |json: serde_json::Result<Vec<u8>>| {
            let mut hasher = DefaultHasher::new();
            json.unwrap_or_default().hash(&mut hasher);
            hasher.finish()
        };
        let Status {
            restart,
            history,
            unsafe_sync,
            publisher,
            application,
            severity,
            conditions,
            findings,
            omitted_findings,
            internal: _,
        } = status;
        let rest = (application, severity, conditions, findings, omitted_findings, internal);
        Self {
            newer: hash(serde_json::to_vec(&(restart, history, unsafe_sync, publisher))),
            rest: hash(serde_json::to_vec(&rest)),
        }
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

    pub fn is_left_to_other_release(&self) -> bool {
        self.is_published || self.other_release.as_ref().is_some_and(|other| other.keeps_report(self.needs_report))
    }

    /// What a reconcile may do, given who else writes this report.
    pub fn permit(&mut self) -> Permit {
        let permit = self.other_release.as_ref().and_then(|other| other.permit());
        self.other_release.take_if(|_| permit.is_none());
        permit.unwrap_or(Permit::Act)
    }

    /// Whether the stored report's label for the guard must be added or removed.
    fn needs_label(&self) -> bool {
        let is_labelled = self.stored.as_ref().is_some_and(|stored| stored.version.is_labelled_unsafe);
        is_labelled != self.status.unsafe_sync.is_some() && !self.write.is_label_forbidden
    }

    /// Whether the stored report must be created, updated or deleted.
    pub fn needs_write(&self) -> bool {
        match &self.stored {
            Some(stored) => {
                !self.needs_report
                    || stored.subject_uid != self.subject_uid
                    || stored.hash != Some(StatusHash::of(&self.status))
                    || self.needs_label()
            }
            None => self.needs_report,
        }
    }
}

pub fn announcements(findings: &[Finding]) -> Vec<(Code, ObjectKey, Severity)> {
    findings.iter().map(|finding| (finding.code, finding.object.clone(), finding.severity)).collect()
}

impl ReportCache {
    pub fn new(key_id: &str, hub_apps_in: Option<Name>) -> Self {
        Self { key_id: key_id.into(), hub_apps_in, ..Self::default() }
    }

    pub fn entry(&mut self, subject: &Id) -> Option<&mut CachedReport> {
        self.entries.get_mut(subject).map(Box::as_mut)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Id, &CachedReport)> {
        self.entries.iter().map(|(subject, entry)| (subject, entry.as_ref()))
    }

    /// Whether this release has reconciled the subject, and no other release writes its report.
    pub fn is_kept_by_us(&self, subject: &Meta) -> bool {
        let entry = self.entries.get(&subject.id).filter(|entry| entry.subject_uid == subject.uid);
        entry.is_some_and(|entry| {
            let key_id = &entry.status.internal.key_id;
            entry.other_release.is_none() && !entry.is_published && (key_id.is_empty() || *key_id == self.key_id)
        })
    }

    pub fn remove(&mut self, subject: &Id) {
        self.entries.remove(subject);
        self.failed.remove(subject);
    }

    /// Forgets a subject that has no stored report, unless it still `exists` and has a baseline. Only a replica that is
    /// not the leader needs this: the leader removes an entry when it writes.
    pub fn prune(&mut self, subject: &Id, exists: bool) {
        let is_useless =
            |entry: &CachedReport| entry.stored.is_none() && (!exists || entry.status.internal.key_id.is_empty());
        if self.entries.get(subject).is_some_and(|entry| is_useless(entry)) {
            self.remove(subject);
        }
    }

    fn reindex(&mut self, subject: &Id) {
        match self.entries.get(subject).and_then(|entry| entry.status.internal.active_restart()) {
            Some(active) if active.failed => self.failed.insert(subject.clone()),
            _ => self.failed.remove(subject),
        };
    }

    pub fn is_listing(&self, subject: &Id) -> bool {
        self.listing.contains("") || self.listing.contains(report_namespace(self.hub_apps_in.as_ref(), subject))
    }

    /// For how much longer the reports from this spoke are fresh.
    pub fn fresh_for(&self, spoke: &str) -> Option<Duration> {
        self.spokes.get(spoke)?.checked_duration_since(Instant::now())
    }

    /// Applies a report from the watch. Returns true if someone else wrote it, so that its subject needs a reconcile.
    /// Only another replica of this release can replace a baseline that the cache holds.
    pub fn observe(&mut self, report: StoredReport, author: Author) -> bool {
        let is_listing = self.is_listing(&report.subject);
        let entry = self.entries.entry(report.subject.clone()).or_default();
        if is_listing {
            entry.newest_version = 0;
        } else if report.resource_version <= entry.newest_version {
            return false;
        }
        let hash = report.status.as_ref().map(StatusHash::of);
        let version = ReportVersion::of(&report);
        let is_unchanged = entry.stored.as_ref().is_some_and(|stored| stored.hash == hash);
        let is_echo =
            matches!(author, Author::ThisRelease) && hash.map(|it| it.rest) == entry.write.sent.map(|it| it.rest);
        entry.set_stored(version, report.subject_uid.clone(), hash);
        let publisher = report.status.as_ref().and_then(|status| status.publisher.as_deref());
        entry.is_published = matches!(author, Author::Spoke);
        if let Some(publisher) = publisher.filter(|_| entry.is_published) {
            let duration = Duration::from_secs(publisher.duration_seconds.into());
            self.spokes.insert(publisher.cluster.clone(), Instant::now() + duration);
            // The spoke sends the Events for its findings.
            (entry.other_release, entry.announced, entry.needs_report) = (None, Vec::new(), true);
            (entry.subject_uid, entry.status) = (report.subject_uid, report.status.unwrap_or_default());
            return true;
        }
        entry.dirty = true;
        let Some(mut status) = report.status.filter(|_| !is_unchanged && !is_echo) else {
            return (hash.is_none() || entry.needs_label()) && entry.needs_report && !entry.write.running;
        };
        let is_replica = matches!(author, Author::ThisRelease);
        match author {
            Author::ThisRelease => entry.other_release = None,
            Author::Unknown | Author::Spoke => {}
            Author::Other(other) => entry.other_release = Some(other.into()),
        }
        if !is_replica && entry.subject_uid == report.subject_uid && entry.status.internal.key_id == self.key_id {
            return true;
        }
        status.conditions = self.conditions.share(&status.conditions);
        entry.announced = announcements(&status.findings);
        entry.subject_uid = report.subject_uid;
        entry.status = status;
        entry.needs_report = true;
        entry.dirty = entry.other_release.is_some();
        entry.write.sent = None;
        self.reindex(&report.subject);
        true
    }

    /// The report with that UID has been deleted. The status stays, and is written again if it is still needed.
    pub fn observe_deletion(&mut self, subject: &Id, deleted: &ReportVersion) {
        let Some(entry) = self.entry(subject) else { return };
        // The response to an earlier write may still arrive, and must not make the report count as stored again.
        entry.newest_version = entry.newest_version.max(deleted.resource_version);
        if entry.stored.take_if(|stored| stored.version.uid == deleted.uid).is_some() {
            entry.dirty = true;
            // Deleting the report is how a user lifts the guard of a spoke that is gone.
            (entry.is_published, entry.status.publisher) = (false, None);
            entry.other_release.iter_mut().for_each(|other| other.note_deletion());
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

    fn entries_in(&mut self, scope: &str) -> impl Iterator<Item = (&Id, &mut Box<CachedReport>)> {
        let hub_apps_in = self.hub_apps_in.as_ref();
        self.entries.iter_mut().filter(move |(id, _)| scope.is_empty() || report_namespace(hub_apps_in, id) == scope)
    }

    pub fn begin_list(&mut self, scope: &str) {
        self.listing.insert(scope.into());
        for (_, entry) in self.entries_in(scope) {
            entry.stored.iter_mut().for_each(|stored| stored.listed = false);
            // A list is trusted even if resourceVersions have gone back, as they do after restoring etcd.
            entry.newest_version = 0;
        }
    }

    /// Treats the reports that the list lacked as deleted.
    pub fn end_list(&mut self, scope: &str) {
        self.listing.remove(scope);
        let unlisted = self.entries_in(scope).filter_map(|(subject, entry)| {
            Some((subject.clone(), entry.stored.as_ref().filter(|stored| !stored.listed)?.version.uid.clone()))
        });
        for (subject, uid) in unlisted.collect::<Vec<_>>() {
            self.observe_deletion(&subject, &ReportVersion { uid, ..ReportVersion::default() });
        }
    }
}

fn report_namespace<'a>(hub_apps_in: Option<&'a Name>, subject: &'a Id) -> &'a str {
    hub_apps_in.filter(|_| subject.kind == Kind::Application).unwrap_or(&subject.namespace)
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
            entry.status.update_internal(update);
            entry.dirty = true;
            self.reindex(&subject.id);
        }
    }

    fn update_status(&mut self, subject: &Id, update: impl FnOnce(&Status) -> Status) {
        if let Some(entry) = self.entry(subject) {
            (entry.status, entry.dirty) = (update(&entry.status), true);
        }
    }

    fn retire(&mut self, subject: &Id) -> Option<InternalState> {
        self.failed.remove(subject);
        let entry = self.entry(subject)?;
        entry.needs_report = false;
        entry.dirty = true;
        entry.announced.clear();
        Some(entry.status.take_internal())
    }
}

#[cfg(test)]
mod tests;
