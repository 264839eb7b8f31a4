//! Which values to try, and what a render with them proves.

use std::collections::BTreeSet;

use super::replacement::{self, Replacement};
use super::{Hazard, pinned_name};
use crate::model::{Levers, Name, Rendering, SetTo, Setting, ValuePath};

/// Values to set for one render. Each name is set to a marker, by which it can be followed into the output.
#[derive(Clone, Debug)]
pub struct Trial {
    switch: Option<Setting>,
    names: Vec<ValuePath>,
}

/// Values that stop some hazards when they are set together.
#[derive(Clone, Debug)]
pub struct Cure {
    pub switch: Option<Setting>,
    pub replacements: Vec<Replacement>,
    pub stops: BTreeSet<Hazard>,
}

impl Trial {
    pub fn each_alone(levers: &Levers) -> Vec<Trial> {
        levers.unset.iter().map(|path| Trial { switch: None, names: vec![path.clone()] }).collect()
    }

    /// Each switch, with the names beside and below it that did nothing alone.
    pub fn with_switches(levers: &Levers, cures: &[Cure]) -> Vec<Trial> {
        let trial = |switch: &Setting| {
            let (_, section) = switch.path.0.split_last()?;
            let idle = levers.unset.iter().filter(|path| !cures.iter().any(|cure| cure.sets(path)));
            let names: Vec<_> = idle.filter(|path| path.0.starts_with(section)).cloned().collect();
            (!names.is_empty()).then(|| Trial { switch: Some(switch.clone()), names })
        };
        levers.switches.iter().filter_map(trial).collect()
    }

    pub fn settings(&self) -> Vec<Setting> {
        let names = self.markers().map(|(path, marker)| Setting { path: path.clone(), to: SetTo::Text(marker) });
        self.switch.iter().cloned().chain(names).collect()
    }

    fn markers(&self) -> impl Iterator<Item = (&ValuePath, Name)> {
        self.names.iter().enumerate().map(|(index, path)| (path, format!("syncproof-trial-{index}").into()))
    }

    /// `None` if the render with these settings has all the hazards of the baseline.
    pub fn judge(&self, baseline: &Rendering, hazards: &BTreeSet<Hazard>, tried: &Rendering) -> Option<Cure> {
        let stops: BTreeSet<_> = hazards.iter().filter(|hazard| hazard.is_gone(baseline, tried)).cloned().collect();
        let is_used = |marker: &Name| tried.values().flat_map(|user| &user.uses).any(|used| used.target.name == marker);
        // A switch removes the Secret by itself, so only a reference shows which name takes its place.
        let markers: Vec<_> = self.markers().filter(|(_, marker)| self.switch.is_none() || is_used(marker)).collect();
        let replacements = replacement::follow(baseline, tried, &markers, &stops);
        (!stops.is_empty() && !replacements.is_empty()).then(|| Cure {
            switch: self.switch.clone(),
            replacements,
            stops,
        })
    }
}

impl Cure {
    pub fn sets(&self, path: &ValuePath) -> bool {
        self.replacements.iter().any(|replacement| replacement.path == *path)
    }

    pub fn settings(&self) -> impl Iterator<Item = Setting> {
        let name = |new: &Replacement| Setting { path: new.path.clone(), to: SetTo::Text(new.object.name.clone()) };
        self.switch.iter().cloned().chain(self.replacements.iter().map(name))
    }
}

/// Few cures that together stop all that any of them stops, with a name for each new Secret.
pub fn choose(mut cures: Vec<Cure>) -> Vec<Cure> {
    let (mut chosen, mut stopped) = (Vec::<Cure>::new(), BTreeSet::new());
    // Of equals the last is taken, which should be the first that was tried.
    cures.reverse();
    while let Some(best) = cures.iter().max_by_key(|cure| cure.stops.difference(&stopped).count())
        && !best.stops.is_subset(&stopped)
    {
        stopped.extend(best.stops.iter().cloned());
        chosen.push(best.clone());
    }
    chosen.sort_by(|a, b| a.stops.cmp(&b.stops));

    // Values that replace parts of one Secret share a new one, unless they want different things under one key.
    let mut named: Vec<Replacement> = Vec::new();
    for new in chosen.iter_mut().flat_map(|cure| &mut cure.replacements).filter(|new| new.object.is_secret()) {
        let clashes = |other: &Replacement| {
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
