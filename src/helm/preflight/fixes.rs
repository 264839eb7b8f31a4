//! Turns a trial render that worked into the values to offer, and names the new Secrets.

use std::collections::BTreeSet;

use super::candidates::trial_name;
use super::flaws::Flaw;
use super::issues::RenderIssue;
use super::key_mapping::{ExistingObject, pinned_name, replacements};
use crate::model::{Name, ObjectKey};
use crate::render::overrides::{SetTo, ValueOverride, ValuePath};
use crate::render::rendered::RenderedChart;

/// One render with more values set.
#[derive(Default)]
pub struct Trial {
    pub rendered: RenderedChart,
    /// The issues that it no longer has.
    pub gone: BTreeSet<RenderIssue>,
    pub flaw: Option<Flaw>,
    /// See [`Change::kept_names`](super::flaws::Change::kept_names).
    pub kept_names: BTreeSet<ObjectKey>,
}

/// One value to set.
#[derive(Clone, Debug)]
pub struct ValuesFix {
    pub setting: ValueOverride,
    /// The Secret or claim that the value names. `None` for a switch or a choice.
    pub replacement: Option<ExistingObject>,
    /// The issues that come back without this value.
    pub stops: BTreeSet<RenderIssue>,
}

impl Trial {
    /// The names among `settings` that take the place of an object with an issue.
    pub fn replacing_names(&self, before: &RenderedChart, settings: &[ValueOverride]) -> BTreeSet<ValuePath> {
        let found = replacements(before, &self.rendered, settings, &self.gone).into_iter();
        found.filter(|(_, new)| self.gone.iter().any(|issue| issue.object == new.object)).map(|it| it.0).collect()
    }

    /// A fix for each of the trial's `settings`. `without` has, for each, the trial of the others alone, unless the
    /// chart refuses that. `None` if it is not known what one of the names stands for.
    pub fn fixes(
        &self,
        before: &RenderedChart,
        settings: &[ValueOverride],
        without: &[Option<&Trial>],
    ) -> Option<Vec<ValuesFix>> {
        let mut together = replacements(before, &self.rendered, settings, &self.gone);
        let mut fixes = Vec::new();
        for (setting, without) in settings.iter().zip(without) {
            let mut stops = without.map(|without| &self.gone - &without.gone).unwrap_or_default();
            // The render without only this name shows best which keys the name replaces.
            let alone = without.filter(|without| without.flaw.is_none() && !stops.is_empty()).and_then(|without| {
                replacements(&without.rendered, &self.rendered, std::slice::from_ref(setting), &stops)
                    .remove(&setting.path)
            });
            let replacement = match setting.trial_name() {
                Some(_) => Some(alone.or_else(|| together.remove(&setting.path))?),
                None => None,
            };
            if let Some(new) = replacement.as_ref().filter(|_| stops.is_empty()) {
                stops.extend(self.gone.iter().filter(|issue| issue.object == new.object).cloned());
            }
            // A name may only stop the chart from generating a Secret, which the pods then go on reading.
            let is_read = |name: &Name| self.rendered.values().flat_map(|it| &it.uses).any(|it| it.target.name == name);
            let kept = replacement.as_ref().map(|new| &new.object).filter(|old| self.kept_names.contains(old));
            fixes.push(match kept.filter(|old| old.is_secret() && !setting.trial_name().is_some_and(is_read)) {
                Some(old) => {
                    let setting = ValueOverride { path: setting.path.clone(), to: SetTo::Text(old.name.clone()) };
                    ValuesFix { setting, replacement: None, stops }
                }
                None => ValuesFix { setting: setting.clone(), replacement, stops },
            });
        }
        // Values that the chart accepts only together share the issues that no single value accounts for.
        let is_shared = |issue: &&RenderIssue| !fixes.iter().any(|fix| fix.stops.contains(issue));
        let shared: BTreeSet<_> = self.gone.iter().filter(is_shared).cloned().collect();
        for fix in fixes.iter_mut().filter(|fix| fix.stops.is_empty()) {
            fix.stops.clone_from(if shared.is_empty() { &self.gone } else { &shared });
        }
        fixes.sort_by(|a, b| a.stops.cmp(&b.stops));
        Some(fixes)
    }
}

impl ValuesFix {
    /// The setting as a trial has it.
    pub fn tried(&self) -> ValueOverride {
        let to = if self.replacement.is_some() { SetTo::Text(trial_name(0)) } else { self.setting.to.clone() };
        ValueOverride { path: self.setting.path.clone(), to }
    }

    pub fn new_secret(&self) -> Option<&ExistingObject> {
        self.replacement.as_ref().filter(|new| new.object.is_secret())
    }
}

/// Replaces the trial names in `new` with real ones, and appends those fixes to `chosen`.
pub fn choose(chosen: &mut Vec<ValuesFix>, new: Vec<ValuesFix>) {
    for mut fix in new {
        if let Some(new) = &mut fix.replacement {
            // Values that replace parts of the same Secret share one new Secret, unless they need different content
            // under the same key.
            let clashes = |other: &ExistingObject| {
                new.keys.iter().any(|(key, fill)| {
                    other
                        .keys
                        .get(key)
                        .is_some_and(|theirs| theirs.candidates != fill.candidates || theirs.old != fill.old)
                })
            };
            let is_free = |name: &Name| {
                !chosen
                    .iter()
                    .filter_map(ValuesFix::new_secret)
                    .any(|other| other.object.name == name && clashes(other))
            };
            if new.object.is_secret() {
                let name = (1..).map(|attempt| pinned_name(&new.object.name, attempt)).find(is_free);
                new.object.name = name.unwrap_or_default();
            }
            fix.setting.to = SetTo::Text(new.object.name.clone());
        }
        chosen.push(fix);
    }
}
