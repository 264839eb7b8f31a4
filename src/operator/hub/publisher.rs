//! `--publish-reports`: keeps a copy of each Application's report on the hub.
//!
//! The hub's operator takes all of a spoke's reports as fresh while any of them is renewed. So a spoke that has nothing
//! new to say makes one write in each `--publish-interval`, however many apps it has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use kube::Client;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::health::Health;
use crate::act::reports::ReportVersion;
use crate::api::{self, DESTINATION_LABEL, InternalState, Status, whole_second};
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::client::writer::Writer;
use crate::decide::action::WriteTarget;
use crate::decide::command::for_hub;
use crate::decide::context::Reports;
use crate::model::{Application, CacheStatus, Digest, Id, Kind, Name, Object, Uid};
use crate::observe::parse::report::parse_report;
use crate::observe::watch::handler::WatchHandler;
use crate::observe::watch::list_watch::{SharedByKind, list_and_watch};
use crate::operator::cluster::ClusterRuntime;
use crate::operator::report_cache::StatusHash;

const POLL: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(5);
/// The reports are fresh for this many intervals, which allows for a change of leader and for a lost write.
const FRESH_INTERVALS: u64 = 4;

/// What the hub holds of the reports that have the label of this cluster.
#[derive(Default)]
struct Copies {
    stored: BTreeMap<Id, StoredCopy>,
    /// The scopes whose watch is synced.
    synced: BTreeSet<String>,
}

#[derive(Clone)]
struct StoredCopy {
    version: ReportVersion,
    subject_uid: Uid,
    /// The hash of the status that this process wrote. `None` if someone else has written since.
    hash: Option<StatusHash>,
}

/// The report of one app, as it should be on the hub.
struct Wanted {
    subject: WriteTarget,
    cluster: Name,
    hash: StatusHash,
}

pub struct Publisher {
    cluster: Arc<ClusterRuntime>,
    writer: Writer,
    health: Arc<Health>,
    copies: Arc<Mutex<Copies>>,
    interval: Duration,
    /// When each report was last sent, with which status, and whether the hub took it.
    sent: BTreeMap<Id, (Instant, StatusHash, Result<(), ApiError>)>,
    /// When the hub last took a write for each of this cluster's names.
    renewed: BTreeMap<Name, Instant>,
}

impl Publisher {
    pub fn new(cluster: &Arc<ClusterRuntime>, client: &Client, health: &Arc<Health>) -> Self {
        Self {
            writer: Writer::new(client.clone(), cluster.fence.clone()),
            interval: cluster.settings.hub.publish_interval.unsigned_abs(),
            cluster: cluster.clone(),
            health: health.clone(),
            copies: Arc::default(),
            sent: BTreeMap::new(),
            renewed: BTreeMap::new(),
        }
    }

    pub async fn run(mut self, lister: &Lister, shared: SharedByKind, scopes: &BTreeSet<String>) {
        let labels = Vec::from_iter(self.cluster.settings.checks.local_names().map(label));
        let watch = |scope: &String| {
            let selector = format!("{DESTINATION_LABEL} in ({})", labels.join(","));
            let handler = CopyWatch { copies: self.copies.clone(), health: self.health.clone(), scope: scope.clone() };
            list_and_watch(
                lister.clone(),
                shared.clone(),
                Collection::reports(scope).required().labelled(Some(selector)),
                handler,
            )
        };
        let watches = join_all(scopes.iter().map(watch));
        let publish = async {
            loop {
                sleep(POLL).await;
                let is_synced = self.copies.lock().synced.len() == scopes.len();
                if let Some(wanted) = is_synced.then(|| self.wanted()).flatten() {
                    self.publish(&wanted).await;
                }
            }
        };
        tokio::join!(watches, publish);
    }

    /// Each app, with its report if it has one yet. `None` while this replica cannot vouch for the reports.
    fn wanted(&self) -> Option<BTreeMap<Id, Option<Wanted>>> {
        let state = self.cluster.state.lock();
        let is_current = self.cluster.is_active() && !state.reports.is_syncing() && state.resync.is_done();
        let wanted = |object: &Object| {
            let cluster = object.view::<Application>()?.destination.cluster.clone();
            let hash = StatusHash::of_public(state.reports.status(&object.meta)?);
            Some(Wanted { subject: (&object.meta).into(), cluster, hash })
        };
        let apps = state.store.all(Kind::Application).map(|app| (app.meta.id.clone(), wanted(app)));
        (is_current && !state.store.cache_status.lacks_hub()).then(|| apps.collect())
    }

    async fn publish(&mut self, wanted: &BTreeMap<Id, Option<Wanted>>) {
        self.sent.retain(|app, _| wanted.contains_key(app));
        let mut reports = Vec::from_iter(wanted.values().flatten());
        // The report that was sent longest ago comes first, and so is the one that is renewed.
        reports.sort_by_key(|report| self.sent.get(&report.subject.id).map(|(at, ..)| *at));
        for report in reports {
            if self.is_due(report) {
                let outcome = self.write(report).await;
                self.cluster.metrics.count_write("published", outcome.is_ok());
                self.renewed.extend(outcome.is_ok().then(|| (report.cluster.clone(), Instant::now())));
                let is_outage = outcome.as_ref().is_err_and(ApiError::may_be_outage);
                self.sent.insert(report.subject.id.clone(), (Instant::now(), report.hash, outcome));
                if is_outage {
                    break;
                }
            }
        }
        let mut failure =
            self.sent.values().find_map(|(.., outcome)| outcome.clone().err().filter(|it| !it.has_code(409)));
        let left_over = self
            .copies
            .lock()
            .stored
            .iter()
            .find(|(app, _)| !wanted.contains_key(app))
            .map(|(app, copy)| (app.clone(), copy.clone()));
        if let Some((app, copy)) = left_over {
            match self.writer.delete_report(&app, &copy.version).await {
                Ok(()) => drop(self.copies.lock().stored.remove(&app)),
                Err(error) => failure = Some(error),
            }
        }
        self.health.set("publish reports", failure.as_ref());
    }

    fn is_due(&self, report: &Wanted) -> bool {
        let id = &report.subject.id;
        let Some((sent_at, sent, outcome)) = self.sent.get(id) else { return true };
        let is_stored = self.copies.lock().stored.get(id).is_some_and(|copy| copy.hash == Some(report.hash));
        let needs_renewal = self.renewed.get(&report.cluster).is_none_or(|at| at.elapsed() >= self.interval);
        match outcome {
            Ok(()) if *sent != report.hash || needs_renewal => true,
            Ok(()) if is_stored => false,
            Err(error) if error.has_code(409) => true,
            // After a failure or another writer's change, wait, so that two writers do not fight at full speed.
            _ => sent_at.elapsed() >= RETRY.min(self.interval),
        }
    }

    async fn write(&self, Wanted { subject, cluster, hash }: &Wanted) -> Result<(), ApiError> {
        let id = &subject.id;
        let Some(status) =
            self.cluster.state.lock().reports.entry(id).map(|entry| self.copy_of(&entry.status, cluster))
        else {
            return Ok(());
        };
        let is_unsafe = status.unsafe_sync.is_some();
        // Forget the stored version, so that the attempt after a failure starts by reading it anew.
        let mut stored = self.copies.lock().stored.remove(id);
        if let Some(of_deleted_app) = stored.take_if(|copy| copy.subject_uid != subject.uid) {
            self.writer.delete_report(id, &of_deleted_app.version).await?;
        }
        let mut version = match stored {
            Some(copy) => copy.version,
            None => self.writer.claim_report(subject, (DESTINATION_LABEL, label(cluster))).await?,
        };
        version = self.writer.write_status(subject, &version, status, None).await?;
        if version.is_labelled_unsafe != is_unsafe {
            version = self.writer.label_report(id, &version, is_unsafe).await?;
        }
        self.copies.lock().record(id, StoredCopy { version, subject_uid: subject.uid.clone(), hash: Some(*hash) });
        Ok(())
    }

    /// The internal state stays in the spoke, because it holds the digests of Secret values.
    fn copy_of(&self, status: &Status, cluster: &Name) -> Status {
        let publisher = api::Publisher {
            cluster: cluster.clone(),
            renew_time: whole_second(Timestamp::now()),
            duration_seconds: (self.interval.as_secs() * FRESH_INTERVALS).try_into().unwrap_or(u32::MAX),
        };
        let mut copy =
            Status { internal: InternalState::default(), publisher: Some(publisher.into()), ..status.clone() };
        copy.findings.iter_mut().for_each(|finding| finding.fix = for_hub(&finding.fix));
        copy.unsafe_sync = copy.unsafe_sync.map(|text| for_hub(&text).into());
        copy
    }
}

/// A name or URL can be too long for a label, and have characters that a label may not.
fn label(cluster: &str) -> String {
    Digest::of_public([cluster]).to_string()
}

impl Copies {
    /// The watch event of a write can arrive before its response, or after it.
    fn record(&mut self, app: &Id, copy: StoredCopy) {
        let rank = |copy: &StoredCopy| (copy.version.resource_version, copy.hash.is_some());
        if self.stored.get(app).is_none_or(|known| rank(known) < rank(&copy)) {
            self.stored.insert(app.clone(), copy);
        }
    }
}

struct CopyWatch {
    copies: Arc<Mutex<Copies>>,
    health: Arc<Health>,
    scope: String,
}

impl WatchHandler for CopyWatch {
    fn begin_list(&self) {
        let mut copies = self.copies.lock();
        copies.synced.remove(&self.scope);
        copies.stored.retain(|app, _| !self.scope.is_empty() && app.namespace != self.scope);
    }

    fn apply(&self, _: &'static str, json: &Json) {
        let Some(report) = parse_report(json).filter(|it| it.subject.kind == Kind::Application) else { return };
        let copy = StoredCopy { version: ReportVersion::of(&report), subject_uid: report.subject_uid, hash: None };
        self.copies.lock().record(&report.subject, copy);
    }

    fn delete(&self, json: &Json) {
        let (Some(report), stored) = (parse_report(json), &mut self.copies.lock().stored) else { return };
        if stored.get(&report.subject).is_some_and(|copy| copy.version.uid == report.uid) {
            stored.remove(&report.subject);
        }
    }

    fn set_status(&self, status: CacheStatus) {
        let synced = &mut self.copies.lock().synced;
        if status == CacheStatus::Synced {
            synced.insert(self.scope.clone());
        } else {
            synced.remove(&self.scope);
        }
    }

    fn set_error(&self, error: Option<&ApiError>) {
        self.health.set(format!("watch driftreports {}", self.scope).trim_end(), error);
    }
}
