//! The Secrets to create, and which old key fills each of their keys.

use std::collections::{BTreeMap, BTreeSet};

use super::Copies;
use crate::checks::chart::{Cure, Fault, Hazard, KeyOf, pinned_name};
use crate::inputs::Scene;
use crate::inputs::generated::dependants;
use crate::model::{Application, Field, Id, Kind, Managed, Name, ObjectName, View};

#[derive(Default)]
pub struct Wanted {
    pub secrets: BTreeMap<ObjectName, BTreeMap<Name, Option<KeyOf>>>,
    /// The keys that the chart generates, if it was rendered.
    pub generated: Option<BTreeSet<KeyOf>>,
}

impl Wanted {
    /// What the renders of the chart call for.
    pub fn by_chart(hazards: &BTreeSet<Hazard>, cures: &[Cure]) -> Self {
        let generated = hazards.iter().filter_map(|Hazard { object, fault }| match fault {
            Fault::Drifts(Field::Key(key)) if object.is_secret() => Some((object.clone(), key.clone())),
            _ => None,
        });
        let (mut wanted, generated) = (Self::default(), generated.collect::<BTreeSet<_>>());
        for new in cures.iter().flat_map(|cure| &cure.replacements).filter(|new| new.object.is_secret()) {
            wanted.secrets.entry(new.object.clone()).or_default().extend(new.keys.clone());
        }
        // Even where no value of the chart was found to take it, an original is worth saving.
        for old in &generated {
            if !wanted.old_keys().any(|saved| saved == old) {
                wanted.copy(old.clone());
            }
        }
        Self { generated: Some(generated), ..wanted }
    }

    /// Whole copies of those Secrets of the app that the cluster gives a reason to suspect.
    pub fn by_cluster(scene: &Scene, app: View<Application>, copies: &Copies) -> Self {
        let mut wanted = Self::default();
        for (name, entry) in Self::secrets_of(scene, app) {
            let id = |name: &str| Id::new(Kind::Secret, &entry.namespace, name);
            let meta = scene.model.object(&id(&name.name)).map(|secret| &secret.meta);
            let is_used = |name: &str| !dependants(scene, &id(name)).is_empty();
            let is_retired = !is_used(&name.name) && is_used(&pinned_name(&name.name, 1));
            let is_someone_elses = meta.is_some_and(|meta| !meta.owners.is_empty());
            let is_suspect = (entry.hook && is_used(&name.name))
                || (entry.out_of_sync && !entry.requires_pruning)
                || copies.live_differs(&name);
            if is_suspect && !is_retired && !is_someone_elses {
                wanted.copy_whole(&name, copies);
            }
        }
        wanted
    }

    /// The Secrets that the app lists, as far as it is believed.
    pub fn secrets_of<'a>(scene: &Scene<'a>, app: View<'a, Application>) -> Vec<(ObjectName, &'a Managed)> {
        // A hook that an interrupted sync has deleted is not in the model.
        let entries: Vec<&Managed> = if scene.believes(app.id()) {
            app.facts.resources.iter().collect()
        } else {
            scene.managed(app).into_iter().map(|(entry, _)| entry).collect()
        };
        let secrets = entries.into_iter().filter(|entry| entry.group.is_empty() && entry.kind == "Secret");
        secrets.map(|entry| (ObjectName::new("Secret", &entry.namespace, &entry.name), entry)).collect()
    }

    pub fn copy_whole(&mut self, secret: &ObjectName, copies: &Copies) {
        for key in copies.keys(secret) {
            self.copy((secret.clone(), key.clone()));
        }
    }

    fn copy(&mut self, (secret, key): KeyOf) {
        let is_free = |new: &ObjectName| {
            !self.secrets.get(new).is_some_and(|keys| {
                keys.get(&key).is_some_and(|from| from.as_ref().is_none_or(|(old, _)| *old != secret))
            })
        };
        let mut names = (1..).map(|attempt| ObjectName { name: pinned_name(&secret.name, attempt), ..secret.clone() });
        if let Some(new) = names.find(is_free) {
            self.secrets.entry(new).or_default().insert(key.clone(), Some((secret, key)));
        }
    }

    pub fn old_keys(&self) -> impl Iterator<Item = &KeyOf> {
        self.secrets.values().flat_map(|keys| keys.values().flatten())
    }
}
