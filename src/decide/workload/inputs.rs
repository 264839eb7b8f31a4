//! Reads the current inputs of a workload. An input is one key, or one whole object, that the workload reads.
//!
//! An input's `source` is the object that holds it: a Secret, a ConfigMap, a SecretProviderClass or an
//! AzureKeyVaultSecret.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::ToCompactString;
use jiff::Timestamp;

use super::opt_in::RestartPolicy;
use super::pattern::Pattern;
use super::reloader::RELOADER_KINDS;
use super::resolve::ResolvedWorkload;
use crate::api::{Baseline, BaselineEntry, Fingerprint, InputId, RestartState};
use crate::decide::context::Context;
use crate::decide::key_vault::rotation_proxy;
use crate::model::{ConfigObject, Delivery, Digest, Kind, LocalId, Lookup, Name, View};

/// If a workload reads more keys than this from one object, the keys share one fingerprint. This bounds the report's
/// size.
const MAX_KEYS: usize = 32;
/// The inputs beyond this number share one fingerprint too.
const MAX_INPUTS: usize = 256;

#[derive(Debug)]
pub struct Input {
    pub id: InputId,
    pub source: LocalId,
    pub value: InputValue,
    /// Pods cannot start without this input.
    pub required: bool,
    /// Pods cannot start without the object that holds this input, even if this key is optional.
    pub source_required: bool,
    /// The pod template refers to the object. If false, only one of Reloader's named lists selects it.
    pub referenced: bool,
    pub env_only: bool,
    /// A change restarts the workload. Inputs without this flag are tracked too, so that an update that adds Reloader's
    /// match annotation together with new data counts as a change.
    pub triggers_restart: bool,
    pub written: Option<WriteTime>,
}

/// When the current value was written, according to `managedFields`.
#[derive(Clone, Copy, Debug)]
pub struct WriteTime {
    pub at: Timestamp,
    /// If false, the value may have been written later.
    pub is_certain: bool,
}

#[derive(Debug, PartialEq)]
pub enum InputValue {
    Present(Fingerprint),
    Absent,
    Unknown,
}

impl InputValue {
    fn of(digest: Option<Digest>) -> Self {
        digest.map_or(Self::Unknown, |digest| Self::Present(Fingerprint::Value(digest)))
    }
}

/// How a workload uses one object.
#[derive(Default)]
struct KeysRead<'a> {
    whole: bool,
    /// The keys that are read one by one, and whether each is required.
    keys: BTreeMap<&'a str, bool>,
    required: bool,
    referenced: bool,
    named: bool,
    has_files: bool,
}

/// Returns the workload's inputs, sorted by id.
pub fn read_inputs(
    ctx: &Context,
    resolved: &ResolvedWorkload,
    policy: &RestartPolicy,
    state: &RestartState,
) -> Vec<Input> {
    let namespace = resolved.workload.namespace();
    let mut inputs = Vec::new();
    for (source, usage) in usages(ctx, resolved, policy, state) {
        let (rule, keys) = (policy.rule(source.kind), &ctx.settings.selection.keys);
        if !rule.selects_anything() || rule.excluded.contains(&source.name.as_str()) {
            continue;
        }
        let object = ctx.store.object(&source.within(namespace));
        let has = |key: &str| object.is_some_and(|object| object.meta.annotations.is_true(key));
        let unselected = object.and_then(|object| object.view::<ConfigObject>()).is_some_and(|source| !source.selected);
        let searched = rule.search && (object.is_none() || has(&keys.search_match));
        let triggers_restart = !has(&keys.ignore) && !unselected && (usage.named || rule.auto || searched);
        let mut add = |id: InputId, value: InputValue, required: bool, written: Option<WriteTime>| {
            let (referenced, env_only) = (usage.referenced, !usage.has_files && !usage.named);
            let (source, source_required) = (source.clone(), usage.required);
            inputs.push(Input {
                id,
                source,
                value,
                required,
                source_required,
                referenced,
                env_only,
                triggers_restart,
                written,
            });
        };
        match source.kind {
            Kind::AzureKeyVaultSecret => {
                if let Some(proxy) = rotation_proxy(ctx, &source.within(namespace)) {
                    add(
                        InputId::Injected { source: source.clone(), output: proxy.id },
                        InputValue::of(proxy.hash),
                        true,
                        None,
                    );
                }
            }
            Kind::SecretProviderClass => {
                let versions = state.mounts.get(&source.name).map(|mount| mount.versions);
                add(InputId::Whole(source.clone()), InputValue::of(versions), true, None);
            }
            _ => read_source(ctx.store.lookup(&source.within(namespace)), &source, &usage, add),
        }
    }
    inputs.sort_by_cached_key(|input| input.id.to_compact_string());
    let rest = inputs.split_off(MAX_INPUTS.min(inputs.len()));
    inputs.extend(overflow_input(rest));
    inputs
}

/// Merges the inputs beyond `MAX_INPUTS` into one, which sorts last. Its id depends on the set of inputs, so adding an
/// input takes a new baseline and does not count as a change.
fn overflow_input(mut inputs: Vec<Input>) -> Option<Input> {
    inputs.retain(|input| input.triggers_restart);
    let values = inputs.iter().map(|input| match input.value {
        InputValue::Present(fingerprint) => Some(fingerprint.to_string()),
        InputValue::Absent if !input.required => Some(Fingerprint::Absent.to_string()),
        _ => None,
    });
    let ids = Digest::of_public(inputs.iter().map(|input| input.id.to_string())).short().into();
    Some(Input {
        id: InputId::Overflow { count: inputs.len(), ids },
        value: InputValue::of(values.collect::<Option<Vec<_>>>().map(Digest::of_public)),
        env_only: inputs.iter().all(|input| input.env_only),
        written: None,
        ..inputs.into_iter().next()?
    })
}

fn usages<'a>(
    ctx: &Context,
    resolved: &ResolvedWorkload<'a>,
    policy: &RestartPolicy,
    state: &RestartState,
) -> BTreeMap<LocalId, KeysRead<'a>> {
    let mut usages: BTreeMap<LocalId, KeysRead> = BTreeMap::new();
    for reference in resolved.template().references.iter().filter(|to| to.delivery != Delivery::Setup) {
        let usage = usages.entry(reference.source.clone()).or_default();
        match &reference.key {
            Some(key) => *usage.keys.entry(key).or_default() |= !reference.optional,
            None => usage.whole = true,
        }
        usage.referenced = true;
        usage.required |= !reference.optional;
        usage.has_files |= reference.delivery != Delivery::Env;
    }
    for volume in resolved.template().references.iter().filter(|to| to.delivery == Delivery::Setup && !to.optional) {
        usages.entry(volume.source.clone()).and_modify(|usage| usage.required = true);
    }
    for kind in RELOADER_KINDS {
        for name in named_sources(ctx, resolved.workload.namespace(), kind, policy, state) {
            let usage = usages.entry(LocalId::new(kind, &name)).or_default();
            (usage.whole, usage.named) = (true, true);
        }
    }
    usages
}

/// The names that one of Reloader's named lists selects: its plain names, the existing objects that match a pattern,
/// and the deleted objects that match a pattern and are still in the baseline.
pub fn named_sources(
    ctx: &Context,
    namespace: &str,
    kind: Kind,
    policy: &RestartPolicy,
    state: &RestartState,
) -> BTreeSet<Name> {
    let rule = policy.rule(kind);
    let mut names: BTreeSet<Name> =
        rule.named.iter().filter(|pattern| pattern.is_plain()).map(|pattern| pattern.text.into()).collect();
    let existed = state.baseline.iter().filter(|(_, entry)| !entry.is_absent()).filter_map(|(id, _)| id.source());
    let in_baseline: Vec<&str> =
        existed.filter(|source| source.kind == kind).map(|source| source.name.as_str()).collect();
    let skips_regexes = Pattern::are_too_costly(&rule.named, ctx.store, kind, namespace);
    for pattern in rule.named.iter().filter(|it| if it.is_regex() { !skips_regexes } else { !it.is_plain() }) {
        let candidates = pattern.candidates(ctx.store, kind, namespace).chain(in_baseline.iter().copied());
        names.extend(candidates.filter(|name| pattern.matches(name)).map(Name::from));
    }
    names
}

fn read_source(
    lookup: Lookup<ConfigObject>,
    source: &LocalId,
    usage: &KeysRead,
    mut add: impl FnMut(InputId, InputValue, bool, Option<WriteTime>),
) {
    let mut read = |id: InputId, required: bool, value: &dyn Fn(View<ConfigObject>) -> InputValue| {
        let (value, written) = match lookup {
            Lookup::Found(found) => {
                (value(found), found.written(id.key()).map(|at| WriteTime { at, is_certain: found.is_dated(id.key()) }))
            }
            Lookup::Absent => (InputValue::Absent, None),
            Lookup::Unknown => (InputValue::Unknown, None),
        };
        add(id, value, required, written);
    };
    if usage.whole {
        read(InputId::Whole(source.clone()), usage.required, &|found| InputValue::Present(combined(found, |_| true)));
    } else if usage.keys.len() > MAX_KEYS {
        let names = Digest::of_public(usage.keys.keys()).short().into();
        let id = InputId::ManyKeys { source: source.clone(), count: usage.keys.len(), names };
        read(id, usage.required, &|found| InputValue::Present(combined(found, |key| usage.keys.contains_key(key))));
    } else {
        for (&key, &required) in &usage.keys {
            let value = |found: View<ConfigObject>| match found.key(key) {
                Some(key) => InputValue::Present(Fingerprint::Value(key.digest)),
                None if required => InputValue::Absent,
                None => InputValue::Present(Fingerprint::NoKey),
            };
            read(InputId::Key(source.clone(), key.into()), required, &value);
        }
    }
}

fn combined(source: View<ConfigObject>, is_used: impl Fn(&str) -> bool) -> Fingerprint {
    let keys = || source.keys.iter().filter(|key| is_used(&key.name));
    Fingerprint::Keys {
        names: Digest::of_public(keys().map(|key| &key.name)).high_bits(),
        values: Digest::of_public(keys().map(|key| key.digest.0.to_be_bytes())),
    }
}

impl Input {
    /// Whether `baseline` holds different values for the same object under another input id. The id changes when a
    /// workload goes from reading single keys to reading the whole object, or back.
    pub fn is_outdated_under_another_id(&self, source: View<ConfigObject>, baseline: &Baseline) -> bool {
        let differs =
            |before: &BaselineEntry, now| !before.is_absent() && !before.ignores_deletion && before.fingerprint != now;
        let whole = InputId::Whole(self.source.clone());
        if self.id != whole {
            return baseline.get(&whole).is_some_and(|before| differs(before, combined(source, |_| true)));
        }
        baseline.iter().filter(|(id, _)| id.source() == Some(&self.source)).any(|(id, before)| {
            let key = id.key().and_then(|key| source.key(key));
            key.is_some_and(|key| differs(before, Fingerprint::Value(key.digest)))
        })
    }

    /// The latest time at which the change from `before` can have been written. `None` if a key may have been removed,
    /// because removing a key updates no timestamp in `managedFields`.
    pub fn changed_by(&self, before: Fingerprint) -> Option<WriteTime> {
        match (&self.value, before) {
            (InputValue::Present(Fingerprint::Keys { names, .. }), Fingerprint::Keys { names: old, .. })
                if *names == old =>
            {
                self.written
            }
            (InputValue::Present(Fingerprint::Keys { .. }) | InputValue::Absent | InputValue::Unknown, _) => None,
            (InputValue::Present(_), _) => self.written,
        }
    }
}
