//! Builds trial renders from candidate values, and chooses the fixes among the trials that worked.

use std::collections::BTreeSet;

use super::issues::RenderIssue;
use super::key_mapping;
use super::key_mapping::{ExistingObject, pinned_name};
use crate::model::Name;
use crate::render::overrides::{CandidateValues, SetTo, ValueOverride, ValuePath};
use crate::render::rendered::RenderedChart;

/// The values to set for one render. Each value that names an object is set to a unique trial name, which can then be
/// found in the output.
#[derive(Clone, Debug)]
pub struct TrialRender {
    switch: Option<ValueOverride>,
    name_paths: Vec<ValuePath>,
}

/// Values that stop some issues when they are set together.
#[derive(Clone, Debug)]
pub struct ValuesFix {
    pub switch: Option<ValueOverride>,
    pub replacements: Vec<ExistingObject>,
    pub stops: BTreeSet<RenderIssue>,
}

impl TrialRender {
    pub fn each_alone(candidate_values: &CandidateValues) -> Vec<TrialRender> {
        candidate_values.unset.iter().map(|path| TrialRender { switch: None, name_paths: vec![path.clone()] }).collect()
    }

    /// One trial per switch. Each also sets the unset values in the switch's section that had no effect alone.
    pub fn with_switches(candidate_values: &CandidateValues, fixes: &[ValuesFix]) -> Vec<TrialRender> {
        let trial = |switch: &ValueOverride| {
            let (_, section) = switch.path.0.split_last()?;
            let ineffective = candidate_values.unset.iter().filter(|path| !fixes.iter().any(|fix| fix.sets(path)));
            let name_paths: Vec<_> = ineffective.filter(|path| path.0.starts_with(section)).cloned().collect();
            (!name_paths.is_empty()).then(|| TrialRender { switch: Some(switch.clone()), name_paths })
        };
        candidate_values.switches.iter().filter_map(trial).collect()
    }

    pub fn overrides(&self) -> Vec<ValueOverride> {
        let names = self
            .trial_names()
            .map(|(path, trial_name)| ValueOverride { path: path.clone(), to: SetTo::Text(trial_name) });
        self.switch.iter().cloned().chain(names).collect()
    }

    fn trial_names(&self) -> impl Iterator<Item = (&ValuePath, Name)> {
        self.name_paths.iter().enumerate().map(|(index, path)| (path, format!("syncproof-trial-{index}").into()))
    }

    /// Returns the fix that the render `tried` demonstrates. `None` if it stops no issue or replaces no object.
    pub fn evaluate(
        &self,
        baseline: &RenderedChart,
        issues: &BTreeSet<RenderIssue>,
        tried: &RenderedChart,
    ) -> Option<ValuesFix> {
        let stops: BTreeSet<_> = issues.iter().filter(|issue| issue.is_gone(baseline, tried)).cloned().collect();
        let is_used =
            |trial_name: &Name| tried.values().flat_map(|user| &user.uses).any(|used| used.target.name == trial_name);
        // With a switch, keep only the trial names that some object refers to. The switch alone removes the Secret, so
        // only a reference shows which value names the replacement.
        let trial_names: Vec<_> =
            self.trial_names().filter(|(_, trial_name)| self.switch.is_none() || is_used(trial_name)).collect();
        let replacements = key_mapping::replacements(baseline, tried, &trial_names, &stops);
        if stops.is_empty() || replacements.is_empty() {
            return None;
        }
        Some(ValuesFix { switch: self.switch.clone(), replacements, stops })
    }
}

impl ValuesFix {
    pub fn sets(&self, path: &ValuePath) -> bool {
        self.replacements.iter().any(|replacement| replacement.path == *path)
    }

    pub fn overrides(&self) -> impl Iterator<Item = ValueOverride> {
        let name =
            |new: &ExistingObject| ValueOverride { path: new.path.clone(), to: SetTo::Text(new.object.name.clone()) };
        self.switch.iter().cloned().chain(self.replacements.iter().map(name))
    }
}

/// Greedily picks a small set of fixes that stops every issue that any fix stops, and names each new Secret.
pub fn choose_fixes(mut fixes: Vec<ValuesFix>) -> Vec<ValuesFix> {
    let (mut chosen, mut stopped) = (Vec::<ValuesFix>::new(), BTreeSet::new());
    // Reverse the list so that a tie goes to the fix tried first: `max_by_key` returns the last maximum.
    fixes.reverse();
    while let Some(best) = fixes.iter().max_by_key(|fix| fix.stops.difference(&stopped).count())
        && !best.stops.is_subset(&stopped)
    {
        stopped.extend(best.stops.iter().cloned());
        chosen.push(best.clone());
    }
    chosen.sort_by(|a, b| a.stops.cmp(&b.stops));

    // Values that replace parts of the same Secret share one new Secret, unless they need different content under the
    // same key.
    let mut named: Vec<ExistingObject> = Vec::new();
    for new in chosen.iter_mut().flat_map(|fix| &mut fix.replacements).filter(|new| new.object.is_secret()) {
        let clashes = |other: &ExistingObject| {
            new.keys.iter().any(|(key, fill)| {
                other.keys.get(key).is_some_and(|theirs| theirs.candidates != fill.candidates || theirs.old != fill.old)
            })
        };
        let is_free = |name: &Name| !named.iter().any(|other| other.object.name == name && clashes(other));
        let name = (1..).map(|attempt| pinned_name(&new.object.name, attempt)).find(is_free);
        new.object.name = name.unwrap_or_default();
        named.push(new.clone());
    }
    chosen
}
