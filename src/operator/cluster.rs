//! Everything that the operator holds for one cluster: its client, its store, its reports and its queues.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use futures::channel::mpsc::UnboundedReceiver;
use jiff::Timestamp;
use kube::Client;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::sync::mpsc::Receiver;
use tokio::time::Instant;

use super::event_recorder::EventRecorder;
use super::metrics::Metrics;
use super::queue::{QueueReceiver, WorkQueue};
use super::report_cache::ReportCache;
use super::resync::Resync;
use crate::act::events::EventRecord;
use crate::act::notify::{Notification, Notifier};
use crate::api::Release;
use crate::client::fence::Fence;
use crate::client::writer::Writer;
use crate::config::Settings;
use crate::decide::context::Context;
use crate::decide::reconcile::Reconciler;
use crate::model::{Id, Store};
use crate::observe::parse::parser::Parser;

pub struct ClusterRuntime {
    pub settings: Arc<Settings>,
    pub release: Release,
    pub parser: Parser,
    pub client: Client,
    pub writer: Writer,
    pub fence: Fence,
    /// The lock is never held across an `await`.
    pub state: Mutex<ClusterState>,
    /// The subjects to reconcile.
    pub queue: WorkQueue,
    /// The subjects whose reports are to be written.
    pub report_queue: WorkQueue,
    /// Wakes the controller when a resync can start or continue.
    pub resync_ready: Notify,
    pub recorder: EventRecorder,
    pub metrics: Arc<Metrics>,
    pub actions_in_flight: AtomicUsize,
    pub last_action_started: Mutex<Instant>,
    has_synced: AtomicBool,
    is_stopping: AtomicBool,
}

pub struct ClusterState {
    pub store: Store,
    pub reports: ReportCache,
    pub reconciler: Reconciler,
    pub resync: Resync,
    /// The subjects that came due while a cache that they read was syncing.
    pub deferred: BTreeSet<Id>,
    /// When a Secret or ConfigMap that a workload may use last changed in any way.
    pub last_config_change: Timestamp,
}

/// The consuming ends of the runtime's queues.
pub struct Receivers {
    pub subjects: QueueReceiver,
    pub reports: QueueReceiver,
    pub events: UnboundedReceiver<EventRecord>,
    pub notifications: Receiver<Notification>,
}

impl ClusterState {
    pub fn ctx<'a>(&'a self, settings: &'a Settings) -> Context<'a> {
        Context { store: &self.store, reports: &self.reports, settings, now: Timestamp::now() }
    }

    pub fn is_syncing(&self) -> bool {
        self.reports.is_syncing() || self.store.cache_status.is_syncing()
    }

    /// Like [`Self::is_syncing`], apart from the caches of a hub.
    pub fn is_syncing_locally(&self) -> bool {
        self.reports.is_syncing() || self.store.cache_status.is_syncing_locally()
    }

    /// Whether a reconcile of `subject` must wait for a cache.
    pub fn is_syncing_for(&self, subject: &Id) -> bool {
        self.reports.is_syncing() || self.store.cache_status.is_syncing_for(subject)
    }
}

impl ClusterRuntime {
    pub fn new(
        client: Client,
        parser: Parser,
        release: Release,
        notifier: Option<Notifier>,
        metrics: Arc<Metrics>,
    ) -> (Arc<Self>, Receivers) {
        let (settings, fence) = (parser.settings.clone(), Fence::default());
        let (queue, subjects) = WorkQueue::new();
        let (report_queue, reports) = WorkQueue::new();
        let (recorder, events, notifications) = EventRecorder::new(notifier, metrics.clone());
        let mut writer = Writer::new(client.clone(), fence.clone());
        writer.hub_apps_in = settings.has_hub().then(|| release.namespace.clone());
        let runtime = Self {
            state: Mutex::new(ClusterState {
                store: parser.empty_store(),
                reports: ReportCache::new(&parser.key.id(), writer.hub_apps_in.clone()),
                reconciler: Reconciler::new(settings.clone()),
                resync: Resync::default(),
                deferred: BTreeSet::new(),
                last_config_change: Timestamp::now(),
            }),
            writer,
            client,
            resync_ready: Notify::new(),
            actions_in_flight: AtomicUsize::new(0),
            last_action_started: Mutex::new(Instant::now()),
            has_synced: AtomicBool::new(false),
            is_stopping: AtomicBool::new(false),
            settings,
            release,
            parser,
            fence,
            queue,
            report_queue,
            recorder,
            metrics,
        };
        (Arc::new(runtime), Receivers { subjects, reports, events, notifications })
    }

    /// Whether the first list of every kind has ended, in success or failure.
    pub fn has_synced(&self) -> bool {
        self.has_synced.load(Relaxed)
    }

    /// Whether this replica reconciles. Becoming active starts a resync, so an inactive replica can drop queued work.
    pub fn is_active(&self) -> bool {
        self.fence.is_open() && self.has_synced() && !self.is_stopping.load(Relaxed)
    }

    pub fn stop_reconciling(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    /// Reconciles every subject, for when changes may have been missed.
    pub fn start_resync(&self, state: &mut ClusterState) {
        if self.is_active() {
            let reports = state.reports.iter().map(|(subject, report)| (subject, &report.status));
            state.reconciler.resync(reports);
            state.resync = Resync::new(&state.store, state.reports.iter().map(|(subject, _)| subject));
            self.resync_ready.notify_one();
        }
    }

    /// A cache has stopped syncing. `needs_resync` is false if the subjects that it affects are queued already.
    pub fn cache_settled(&self, state: &mut ClusterState, needs_resync: bool) {
        let is_first_sync = !state.is_syncing() && !self.has_synced.swap(true, Relaxed);
        if is_first_sync {
            tracing::info!("the caches are synced");
        }
        if is_first_sync || needs_resync {
            self.start_resync(state);
        }
        for subject in std::mem::take(&mut state.deferred) {
            if state.is_syncing_for(&subject) {
                state.deferred.insert(subject);
            } else {
                self.queue.add(subject);
            }
        }
        self.resync_ready.notify_one();
    }

    /// The number of subjects that are due and wait for their reconcile.
    pub fn queue_depth(&self, state: &ClusterState) -> usize {
        self.queue.depth() + state.deferred.len() + state.resync.depth()
    }
}
