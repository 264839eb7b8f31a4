//! Decides which Secrets to create, and which old key fills each of their keys.

use std::collections::{BTreeMap, BTreeSet};

use super::versions::SecretVersions;
use crate::decide::context::Context;
use crate::decide::workload::consumers::long_lived_consumers;
use crate::helm::preflight::analyse::ChartAnalysis;
use crate::helm::preflight::cure::Cure;
use crate::helm::preflight::fixes::ValuesFix;
use crate::helm::preflight::key_mapping::{Fill, KeyOf, pinned_name};
use crate::model::{Application, Id, Kind, ManagedResource, Name, ObjectKey, View};

#[derive(Default)]
pub struct SecretsToPin {
    pub secrets: BTreeMap<ObjectKey, BTreeMap<Name, Fill>>,
    /// The new Secrets that some consumer reads whole.
    read_whole: BTreeSet<ObjectKey>,
    /// The Secrets that the chart reads under a fixed name. Each is replaced by a Secret of the same name.
    pub kept_names: BTreeSet<ObjectKey>,
    /// The Secrets that cert-manager will write, which need no original.
    issued: BTreeSet<ObjectKey>,
    /// The keys that the chart generates. `None` without `--chart`.
    pub generated: Option<BTreeSet<KeyOf>>,
}

/// A `--fill` flag: the old key for a new one. Both are `SECRET/KEY`.
#[derive(Clone, Debug)]
pub struct Choice {
    pub new: String,
    pub old: String,
}

/// Formats `SECRET/KEY`, the form used in tables and flags.
pub fn key_name(secret: &ObjectKey, key: &str) -> String {
    format!("{}/{key}", secret.name)
}

impl SecretsToPin {
    /// The Secrets that the chosen fixes need. The user's `choices` override the key mapping found from the renders.
    pub fn by_chart(analysis: &ChartAnalysis, cure: &Cure, choices: &[Choice]) -> Result<Self, String> {
        let issues = analysis.issues.iter();
        let generated = issues.filter_map(|issue| Some((issue.object.clone(), issue.generated_key()?.clone())));
        let generated: BTreeSet<_> = generated.collect();
        let kept_names = cure.kept_names.iter().filter(|name| name.is_secret()).cloned().collect();
        let mut wanted = Self { kept_names, issued: cure.issued(analysis), ..Self::default() };
        for secret in wanted.kept_names.clone() {
            let keys = analysis.baseline.get(&secret).into_iter().flat_map(|rendered| rendered.keys());
            keys.for_each(|key| wanted.copy((secret.clone(), key.clone())));
        }
        for new in cure.fixes.iter().filter_map(ValuesFix::new_secret) {
            let keys = wanted.secrets.entry(new.object.clone()).or_default();
            for (key, fill) in &new.keys {
                keys.entry(key.clone()).or_insert_with(|| fill.clone()).readers.extend(fill.readers.iter().cloned());
            }
            if new.is_read_whole {
                wanted.read_whole.insert(new.object.clone());
            }
        }
        wanted.generated = Some(generated);
        choices.iter().try_for_each(|choice| wanted.choose(choice))?;
        wanted.save_generated();
        Ok(wanted)
    }

    /// Adds each generated key that fills no new key yet. An original is worth saving even if no chart value takes it.
    fn save_generated(&mut self) {
        for old in self.generated.clone().into_iter().flatten() {
            if !self.issued.contains(&old.0) && !self.old_keys().any(|saved| *saved == old) {
                self.copy(old);
            }
        }
    }

    fn choose(&mut self, Choice { new, old }: &Choice) -> Result<(), String> {
        let keys = self.secrets.iter_mut().flat_map(|(secret, keys)| keys.iter_mut().map(move |entry| (secret, entry)));
        let mut named = keys.filter(|(secret, (key, _))| key_name(secret, key) == *new);
        let (_, (_, fill)) = named.next().ok_or_else(|| format!("{new:?} is not a key of a new Secret"))?;
        let mut known = fill.candidates.iter().chain(self.generated.iter().flatten());
        let chosen = known.find(|(secret, key)| key_name(secret, key) == *old);
        *fill = Fill::copy_of(
            chosen.ok_or_else(|| format!("{old:?} is neither generated nor a candidate for {new}"))?.clone(),
        );
        Ok(())
    }

    /// Marks a key as ambiguous if its candidates have different originals, although the chart renders them the same.
    pub fn compare_candidates(&mut self, versions: &SecretVersions) {
        let content = |old: &KeyOf| versions.original(old, self.generated.as_ref()).map(|(_, content)| content);
        for fill in self.secrets.values_mut().flat_map(BTreeMap::values_mut) {
            fill.old.take_if(|old| fill.candidates.iter().any(|other| content(other) != content(old)));
        }
        self.save_generated();
    }

    /// Without `--chart`: copies each Secret of the app that is a hook in use, is OutOfSync, or differs from the Helm
    /// release. Skips Secrets that have an owner or were already replaced by a pinned Secret.
    pub fn by_cluster(ctx: &Context, app: View<Application>, versions: &SecretVersions) -> Self {
        let mut wanted = Self::default();
        for (name, entry) in Self::secrets_of(ctx, app) {
            let id = |name: &str| Id::new(Kind::Secret, &entry.namespace, name);
            let meta = ctx.store.object(&id(&name.name)).map(|secret| &secret.meta);
            let is_used = |name: &str| !long_lived_consumers(ctx, &id(name)).is_empty();
            let is_replaced = !is_used(&name.name) && is_used(&pinned_name(&name.name, 1));
            let has_owner = meta.is_some_and(|meta| !meta.owners.is_empty());
            let is_suspect = (entry.hook && is_used(&name.name))
                || (entry.out_of_sync && !entry.requires_pruning)
                || versions.live_differs(&name);
            if is_suspect && !is_replaced && !has_owner {
                wanted.copy_whole(&name, versions);
            }
        }
        wanted
    }

    /// The Secrets in the app's status. For an untrusted app, only those that it is confirmed to manage.
    pub fn secrets_of<'a>(ctx: &Context<'a>, app: View<'a, Application>) -> Vec<(ObjectKey, &'a ManagedResource)> {
        // Use a trusted app's own list, because a hook that an interrupted sync deleted is not in the store.
        let entries: Vec<&ManagedResource> = if ctx.trusts(app.id()) {
            app.facts.resources.iter().collect()
        } else {
            ctx.managed(app).into_iter().map(|(entry, _)| entry).collect()
        };
        let secrets = entries.into_iter().filter(|entry| entry.is_secret());
        secrets.map(|entry| (entry.key(), entry)).collect()
    }

    pub fn copy_whole(&mut self, secret: &ObjectKey, versions: &SecretVersions) {
        for key in versions.keys(secret) {
            self.copy((secret.clone(), key.clone()));
        }
    }

    fn copy(&mut self, (secret, key): KeyOf) {
        let is_free = |new: &ObjectKey| match self.secrets.get(new).and_then(|keys| keys.get(&key)) {
            Some(fill) => fill.old.as_ref().is_some_and(|old| (&old.0, &old.1) == (&secret, &key)),
            None => !self.read_whole.contains(new),
        };
        let mut names = (1..).map(|attempt| ObjectKey { name: pinned_name(&secret.name, attempt), ..secret.clone() });
        if let Some(new) = self.kept_names.get(&secret).cloned().or_else(|| names.find(is_free)) {
            self.secrets.entry(new).or_default().entry(key.clone()).or_insert(Fill::copy_of((secret, key)));
        }
    }

    /// The chosen old keys and all candidates.
    pub fn candidates(&self) -> impl Iterator<Item = &KeyOf> {
        self.secrets.values().flat_map(BTreeMap::values).flat_map(|fill| fill.old.iter().chain(&fill.candidates))
    }

    pub fn old_keys(&self) -> impl Iterator<Item = &KeyOf> {
        self.secrets.values().flat_map(|keys| keys.values().filter_map(|fill| fill.old.as_ref()))
    }
}
