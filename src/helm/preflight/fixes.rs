//! Which values to try, and what a render with them proves.

use std::collections::BTreeSet;

use super::issues::RenderIssue;
use super::key_mapping;
use super::key_mapping::{ExistingObject, pinned_name};
use crate::model::Name;
use crate::render::overrides::{CandidateValues, SetTo, ValueOverride, ValuePath};
use crate::render::rendered::RenderedChart;

/// Values to set for one render. Each name is set to a marker, by which it can be followed into the output.
#[derive(Clone, Debug)]
pub struct TrialRender {
    switch: Option<ValueOverride>,
    names: Vec<ValuePath>,
}

/// Values that stop some hazards when they are set together.
#[derive(Clone, Debug)]
pub struct ValuesFix {
    pub switch: Option<ValueOverride>,
    pub replacements: Vec<ExistingObject>,
    pub stops: BTreeSet<RenderIssue>,
}

impl TrialRender {
    pub fn each_alone(candidate_values: &CandidateValues) -> Vec<TrialRender> {
        candidate_values.unset.iter().map(|path| TrialRender { switch: None, names: vec![path.clone()] }).collect()
    }

    /// Each switch, with the names beside and below it that did nothing alone.
    pub fn with_switches(candidate_values: &CandidateValues, fixes: &[ValuesFix]) -> Vec<TrialRender> {
        let trial = |switch: &ValueOverride| {
            let (_, section) = switch.path.0.split_last()?;
            let idle = candidate_values.unset.iter().filter(|path| !fixes.iter().any(|fix| fix.sets(path)));
            let names: Vec<_> = idle.filter(|path| path.0.starts_with(section)).cloned().collect();
            (!names.is_empty()).then(|| TrialRender { switch: Some(switch.clone()), names })
        };
        candidate_values.switches.iter().filter_map(trial).collect()
    }

    pub fn overrides(&self) -> Vec<ValueOverride> {
        let names = self.markers().map(|(path, marker)| ValueOverride { path: path.clone(), to: SetTo::Text(marker) });
        self.switch.iter().cloned().chain(names).collect()
    }

    fn markers(&self) -> impl Iterator<Item = (&ValuePath, Name)> {
        self.names.iter().enumerate().map(|(index, path)| (path, format!("syncproof-trial-{index}").into()))
    }

    /// `None` if the render with these settings has all the hazards of the baseline.
    pub fn evaluate(
        &self,
        baseline: &RenderedChart,
        issues: &BTreeSet<RenderIssue>,
        tried: &RenderedChart,
    ) -> Option<ValuesFix> {
        let stops: BTreeSet<_> = issues.iter().filter(|issue| issue.is_gone(baseline, tried)).cloned().collect();
        let is_used = |marker: &Name| tried.values().flat_map(|user| &user.uses).any(|used| used.target.name == marker);
        // A switch removes the Secret by itself, so only a reference shows which name takes its place.
        let markers: Vec<_> = self.markers().filter(|(_, marker)| self.switch.is_none() || is_used(marker)).collect();
        let replacements = key_mapping::follow(baseline, tried, &markers, &stops);
        (!stops.is_empty() && !replacements.is_empty()).then(|| ValuesFix {
            switch: self.switch.clone(),
            replacements,
            stops,
        })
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

/// Few cures that together stop all that any of them stops, with a name for each new Secret.
pub fn choose_fixes(mut fixes: Vec<ValuesFix>) -> Vec<ValuesFix> {
    let (mut chosen, mut stopped) = (Vec::<ValuesFix>::new(), BTreeSet::new());
    // Of equals the last is taken, which should be the first that was tried.
    fixes.reverse();
    while let Some(best) = fixes.iter().max_by_key(|fix| fix.stops.difference(&stopped).count())
        && !best.stops.is_subset(&stopped)
    {
        stopped.extend(best.stops.iter().cloned());
        chosen.push(best.clone());
    }
    chosen.sort_by(|a, b| a.stops.cmp(&b.stops));

    // Values that replace parts of one Secret share a new one, unless they want different things under one key.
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
