//! Finds the containers that read a value, and says which value each of them has.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::carriers::{Carriers, Keys};
use super::changes::{each_key, is_fetched_since, is_in_baseline, last_change};
use super::verdict::{Assumptions, State, Verdict};
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::annotations::RELOADS_FILES;
use crate::api::text;
use crate::decide::key_vault::rotation_proxy;
use crate::decide::mounts::{fetched, first_fetched, is_rotated, live_mounts, newest_versions};
use crate::decide::workload::values::{is_well_before, read_times, value_history};
use crate::model::{
    ConfigObject, ContainerStatus, Delivery, Digest, Id, Kind, MountStatus, Object, ObjectKey, Pod, Reference, Store,
    ValueRead, View,
};

/// How long the kubelet may take to report that a container has started.
const STATUS_DELAY: SignedDuration = SignedDuration::from_secs(10);

/// One container's use of one carrier.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub pod: View<'a, Pod>,
    pub container: &'a ContainerStatus,
    pub reference: &'a Reference,
}

/// The uses in every pod that runs or may yet run, whatever owns it, in the order of the pods.
pub fn uses<'a>(store: &'a Store, carriers: &Carriers) -> Vec<Use<'a>> {
    let ids = carriers.objects.keys().chain(carriers.providers.keys());
    let namespaces: BTreeSet<&str> = ids.map(|id| id.namespace.as_str()).collect();
    let mut uses = Vec::new();
    for pod in namespaces.into_iter().flat_map(|it| store.list::<Pod>(Kind::Pod, it)).filter(|pod| !pod.finished) {
        for reference in pod.facts.references().iter().filter(|it| it.delivery != Delivery::Setup) {
            let source = reference.source.within(pod.namespace());
            let has_key = |keys: &Keys| keys.is_empty() || reference.key.as_ref().is_none_or(|key| keys.contains(key));
            if carriers.objects.get(&source).is_some_and(|it| has_key(&it.keys))
                || carriers.providers.contains_key(&source)
            {
                let container = reference.container.and_then(|index| pod.facts.containers.get(usize::from(index)));
                uses.extend(container.map(|container| Use { pod, container, reference }));
            }
        }
    }
    uses
}

/// The subjects whose findings the answer uses. The apps come first, because the advice on a restart reads their state.
pub fn subjects_to_evaluate<'a>(store: &'a Store, carriers: &Carriers) -> Vec<&'a Object> {
    let workloads = uses(store, carriers).into_iter().filter_map(|it| store.workload_of(it.pod.meta));
    let workloads: BTreeSet<&Id> = workloads.map(|workload| workload.id()).collect();
    let others = carriers.objects.keys().chain(carriers.providers.keys()).chain(workloads);
    store.all(Kind::Application).chain(others.filter_map(|id| store.object(id))).collect()
}

impl Use<'_> {
    pub fn source(&self) -> Id {
        self.reference.source.within(self.pod.namespace())
    }

    /// When the container started, if it runs. An init container that has run counts too: it may have passed the value on.
    fn holds_since(&self) -> Option<Timestamp> {
        let has_run_first = self.container.init && self.container.waiting.is_empty();
        self.container.started.filter(|_| self.container.running || has_run_first)
    }
}

pub struct Judge<'a> {
    snapshot: &'a EvaluatedSnapshot,
    carriers: &'a Carriers,
    assumptions: Assumptions,
    newest_versions: BTreeMap<&'a Id, Option<Digest>>,
    /// [`first_fetched`] for each Secret that the CSI driver syncs and that no operator dates.
    undated: BTreeMap<&'a Id, Timestamp>,
}

impl<'a> Judge<'a> {
    pub fn new(snapshot: &'a EvaluatedSnapshot, carriers: &'a Carriers, assumptions: Assumptions) -> Self {
        let classes = carriers.providers.keys().filter(|id| id.kind == Kind::SecretProviderClass);
        let ctx = snapshot.ctx();
        let newest_versions = classes.map(|class| (class, newest_versions(&live_mounts(&ctx, class)))).collect();
        let has_operator = |it| snapshot.has_operator_seen(it) || snapshot.will_operator_see(it);
        let unwatched = carriers.objects.keys().filter(|id| !snapshot.store.get(id).is_some_and(has_operator));
        let undated = unwatched.filter_map(|id| Some((id, first_fetched(&ctx, id)?))).collect();
        Self { snapshot, carriers, assumptions, newest_versions, undated }
    }

    /// Whether the container has what the carrier has now. Without [`Verdict::next`], the cure is a restart.
    pub fn verdict(&self, it: Use) -> Verdict {
        let verdict = match it.reference.source.kind {
            _ if it.pod.node.is_empty() && it.container.started.is_none() => {
                return Verdict::current("It is not scheduled yet, and reads the value when it starts.");
            }
            Kind::AzureKeyVaultSecret => self.injected(it),
            Kind::SecretProviderClass => self.mounted(it),
            _ => self.of_config_object(it),
        };
        match it.holds_since() {
            Some(_) if !it.container.running && !verdict.is_current() => {
                Verdict::unknown("It has ended, but may have passed the old value on to the other containers.")
            }
            _ => verdict,
        }
    }

    /// Whether the container is [`State::Old`] by more than the precision of the times.
    pub fn is_clearly_old(&self, it: Use) -> bool {
        let changed =
            self.snapshot.store.get(&it.source()).and_then(|object| last_change(self.snapshot, object, &self.keys(it)));
        it.container.started.zip(changed).is_some_and(|(started, changed)| is_well_before(started, changed))
            && self.verdict(it).state == State::Old
    }

    /// The carried keys that the container reads.
    fn keys(&self, it: Use) -> Keys {
        let carried = || self.carriers.objects.get(&it.source()).map(|it| it.keys.clone()).unwrap_or_default();
        it.reference.key.clone().map_or_else(carried, |key| [key].into())
    }

    fn of_config_object(&self, it: Use) -> Verdict {
        let (snapshot, keys, source) = (self.snapshot, self.keys(it), &it.reference.source);
        let Some(object) = snapshot.store.get::<ConfigObject>(&it.source()) else {
            return Verdict::unknown(format!("{source} cannot be read."));
        };
        let Some(changed) = last_change(snapshot, object, &keys) else {
            return match &it.reference.key {
                Some(key) if object.key(key).is_none() => Verdict::unknown(format!("{source} has no key {key}.")),
                _ => Verdict::unknown(format!("Nothing shows when {source} was written.")),
            };
        };
        let delivery = it.reference.delivery;
        let started = match it.holds_since() {
            None if delivery == Delivery::Env || it.pod.meta.created > changed => return self.not_running(it, changed),
            started => started.unwrap_or(snapshot.now),
        };
        let (history, during) = (value_history(&snapshot.ctx(), object), read_times(it.pod, started, delivery));
        let read = each_key(&keys).into_iter().map(|key| history.read(object, key, &during)).max();
        let [started_at, changed_at] = [started, changed].map(text::time);
        let is_refreshed = delivery == Delivery::File && !object.immutable;
        match read {
            Some(ValueRead::Current) if *during.start() > changed => {
                Verdict::current(format!("It started at {started_at}, after the last change."))
            }
            // A process that reads its files again may have a value that was undone since.
            Some(ValueRead::Current) if !is_refreshed => {
                Verdict::current("It started with the value that is there again.")
            }
            _ if read != Some(ValueRead::Old) && is_in_baseline(snapshot, it.pod, object, it.reference) => {
                Verdict::current("The operator has seen no change that it lacks.")
            }
            _ if is_refreshed => self.refreshed_file(it, changed + self.assumptions.kubelet_delay),
            _ if self.undated.get(object.id()).is_some_and(|first| started >= *first) => Verdict::unknown(format!(
                "It started after the CSI driver had fetched the newest versions, but nothing shows whether those had \
                 reached {source}: the driver writes that again for each mount."
            ))
            .then("Another restart cannot prove it. Check the value in the container, or install the operator first."),
            _ if delivery != Delivery::Env => Verdict::old(format!(
                "Its pod is no newer than the write at {changed_at}, and the kubelet never refreshes this file."
            )),
            Some(ValueRead::Old) => {
                Verdict::old(format!("It started at {started_at}, and the value changed at {changed_at}."))
            }
            _ if is_well_before(started, changed) => {
                Verdict::old(format!("It started at {started_at}, before the write at {changed_at}."))
            }
            _ => Verdict::old(format!(
                "It started at {started_at}, too close to the write at {changed_at} to rule that out."
            )),
        }
    }

    fn not_running(&self, it: Use, changed: Timestamp) -> Verdict {
        if it.pod.meta.created > changed || self.snapshot.now >= changed + STATUS_DELAY {
            return Verdict::current("It is not running, and reads the value when it starts.");
        }
        Verdict::unknown("It may have started just before the change.").then("Wait for the kubelet to report it.")
    }

    /// For a file that has the new value from the time `refreshed`.
    fn refreshed_file(&self, it: Use, refreshed: Timestamp) -> Verdict {
        let owners = std::iter::successors(Some(it.pod.meta), |child| Some(&self.snapshot.store.parent(child)?.meta));
        let is_vouched_for =
            self.assumptions.reloads_files || owners.take(4).any(|meta| meta.annotations.is_true(RELOADS_FILES));
        let has_started_since = match it.holds_since() {
            Some(started) => *read_times(it.pod, started, Delivery::Env).start() > refreshed,
            None => self.snapshot.now > refreshed,
        };
        match is_vouched_for {
            _ if has_started_since => Verdict::current("It has not run since before its file was refreshed."),
            true if self.snapshot.now >= refreshed => {
                Verdict::current("Its file is refreshed, and you vouch that it reads it again.")
            }
            true => Verdict::unknown("The kubelet may not have refreshed its file yet.")
                .then(format!("Wait until {}.", text::time(refreshed))),
            false => Verdict::unknown(format!(
                "Its file gets refreshed, but the process may never read it again. If it does, pass --reloads-files or \
                 annotate it with {RELOADS_FILES}."
            )),
        }
    }

    fn injected(&self, it: Use) -> Verdict {
        let (snapshot, store) = (self.snapshot, &self.snapshot.store);
        // An output that is filled from the same vault object changes no earlier than the vault does.
        let seen_in_output = || {
            let proxy = rotation_proxy(&snapshot.ctx(), &it.source())?.provider;
            let output = proxy.outputs.first()?;
            let keys = output.keys.names().iter().cloned().collect();
            last_change(snapshot, store.get(&output.target.within(proxy.namespace()))?, &keys)
        };
        let Some(written) = self.assumptions.since.max(seen_in_output()) else {
            return Verdict::unknown(
                "It read the vault when it started, and nothing shows when the vault was written.",
            )
            .then("Pass --since.");
        };
        let Some(started) = it.holds_since() else { return self.not_running(it, written) };
        match *read_times(it.pod, started, Delivery::Env).start() > written {
            true => Verdict::current(format!("It read the vault at {}, after the change.", text::time(started))),
            false => Verdict::old(format!("It read the vault at {}, and not since the change.", text::time(started))),
        }
    }

    fn mounted(&self, it: Use) -> Verdict {
        let mut statuses = self.snapshot.store.children(it.pod.meta).filter_map(Object::view::<MountStatus>);
        let Some(mount) = statuses.find(|status| status.class == it.reference.source.name) else {
            return match it.holds_since() {
                Some(_) => Verdict::unknown("The CSI driver has not reported what it mounted."),
                None => Verdict::current("Its volume is not mounted yet."),
            };
        };
        let at = text::time(fetched(mount));
        let is_newest = self.newest_versions.get(&it.source()).is_none_or(|newest| *newest == mount.versions);
        if self.assumptions.since.is_some_and(|since| !is_fetched_since(mount, since)) {
            Verdict::old(format!("Its files are from {at}, and not from after --since."))
        } else if !is_newest {
            Verdict::old(format!("Its files are from {at}, and another pod has got other versions since."))
        } else if !is_rotated(mount) || it.holds_since().is_some_and(|started| is_first_start_after(it, started, mount))
        {
            Verdict::current(format!("It started with the files that were mounted at {at}."))
        } else if it.reference.delivery == Delivery::SubPath {
            Verdict::old(format!("Its files were rotated at {at}, which a subPath mount never shows."))
        } else {
            self.refreshed_file(it, fetched(mount))
        }
    }
}

/// A StatefulSet's new pod can take over the status of the old one, which then looks like a rotation.
fn is_first_start_after(it: Use, started: Timestamp, mount: View<MountStatus>) -> bool {
    it.pod.meta.created > mount.meta.created && it.container.restarts == 0 && started >= fetched(mount)
}

/// How a container gets a value, such as "key password in the environment".
pub fn describe(reference: &Reference) -> String {
    let what = reference.key.as_ref().map_or("all keys".to_owned(), |key| format!("key {key}"));
    match (reference.source.kind, reference.delivery) {
        (_, Delivery::Setup) => "only for pod setup".to_owned(),
        (Kind::AzureKeyVaultSecret, _) => "a variable from the env injector".to_owned(),
        (Kind::SecretProviderClass, Delivery::SubPath) => "a subPath of the CSI volume".to_owned(),
        (Kind::SecretProviderClass, _) => "the CSI volume".to_owned(),
        (_, Delivery::Env) => format!("{what} in the environment"),
        (_, Delivery::SubPath) => format!("{what} in a subPath mount"),
        (_, Delivery::File) => format!("{what} in a volume"),
    }
}

/// What runs the pod: its workload, or else its controller, or else the pod itself.
pub fn owner(store: &Store, pod: View<Pod>) -> ObjectKey {
    let controller =
        pod.meta.controller().map(|it| Id::new(it.kind.unwrap_or(Kind::PodOwner), pod.namespace(), &it.name));
    store.workload_of(pod.meta).map(|it| it.id().clone()).or(controller).unwrap_or_else(|| pod.id().clone()).key()
}
