//! The inputs of a workload: each key or whole source that it reads, as it is now.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::{ToCompactString, format_compact};
use jiff::Timestamp;

use super::{Consumer, Policy, SOURCE_KINDS, Scene, rotation_proxy};
use crate::api::{Fingerprints, WorkloadMemory};
use crate::model::{Delivery, Digest, Kind, LocalId, Lookup, Name, ProviderClass, Source, View};

/// The fingerprint of a source that does not exist.
pub const ABSENT: &str = "absent";
/// The fingerprint of an optional key that its source lacks.
pub const NO_KEY: &str = "none";
/// Goes before the fingerprint of a source whose deletion must not count, as only the source itself can say so.
pub const UNARMED: char = '~';
/// More keys of one source than this share a fingerprint, which bounds the report.
const MAX_KEYS: usize = 32;
/// So do the inputs beyond this many.
const MAX_INPUTS: usize = 256;

#[derive(Debug)]
pub struct Input {
    /// `Secret/db` for a whole source, `Secret/db/password` for a key.
    pub id: Name,
    pub source: LocalId,
    pub reading: Reading,
    /// Pods cannot start without it.
    pub required: bool,
    /// Pods cannot start without its source, whichever key they need of it.
    pub source_required: bool,
    /// The template refers to it; otherwise only a named list does.
    pub referenced: bool,
    pub env_only: bool,
    /// A change restarts the workload. The others are followed too, so that adding the match annotation
    /// together with new data is a change.
    pub armed: bool,
    /// No present value was written after this second.
    pub written: Option<Timestamp>,
}

#[derive(Debug, PartialEq)]
pub enum Reading {
    Value(Name),
    Absent,
    Unknown,
}

/// How a workload uses one source.
#[derive(Default)]
struct Usage<'a> {
    whole: bool,
    /// With whether each is required.
    keys: BTreeMap<&'a str, bool>,
    required: bool,
    referenced: bool,
    named: bool,
    has_files: bool,
}

/// Sorted by id.
pub fn read_inputs(scene: &Scene, consumer: &Consumer, policy: &Policy, memory: &WorkloadMemory) -> Vec<Input> {
    let namespace = consumer.workload.namespace();
    let mut inputs = Vec::new();
    for (source, usage) in usages(scene, consumer, policy, memory) {
        let (rule, keys) = (policy.rule(source.kind), &scene.settings.selection.keys);
        if !rule.selects_anything() || rule.excluded.contains(&source.name.as_str()) {
            continue;
        }
        let object = scene.model.object(&source.within(namespace));
        let has = |key: &str| object.is_some_and(|object| object.meta.annotations.is_true(key));
        let unselected = object.and_then(|object| object.view::<Source>()).is_some_and(|source| !source.selected);
        let searched = rule.search && (object.is_none() || has(&keys.search_match));
        let armed = !has(&keys.ignore) && !unselected && (usage.named || rule.auto || searched);
        let mut add = |id: Name, reading: Reading, required: bool, written: Option<Timestamp>| {
            let (referenced, env_only) = (usage.referenced, !usage.has_files && !usage.named);
            let (source, source_required) = (source.clone(), usage.required);
            inputs.push(Input { id, source, reading, required, source_required, referenced, env_only, armed, written });
        };
        match source.kind {
            Kind::AzureKeyVaultSecret => {
                if let Some((proxy, hash)) = rotation_proxy(scene, &source.within(namespace)) {
                    let reading = hash.map_or(Reading::Unknown, |hash| Reading::Value(hash.to_compact_string()));
                    add(format_compact!("{source}/{proxy}"), reading, true, None);
                }
            }
            Kind::SecretProviderClass => {
                let versions = memory.mounts.get(&source.name).map(|mount| mount.versions.clone());
                add(source.to_compact_string(), versions.map_or(Reading::Unknown, Reading::Value), true, None);
            }
            _ => read_source(scene.model.lookup(&source.within(namespace)), &source, &usage, add),
        }
    }
    inputs.sort_by(|a, b| a.id.cmp(&b.id));
    let rest = inputs.split_off(MAX_INPUTS.min(inputs.len()));
    inputs.extend(folded(rest));
    inputs
}

/// One input for many, which sorts last. Its id changes with the set, so that a new member is a first sight.
fn folded(mut inputs: Vec<Input>) -> Option<Input> {
    inputs.retain(|input| input.armed);
    let values = inputs.iter().map(|input| match &input.reading {
        Reading::Value(value) => Some(value.as_str()),
        Reading::Absent if !input.required => Some(ABSENT),
        _ => None,
    });
    let reading = values.collect::<Option<Vec<_>>>().map(|values| Digest::of_public(values).to_compact_string());
    let members = Digest::of_public(inputs.iter().map(|input| &input.id)).short();
    Some(Input {
        id: format_compact!("one of {} further sources ({members})", inputs.len()),
        reading: reading.map_or(Reading::Unknown, Reading::Value),
        env_only: inputs.iter().all(|input| input.env_only),
        written: None,
        ..inputs.into_iter().next()?
    })
}

fn usages<'a>(
    scene: &Scene,
    consumer: &Consumer<'a>,
    policy: &Policy,
    memory: &WorkloadMemory,
) -> BTreeMap<LocalId, Usage<'a>> {
    let mut usages: BTreeMap<LocalId, Usage> = BTreeMap::new();
    for reference in consumer.template().references.iter().filter(|to| to.delivery != Delivery::Setup) {
        let usage = usages.entry(reference.source.clone()).or_default();
        match &reference.key {
            Some(key) => *usage.keys.entry(key).or_default() |= !reference.optional,
            None => usage.whole = true,
        }
        usage.referenced = true;
        usage.required |= !reference.optional;
        usage.has_files |= reference.delivery != Delivery::Env;
    }
    for volume in consumer.template().references.iter().filter(|to| to.delivery == Delivery::Setup && !to.optional) {
        usages.entry(volume.source.clone()).and_modify(|usage| usage.required = true);
    }
    for kind in SOURCE_KINDS {
        for name in named_sources(scene, consumer.workload.namespace(), kind, policy, memory) {
            let usage = usages.entry(LocalId::new(kind, &name)).or_default();
            (usage.whole, usage.named) = (true, true);
        }
    }
    usages
}

/// What a named list selects: its plain names, what exists and matches, and what matched and is gone for now.
pub fn named_sources(
    scene: &Scene,
    namespace: &str,
    kind: Kind,
    policy: &Policy,
    memory: &WorkloadMemory,
) -> BTreeSet<Name> {
    let rule = policy.rule(kind);
    let mut names: BTreeSet<Name> =
        rule.named.iter().filter(|pattern| pattern.is_plain()).map(|pattern| pattern.text.into()).collect();
    if rule.named.iter().any(|pattern| !pattern.is_plain()) {
        let existing = scene.model.objects(kind, namespace).map(|object| object.meta.id.name.as_str());
        let remembered = memory.baseline.iter().filter(|(_, fingerprint)| *fingerprint != ABSENT);
        let remembered =
            remembered.filter_map(|(id, _)| source_of(id).filter(|(of, _)| *of == kind)).map(|(_, name)| name);
        names.extend(existing.chain(remembered).filter(|name| rule.names(name)).map(Name::from));
    }
    names
}

fn read_source(
    lookup: Lookup<Source>,
    source: &LocalId,
    usage: &Usage,
    mut add: impl FnMut(Name, Reading, bool, Option<Timestamp>),
) {
    let mut read = |id: Name, required: bool, key: Option<&str>, fingerprint: &dyn Fn(View<Source>) -> Option<Name>| {
        match lookup {
            Lookup::Found(found) => {
                add(id, fingerprint(found).map_or(Reading::Absent, Reading::Value), required, found.written(key))
            }
            Lookup::Absent => add(id, Reading::Absent, required, None),
            Lookup::Unknown => add(id, Reading::Unknown, required, None),
        }
    };
    if usage.whole {
        read(source.to_compact_string(), usage.required, None, &|found| Some(combined(found, |_| true)));
    } else if usage.keys.len() > MAX_KEYS {
        let id = format_compact!("{source}/{} keys {}", usage.keys.len(), Digest::of_public(usage.keys.keys()).short());
        read(id, usage.required, None, &|found| Some(combined(found, |key| usage.keys.contains_key(key))));
    } else {
        for (key, required) in &usage.keys {
            let fingerprint = |found: View<Source>| match found.key(key) {
                Some(key) => Some(key.digest.to_compact_string()),
                None => (!required).then(|| NO_KEY.into()),
            };
            read(format_compact!("{source}/{key}"), *required, Some(key), &fingerprint);
        }
    }
}

/// Eight digits for the names of the keys, then sixteen for their values.
fn combined(source: View<Source>, used: impl Fn(&str) -> bool) -> Name {
    let keys = || source.keys.iter().filter(|key| used(&key.name));
    let names = Digest::of_public(keys().map(|key| &key.name));
    format_compact!("{}{}", names.short(), Digest::of_public(keys().map(|key| key.digest.0.to_be_bytes())))
}

impl Input {
    /// Whether `baseline` holds other values for it under another id, as when a named list has come or gone.
    pub fn is_behind_under_another_id(&self, source: View<Source>, baseline: &Fingerprints) -> bool {
        let whole = self.source.to_compact_string();
        let differs = |before: &Name, now: Name| before != ABSENT && !before.starts_with(UNARMED) && *before != now;
        if self.id != whole {
            return baseline.get(&whole).is_some_and(|before| differs(before, combined(source, |_| true)));
        }
        baseline.iter().any(|(id, before)| {
            let key = id.strip_prefix(whole.as_str()).and_then(|rest| source.key(rest.strip_prefix('/')?));
            key.is_some_and(|key| differs(before, key.digest.to_compact_string()))
        })
    }

    /// When the change from `before` was written at the latest. Removing a key moves no time, so where one may
    /// have been removed there is no answer.
    pub fn changed_by(&self, before: &str) -> Option<Timestamp> {
        let Reading::Value(now) = &self.reading else { return None };
        let same_keys = now.len() < 24 || now.get(..8) == before.get(..8);
        self.written.filter(|_| same_keys)
    }
}

/// The source that an input id belongs to.
pub fn source_of(input: &str) -> Option<(Kind, &str)> {
    let mut parts = input.split('/');
    Some((parts.next()?.parse().ok()?, parts.next()?))
}

/// An input id in words.
pub fn describe_input(input: &str) -> String {
    match input.splitn(3, '/').collect::<Vec<_>>()[..] {
        [kind @ ("Secret" | "ConfigMap"), name, key] if !key.contains(' ') => format!("key {key} of {kind}/{name}"),
        [kind, name, ..] => format!("{kind}/{name}"),
        _ => input.to_owned(),
    }
}

/// The SecretProviderClasses that sync into `secret`.
pub fn classes_behind<'a>(scene: &Scene<'a>, secret: &crate::model::Id) -> Vec<View<'a, ProviderClass>> {
    scene.model.related(crate::model::Relation::Writes, secret).filter_map(crate::model::Object::view).collect()
}
