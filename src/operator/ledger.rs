//! The latest judgement of each subject, and how far its stored report lags behind.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use tokio::time::Instant;

use crate::act::Version;
use crate::api::{Code, Condition, Memory, ObjectRef, Rollout, Severity, Status};
use crate::inputs::Reports;
use crate::model::{Id, Meta, Name, Pool, Uid};
use crate::observe::StoredReport;

#[derive(Default)]
pub struct Ledger {
    entries: BTreeMap<Id, Box<Entry>>,
    /// The subjects whose rollout has failed.
    failed: BTreeSet<Id>,
    /// The scopes whose reports are being listed.
    filling: BTreeSet<Name>,
    /// The scopes whose reports cannot be listed.
    unreadable: BTreeSet<Name>,
    /// Most reports have been healthy since the same second.
    conditions: Pool<[Condition]>,
}

#[derive(Default)]
pub struct Entry {
    pub subject_uid: Uid,
    pub status: Status,
    /// Whether there is to be a report. Without one the entry holds only timers.
    pub wanted: bool,
    pub stored: Option<Stored>,
    /// The stored report may differ from `status`.
    pub dirty: bool,
    /// The findings that Events have told of.
    pub announced: Vec<(Code, ObjectRef, Severity)>,
    pub flush: Flush,
    /// Anything that the watch shows up to here is an echo of our own writes.
    newest_version: u64,
}

#[derive(Clone)]
pub struct Stored {
    pub version: Version,
    pub subject_uid: Uid,
    /// Of its status, if it has one.
    pub hash: Option<u64>,
    listed: bool,
}

/// The reporter's notes.
#[derive(Default)]
pub struct Flush {
    pub queued: bool,
    pub running: bool,
    pub deleting: bool,
    /// The hash of the status last sent, whose echo can arrive before its answer.
    pub sent: Option<u64>,
    pub not_before: Option<Instant>,
    pub failures: u32,
}

pub fn hash(status: &Status) -> u64 {
    let mut hasher = DefaultHasher::new();
    serde_json::to_vec(status).unwrap_or_default().hash(&mut hasher);
    hasher.finish()
}

impl Entry {
    pub fn store(&mut self, version: Version, subject_uid: Uid, hash: Option<u64>) {
        if version.resource_version >= self.newest_version {
            self.newest_version = version.resource_version;
            self.stored = Some(Stored { version, subject_uid, hash, listed: true });
        }
    }
}

impl Ledger {
    pub fn entry(&mut self, subject: &Id) -> Option<&mut Entry> {
        self.entries.get_mut(subject).map(Box::as_mut)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Id, &Entry)> {
        self.entries.iter().map(|(subject, entry)| (subject, entry.as_ref()))
    }

    /// Records a judgement, and returns the status that it replaces if that was another.
    pub fn record(&mut self, subject: &Meta, mut status: Status, wanted: bool) -> Option<Status> {
        if !wanted && status.internal.is_empty() && !self.entries.contains_key(&subject.id) {
            return None;
        }
        let entry = self.entries.entry(subject.id.clone()).or_default();
        if entry.subject_uid != subject.uid {
            (entry.subject_uid, entry.announced, entry.dirty) = (subject.uid.clone(), Vec::new(), true);
        }
        status.conditions = self.conditions.share(&status.conditions);
        let changed = entry.status != status;
        entry.dirty |= changed || wanted != entry.stored.is_some();
        entry.wanted = wanted;
        let earlier = std::mem::replace(&mut entry.status, status);
        self.reindex(&subject.id);
        changed.then_some(earlier)
    }

    pub fn update_memory(&mut self, subject: &Id, uid: &Uid, update: impl FnOnce(&mut Memory)) {
        if let Some(entry) = self.entry(subject).filter(|entry| entry.subject_uid == *uid) {
            update(&mut entry.status.internal);
            entry.dirty = true;
            self.reindex(subject);
        }
    }

    /// The subject is gone, and its report is to follow.
    pub fn retire(&mut self, subject: &Id) {
        if let Some(entry) = self.entry(subject) {
            (entry.wanted, entry.dirty, entry.announced) = (false, true, Vec::new());
            self.failed.remove(subject);
        }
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
        match self.entries.get(subject).and_then(|entry| entry.status.internal.rollout()) {
            Some(rollout) if rollout.failed => self.failed.insert(subject.clone()),
            _ => self.failed.remove(subject),
        };
    }

    /// Takes in a report from the watch. Returns true if someone else wrote it, and so its status is now ours.
    pub fn observe(&mut self, report: StoredReport) -> bool {
        let listing = self.filling.contains("") || self.filling.contains(&report.subject.namespace);
        let entry = self.entries.entry(report.subject.clone()).or_default();
        if listing {
            // A list is the truth even where versions have gone back, as after restoring etcd.
            entry.newest_version = 0;
        } else if report.resource_version <= entry.newest_version {
            return false;
        }
        let hash = report.status.as_ref().map(hash);
        let known = hash == entry.flush.sent || entry.stored.as_ref().is_some_and(|stored| stored.hash == hash);
        entry.store(
            Version { uid: report.uid, resource_version: report.resource_version },
            report.subject_uid.clone(),
            hash,
        );
        let Some(mut status) = report.status.filter(|_| !known) else {
            entry.dirty = true;
            return false;
        };
        status.conditions = self.conditions.share(&status.conditions);
        entry.announced =
            status.findings.iter().map(|finding| (finding.code, finding.object.clone(), finding.severity)).collect();
        (entry.subject_uid, entry.status, entry.wanted, entry.dirty) = (report.subject_uid, status, true, false);
        entry.flush.sent = None;
        self.reindex(&report.subject);
        true
    }

    /// The report with that UID is gone. If someone deleted it, its baseline goes too.
    pub fn observe_deletion(&mut self, subject: &Id, uid: &Uid) {
        let Some(entry) = self.entry(subject) else { return };
        let Some(stored) = entry.stored.take_if(|stored| stored.version.uid == *uid) else { return };
        entry.dirty = true;
        if !entry.flush.deleting && stored.subject_uid == entry.subject_uid {
            entry.status.internal = Memory::default();
            self.reindex(subject);
        }
    }

    pub fn is_filling(&self) -> bool {
        !self.filling.is_empty()
    }

    /// Returns whether that is news.
    pub fn set_filling(&mut self, scope: &str, filling: bool) -> bool {
        if filling { self.filling.insert(scope.into()) } else { self.filling.remove(scope) }
    }

    pub fn is_unreadable(&self, scope: &str) -> bool {
        self.unreadable.contains(scope)
    }

    /// Returns whether that is news.
    pub fn set_unreadable(&mut self, scope: &str, unreadable: bool) -> bool {
        if unreadable { self.unreadable.insert(scope.into()) } else { self.unreadable.remove(scope) }
    }

    fn stored_in(&mut self, scope: &str) -> impl Iterator<Item = (&Id, &mut Stored)> {
        let entries =
            self.entries.iter_mut().filter(move |(subject, _)| scope.is_empty() || subject.namespace == scope);
        entries.filter_map(|(subject, entry)| Some((subject, entry.stored.as_mut()?)))
    }

    pub fn begin_list(&mut self, scope: &str) {
        self.stored_in(scope).for_each(|(_, stored)| stored.listed = false);
    }

    /// Lets go of the reports that the list lacked.
    pub fn end_list(&mut self, scope: &str) {
        let gone = self.stored_in(scope).filter(|(_, stored)| !stored.listed);
        for (subject, uid) in
            gone.map(|(subject, stored)| (subject.clone(), stored.version.uid.clone())).collect::<Vec<_>>()
        {
            self.observe_deletion(&subject, &uid);
        }
    }
}

impl Reports for Ledger {
    fn status(&self, subject: &Meta) -> Option<&Status> {
        self.entries.get(&subject.id).filter(|entry| entry.subject_uid == subject.uid).map(|entry| &entry.status)
    }

    fn failed_rollouts(&self, namespace: &str) -> Vec<(&Id, &Rollout)> {
        let subjects = self.failed.iter().filter(|subject| subject.namespace == namespace);
        subjects.filter_map(|subject| Some((subject, self.entries.get(subject)?.status.internal.rollout()?))).collect()
    }
}
