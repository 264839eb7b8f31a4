//! Finds the reasons not to offer some values, although the render with them has fewer issues.

use std::collections::BTreeSet;

use super::issues::counterpart;
use super::key_mapping::lost_read;
use crate::model::{Name, ObjectKey};
use crate::render::overrides::ValueOverride;
use crate::render::rendered::{Field, ObjectUse, RenderedChart, RenderedObject};

const MAY_VANISH: [&str; 4] = ["Secret", "PersistentVolumeClaim", "PersistentVolume", "ConfigMap"];
const MAY_APPEAR: [&str; 6] = ["Certificate", "Issuer", "ClusterIssuer", "ConfigMap", "Role", "RoleBinding"];

/// Each message completes "With it, …".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    #[error("the chart only renames its own {}, so a sync would overwrite yours", .0.kind)]
    Renames(ObjectKey),
    #[error("{} is not rendered", .0.local())]
    Removes(ObjectKey),
    #[error("the chart also installs {}", .0.local())]
    Adds(ObjectKey),
    #[error("{} no longer reads {}", .0.local(), .1.local())]
    StopsReading(ObjectKey, ObjectKey),
    #[error("{} needs content from {} that nothing provides", .0.local(), .1.local())]
    Unprovided(ObjectKey, ObjectKey),
    #[error("{} loses its caBundle", .0.local())]
    LosesCaBundle(ObjectKey),
}

impl Flaw {
    /// Whether the flaw is about the object that `setting` names.
    pub fn involves(&self, setting: &ValueOverride) -> bool {
        let (Self::Renames(object) | Self::Unprovided(_, object)) = self else { return false };
        setting.trial_name().is_some_and(|name| object.name.contains(name.as_str()))
    }
}

/// A render before and after `settings` were added to the values.
pub struct Change<'a> {
    pub before: &'a RenderedChart,
    pub after: &'a RenderedChart,
    pub settings: &'a [ValueOverride],
}

impl Change<'_> {
    pub fn flaw(&self) -> Option<Flaw> {
        let Self { before, after, .. } = *self;
        let is_stored = |name: &&ObjectKey| name.is_secret() || name.is_claim();
        let renamed = after.keys().filter(is_stored).find(|name| self.is_trial_name(name)).cloned();
        let only_in = |chart: &RenderedChart, other: &RenderedChart, allowed: &[&str]| {
            let mut names = chart.keys().filter(|name| !allowed.contains(&name.kind.as_str()));
            names.find(|name| counterpart(name, chart, other).is_none()).cloned()
        };
        let consumers = before.iter().filter_map(|(name, old)| Some((name, old, after.get(name)?)));
        (renamed.map(Flaw::Renames))
            .or_else(|| only_in(before, after, &MAY_VANISH).map(Flaw::Removes))
            .or_else(|| only_in(after, before, &MAY_APPEAR).filter(|_| self.has_switch()).map(Flaw::Adds))
            .or_else(|| consumers.clone().find_map(|(name, old, new)| self.flaw_of(name, old, new)))
            .or_else(|| self.unprovided())
    }

    /// The Secrets and claims that the chart stops rendering, but that its objects still refer to.
    pub fn kept_names(&self) -> BTreeSet<ObjectKey> {
        let (issued, targets) = (issued(self.after), self.after.values().flat_map(|object| &object.uses));
        let targets = targets.map(|used| &used.target).filter(|target| !issued.contains(target));
        targets.filter(|target| self.before.contains_key(target) && !self.after.contains_key(target)).cloned().collect()
    }

    fn has_switch(&self) -> bool {
        self.settings.iter().any(|setting| setting.trial_name().is_none())
    }

    fn is_trial_name(&self, object: &ObjectKey) -> bool {
        self.settings.iter().any(|setting| setting.trial_name() == Some(&object.name))
    }

    fn flaw_of(&self, name: &ObjectKey, old: &RenderedObject, new: &RenderedObject) -> Option<Flaw> {
        let is_kept = |used: &ObjectUse| new.uses.iter().any(|it| it.place == used.place && it.target.is_claim());
        let lost_claim = old.uses.iter().find(|used| used.target.is_claim() && !is_kept(used));
        // With only names set, a chart may read the new Secret in a new place. `pin` then asks which key goes there.
        let is_moved =
            |used: &ObjectUse| self.is_trial_name(&used.target) && !old.uses.iter().any(|it| it.place == used.place);
        let may_lose = !self.has_switch() && new.uses.iter().any(is_moved);
        let lost_secret = || lost_read(self.before, self.after, name).filter(|_| !may_lose);
        if let Some(lost) = lost_claim.map(|used| used.target.clone()).or_else(lost_secret) {
            return Some(Flaw::StopsReading(name.clone(), lost));
        }
        let is_injected = paths(new).any(|path| path.contains("/inject-ca"));
        let loses_bundle = !is_injected && paths_only_in(old, new).any(|path| path.ends_with(".caBundle"));
        loses_bundle.then(|| Flaw::LosesCaBundle(name.clone()))
    }

    /// Finds a reference that neither the chart, cert-manager nor the Secrets from the vault would satisfy.
    fn unprovided(&self) -> Option<Flaw> {
        let issued = issued(self.after);
        let was_needed = |used: &ObjectUse| {
            let mut uses = self.before.values().flat_map(|object| &object.uses);
            uses.any(|old| old.target == used.target && (old.key == used.key || !self.before.contains_key(&old.target)))
        };
        let is_provided = |used: &ObjectUse| match (self.before.get(&used.target), self.after.get(&used.target)) {
            (Some(old), Some(new)) => {
                let has_content =
                    |object: &RenderedObject, key: &Name| object.has_key(key) && !object.empty_keys.contains(key);
                let mut read = used.key.iter().chain(new.keys().filter(|_| used.key.is_none()));
                read.all(|key| has_content(new, key) || !has_content(old, key))
            }
            (None, Some(_)) => true,
            _ if issued.contains(&used.target) || self.is_trial_name(&used.target) => true,
            (Some(old), None) => {
                used.target.kind != "ConfigMap" && (used.key.iter().all(|key| old.has_key(key)) || was_needed(used))
            }
            (None, None) => was_needed(used),
        };
        let mut uses = self.after.iter().flat_map(|(name, object)| object.uses.iter().map(move |used| (name, used)));
        uses.find(|(_, used)| !is_provided(used))
            .map(|(name, used)| Flaw::Unprovided(name.clone(), used.target.clone()))
    }
}

/// The Secrets that cert-manager writes for the chart's Certificates.
pub fn issued(chart: &RenderedChart) -> BTreeSet<ObjectKey> {
    let uses = chart.iter().filter(|(name, _)| name.kind == "Certificate").flat_map(|(_, object)| &object.uses);
    uses.filter(|used| used.place == "spec").map(|used| used.target.clone()).collect()
}

fn paths(object: &RenderedObject) -> impl Iterator<Item = &Name> {
    object.fields.keys().filter_map(|field| if let Field::Path(path) = field { Some(path) } else { None })
}

fn paths_only_in<'a>(object: &'a RenderedObject, other: &RenderedObject) -> impl Iterator<Item = &'a Name> {
    paths(object).filter(|path| !other.fields.contains_key(&Field::Path((*path).clone())))
}
