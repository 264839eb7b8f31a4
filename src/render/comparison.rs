//! Compares a fresh render with what Argo CD has deployed. `verify` and the operator share these rules.

use std::collections::BTreeMap;

use super::desired::{Desired, DesiredObject, without_revisions};
use super::ignored::IgnoredFields;
use super::live::{Evidence, LiveObject};
use super::manifest::group_of;
use super::rendered::Field;
use crate::api::text;
use crate::model::{Application, Digest, ManagedResource, ObjectKey, SyncTarget};
use crate::observe::key::HmacKey;

/// The entry for a rendered object in the app's status. The entry of a cluster-scoped object has no namespace.
pub fn entry_of<'a>(app: &'a Application, name: &ObjectKey, object: &DesiredObject) -> Option<&'a ManagedResource> {
    let find = |namespace: &str| app.find_resource((namespace, &name.name, &name.kind, group_of(&object.api_version)));
    find(&name.namespace).or_else(|| find(""))
}

/// Describes each object that only the render has, or only Argo CD's list of resources.
pub fn listing_differences(desired: &Desired, app: &Application) -> Vec<String> {
    let (mut differences, mut listed) = (Vec::new(), BTreeMap::new());
    let is_listed = |entry: &&ManagedResource| !entry.hook && !entry.requires_pruning && !entry.is_skipped;
    listed.extend(app.resources.iter().filter(is_listed).map(|entry| (entry.sort_key(), entry)));
    for (name, object) in desired.resources() {
        let entry = entry_of(app, name, object).and_then(|entry| listed.remove(&entry.sort_key()));
        if !object.has_fixed_name {
            listed.retain(|_, entry| entry.kind != name.kind);
        } else if entry.is_none() && !app.excluded.iter().any(|excluded| *excluded == name.local()) {
            differences.push(format!("{} is in Git, and Argo CD does not have it", name.local()));
        }
    }
    // Argo CD adds the destination namespace by itself if the app has `managedNamespaceMetadata`.
    listed.retain(|_, entry| entry.kind != "Namespace" || entry.name != app.destination.namespace);
    differences.extend(listed.values().map(|entry| format!("{entry} is not in Git, and Argo CD still has it")));
    differences
}

/// The revisions that a hook may repeat without having changed. See [`Desired::new`].
pub fn revisions_in_hooks(app: &Application, last_full_sync: Option<&SyncTarget>) -> Vec<String> {
    let targets = last_full_sync.into_iter().chain([&app.compared]);
    targets.flat_map(|target| &target.revisions).map(ToString::to_string).collect()
}

pub fn describe<'a>(name: &ObjectKey, fields: impl IntoIterator<Item = &'a Field>) -> String {
    let field = |field: &Field| if field.key().is_some() { format!("key {field}") } else { field.to_string() };
    text::clip(&format!("{} differs in {}", name.local(), text::list(fields.into_iter().map(field))), 400)
}

/// What is known of the hooks that last ran.
pub struct LastHooks<'a> {
    pub key: &'a HmacKey,
    pub app: &'a Application,
    /// The digests of the hooks in the render of the last full sync.
    pub digests: Option<&'a [Digest]>,
    /// That render, for naming the fields that have changed.
    pub render: Option<&'a Desired>,
    /// The hooks that still exist.
    pub live: &'a BTreeMap<ObjectKey, LiveObject>,
    pub revisions: &'a [String],
}

#[derive(Clone, Default)]
pub struct HookComparison {
    /// Describes each hook that differs from the one that last ran.
    pub pending: Vec<String>,
    /// The hooks whose last run left nothing to compare with.
    pub unknown: Vec<ObjectKey>,
}

impl LastHooks<'_> {
    pub fn compare(&self, desired: &Desired) -> HookComparison {
        let mut result = HookComparison::default();
        for (name, hook) in desired.hooks() {
            let live = self.live.get(name).map(|live| (live, live.differences(hook, &IgnoredFields::default())));
            let ran = self.digests.map(|digests| digests.contains(&hook.digest(|_| true)));
            match (live, self.other_image(name, hook), ran) {
                (Some((live, differences)), ..) if live.has_applied_manifest() => {
                    let fields: Vec<&Field> = differences.iter().map(|(field, _)| field).collect();
                    result.pending.extend((!fields.is_empty()).then(|| describe(name, fields)));
                }
                (_, Some(image), _) => result.pending.push(format!("{} last ran with {image}", name.local())),
                (_, _, Some(true)) => {}
                (_, _, Some(false)) => result.pending.push(self.describe_change(name, hook)),
                (Some((_, differences)), ..) if differences.iter().all(|(_, it)| *it == Evidence::OnlyLive) => {}
                _ => result.unknown.push(name.clone()),
            }
        }
        result
    }

    /// An image that the hook had in the last sync, and that the render does not give it.
    fn other_image(&self, name: &ObjectKey, hook: &DesiredObject) -> Option<&str> {
        let is_image = |field: &Field| field.to_string().ends_with(".image");
        let is_rendered = |image: &str| {
            let image = without_revisions(image, self.revisions);
            let digest = |field: &Field| self.key.digest(name, &field.to_string(), image.as_bytes());
            hook.fields.iter().any(|(field, leaf)| is_image(field) && leaf.digest == digest(field))
        };
        let entry = entry_of(self.app, name, hook).filter(|_| !hook.unstable.keys().any(is_image))?;
        entry.images.iter().map(|image| image.as_str()).find(|image| !is_rendered(image))
    }

    fn describe_change(&self, name: &ObjectKey, hook: &DesiredObject) -> String {
        match self.render.map(|render| render.objects.get(name)) {
            Some(Some(earlier)) => describe(name, &hook.differences(&earlier.fields)),
            Some(None) if hook.has_fixed_name => format!("{} is new", name.local()),
            _ => format!("{} is new or has changed", name.local()),
        }
    }
}
