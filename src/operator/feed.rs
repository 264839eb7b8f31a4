//! From the watches into the model and the ledger, and from there to the subjects that must be judged again.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use jiff::Timestamp;
use kube::Client;
use tokio::task::JoinSet;

use super::shared::{Shared, State};
use crate::act::Notice;
use crate::inputs::{dependents, users_of};
use crate::model::{Coverage, Id, Kind, Object, Rewrite, Source};
use crate::observe::{self, ApiError, Json, Sink, Target, parse_report};

/// With Roles alone a Namespace can be read but not watched.
const NAMESPACE_POLL: Duration = Duration::from_secs(5);

pub fn start(shared: &Arc<Shared>, client: &Client, discovery_interval: Duration, tasks: &mut JoinSet<()>) {
    let namespaces = shared.settings.selection.watched_namespaces();
    let mut state = shared.state.lock();
    let mut watch = |target: Target, kind: Option<Kind>| {
        let feed = Feed { shared: shared.clone(), kind, target: target.clone(), failing: AtomicBool::new(false) };
        tasks.spawn(observe::watch(client.clone(), target, discovery_interval, Arc::new(feed)));
    };
    for (kind, scope) in observe::scopes(&shared.settings.selection, &namespaces) {
        state.model.coverage.set(kind, scope, Coverage::Filling);
        watch(Target::new(kind, scope), Some(kind));
    }
    for scope in if namespaces.is_empty() { &[""] } else { namespaces.as_slice() } {
        state.ledger.set_filling(scope, true);
        watch(Target::reports(scope), None);
    }
    for name in namespaces {
        state.model.coverage.set(Kind::Namespace, name, Coverage::Filling);
        tasks.spawn(poll_namespace(shared.clone(), client.clone(), name.to_owned()));
    }
}

struct Feed {
    shared: Arc<Shared>,
    /// `None` for our own reports.
    kind: Option<Kind>,
    target: Target,
    failing: AtomicBool,
}

impl Sink for Feed {
    fn listing(&self) {
        let (mut state, scope) = (self.shared.state.lock(), self.target.scope.as_str());
        match self.kind {
            Some(kind) => state.model.begin_list(kind, scope),
            None => state.ledger.begin_list(scope),
        }
        self.start_filling(&mut state);
    }

    fn put(&self, version: &'static str, json: &Json) {
        if let Some(kind) = self.kind {
            self.shared.parser.parse(kind, version, json).into_iter().for_each(|object| put(&self.shared, object));
        } else if let Some(report) = parse_report(json) {
            let (mut state, subject) = (self.shared.state.lock(), report.subject.clone());
            if state.ledger.observe(report) && self.shared.may_judge(&state) {
                self.shared.judge_soon([subject]);
            }
        }
    }

    fn delete(&self, json: &Json) {
        let (mut state, metadata) = (self.shared.state.lock(), &json["metadata"]);
        if let Some(kind) = self.kind {
            remove(&self.shared, &mut state, &Id::new(kind, metadata["namespace"].str(), metadata["name"].str()));
        } else if let Some(report) = parse_report(json) {
            state.ledger.observe_deletion(&report.subject, &report.uid);
            match self.shared.may_judge(&state) {
                true => self.shared.judge_soon([report.subject]),
                false if !self.shared.fence.is_open() => state.ledger.remove_if_unstored(&report.subject),
                false => {}
            }
        }
    }

    fn listed(&self) {
        self.settle(Coverage::Complete);
    }

    fn lost(&self, coverage: Coverage) {
        match coverage {
            Coverage::Filling => self.start_filling(&mut self.shared.state.lock()),
            Coverage::NotInstalled => {
                if let Some(kind) = self.kind {
                    self.shared.state.lock().model.begin_list(kind, &self.target.scope);
                }
                self.settle(coverage);
            }
            _ => self.settle(coverage),
        }
    }

    fn failing(&self, error: Option<&ApiError>) {
        let (resource, namespace) = (self.target.endpoint.resource(), self.target.scope.as_str());
        // An expired watch is routine.
        if error.is_some_and(|error| error.code == 410)
            || self.failing.swap(error.is_some(), Relaxed) == error.is_some()
        {
            return;
        }
        self.shared.metrics.set_watch_failing(&resource, namespace, error.is_some());
        match error {
            Some(error) => tracing::warn!(resource, namespace, %error, "cannot watch; retrying"),
            None => tracing::info!(resource, namespace, "watching again"),
        }
    }
}

impl Feed {
    /// What is already given up stays so until it is whole again, or each retry would halt all decisions.
    fn start_filling(&self, state: &mut State) {
        let scope = self.target.scope.as_str();
        match self.kind {
            Some(kind) if state.model.coverage.get(kind, scope).is_known() => {
                state.model.coverage.set(kind, scope, Coverage::Filling);
            }
            None if !state.ledger.is_unreadable(scope) => drop(state.ledger.set_filling(scope, true)),
            _ => {}
        }
    }

    fn settle(&self, coverage: Coverage) {
        let (mut state, scope) = (self.shared.state.lock(), self.target.scope.as_str());
        let news = match self.kind {
            Some(kind) => {
                for gone in if coverage.is_known() { state.model.unlisted(kind, scope) } else { Vec::new() } {
                    remove(&self.shared, &mut state, &gone);
                }
                state.model.coverage.set(kind, scope, coverage)
            }
            None => {
                if coverage == Coverage::Complete {
                    state.ledger.end_list(scope);
                }
                let changed = state.ledger.set_unreadable(scope, coverage != Coverage::Complete);
                if changed && coverage == Coverage::NotInstalled {
                    tracing::error!("{}", super::Error::NoCrd);
                }
                state.ledger.set_filling(scope, false) || changed
            }
        };
        if news {
            tracing::debug!(
                resource = self.target.endpoint.resource(),
                namespace = scope,
                ?coverage,
                "coverage changed"
            );
            coverage_changed(&self.shared, &state);
        }
    }
}

fn coverage_changed(shared: &Shared, state: &State) {
    if !state.is_filling() {
        if !shared.ready.swap(true, Relaxed) {
            tracing::info!("the caches are full");
        }
        shared.judge_everything();
    }
}

fn put(shared: &Shared, object: Object) {
    let (mut state, id) = (shared.state.lock(), object.meta.id.clone());
    let Some(old) = state.model.put(object) else { return };
    if id.kind.is_source() && shared.ready.load(Relaxed) {
        note_content(shared, &mut state, &id, old.as_deref());
    }
    if shared.may_judge(&state) {
        wake_dependents(shared, &state, old.as_deref(), state.model.object(&id));
    }
}

fn remove(shared: &Shared, state: &mut State, id: &Id) {
    let Some(old) = state.model.remove(id) else { return };
    if shared.settings.selection.reload_on_delete {
        call_webhook(shared, state, &old);
    }
    if shared.may_judge(state) {
        wake_dependents(shared, state, Some(&old), None);
    }
}

fn wake_dependents(shared: &Shared, state: &State, old: Option<&Object>, new: Option<&Object>) {
    let (scene, mut subjects) = (state.scene(&shared.settings), BTreeSet::new());
    dependents(&scene, old, new, &mut subjects);
    shared.judge_soon(subjects);
}

/// The two things that go by events and not by state: the rate of rewrites, and Reloader's webhook mode.
fn note_content(shared: &Shared, state: &mut State, id: &Id, old: Option<&Object>) {
    let Some((object, new)) = state.model.object(id).and_then(|object| Some((object, object.view::<Source>()?))) else {
        return;
    };
    let changed = old.and_then(Object::view::<Source>).map(|old| !old.same_content(&new));
    if changed.unwrap_or(shared.settings.selection.reload_on_create) {
        call_webhook(shared, state, object);
    }
    if changed == Some(true) && !users_of(&state.scene(&shared.settings), id).is_empty() {
        // Whoever changes a value becomes the owner of its key.
        let before = |key: &str| old?.view::<Source>()?.facts.key(key).map(|key| key.digest);
        let key = new.keys.iter().find(|key| before(&key.name) != Some(key.digest));
        let writer = key.and_then(|key| new.key_writers(Some(&key.name)).max_by_key(|writer| writer.at));
        let manager = writer.map_or("an unnamed writer", |writer| &writer.manager).into();
        state.model.note_rewrite(id, Rewrite { at: Timestamp::now(), manager });
    }
}

fn call_webhook(shared: &Shared, state: &State, object: &Object) {
    let counts =
        shared.settings.restarts.webhook_url.is_some() && object.view::<Source>().is_some_and(|source| source.selected);
    if counts && shared.fence.is_open() && state.scene(&shared.settings).in_scope(&object.meta.id.namespace) {
        shared.notify(Notice::SourceChanged);
    }
}

async fn poll_namespace(shared: Arc<Shared>, client: Client, name: String) {
    let mut failing = false;
    loop {
        let answer = observe::namespace(&client, &shared.parser, &name).await;
        if std::mem::replace(&mut failing, answer.is_err()) != failing {
            shared.metrics.set_watch_failing("namespaces", &name, failing);
            if let Err(error) = &answer {
                tracing::warn!(namespace = name, %error, "cannot read the Namespace, so a pause or mute on it is not seen");
            }
        }
        let coverage = match answer {
            Ok(object) => {
                object.into_iter().for_each(|object| put(&shared, object));
                Coverage::Complete
            }
            Err(error) => observe::coverage_after(&error),
        };
        {
            let mut state = shared.state.lock();
            if state.model.coverage.set(Kind::Namespace, &name, coverage) {
                coverage_changed(&shared, &state);
            }
        }
        tokio::time::sleep(NAMESPACE_POLL).await;
    }
}
