//! Searches for the values that make a chart render the same each time. It tries names, then switches that stop
//! generating, then other switches and choices. Each step builds on the values that the earlier ones confirmed.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::analyse::ChartAnalysis;
use super::candidates::{Candidates, Guess};
use super::content::find_content_values;
use super::cure::{Cure, Rejection, overrides};
use super::fixes::{Trial, ValuesFix, choose};
use super::flaws::issued;
use super::issues::{IssueKind, RenderIssue, users};
use super::renders::{ChartRenderer, Compared, in_parallel};
use super::side_effects::side_effect;
use super::trials::{MAX_TRIALS, Outcome, Reduced, Settings, Trials, sound};
use crate::model::ObjectKey;
use crate::render::error::RenderError;
use crate::render::overrides::{ValueOverride, ValuePath};

pub async fn search_cure(renderer: ChartRenderer<'_>, analysis: &ChartAnalysis) -> Result<Cure, RenderError> {
    if analysis.issues.is_empty() {
        return Ok(Cure::none(analysis));
    }
    let (count, mut candidates, mut half_cures) = (Cell::new(0), Candidates::of(renderer.chart), BTreeMap::new());
    let ChartAnalysis { baseline, issues, hook_drift, .. } = analysis;
    let baseline = Compared { rendered: baseline.clone(), issues: issues.clone(), hook_drift: hook_drift.clone() };
    let from_baseline = || Trials::new(renderer, Vec::new(), baseline.clone(), &count);
    let Search { trials, mut cure, .. } = loop {
        let mut search = Search { renderer, count: &count, trials: from_baseline(), cure: Cure::default() };
        search.run(&candidates).await?;
        let found = search.half_cures(analysis);
        if found.is_empty() {
            break search;
        }
        candidates.excluded.extend(found.keys().map(|setting| setting.path.clone()));
        half_cures.extend(found);
    };

    cure.rejected.extend(half_cures);
    cure.rejected.retain(|tried, _| !cure.fixes.iter().any(|fix| fix.setting.path == tried.path));
    cure.is_cut_short = count.get() > MAX_TRIALS;
    cure.content = find_content_values(renderer, &cure.overrides(), &trials.current).await?;
    if !cure.fixes.is_empty() {
        cure.alternatives = alternatives(&from_baseline(), &candidates, &cure).await?;
    }
    Ok(Cure { rendered: trials.current.rendered, remaining: trials.current.issues, ..cure })
}

struct Search<'a> {
    renderer: ChartRenderer<'a>,
    count: &'a Cell<usize>,
    /// On top of the fixes in `cure`.
    trials: Trials<'a>,
    cure: Cure,
}

impl Search<'_> {
    async fn run(&mut self, candidates: &Candidates<'_>) -> Result<(), RenderError> {
        for group in [candidates.names(false), candidates.names(true), candidates.stop_switches()] {
            if self.is_done() {
                return Ok(());
            }
            let (accepted, rejected) = self.trials.accept(self.not_chosen(group)).await?;
            self.adopt(accepted).await?;
            // A value may have been rejected only because of another one, which has turned out to be unnecessary.
            self.try_each(rejected, |_| vec![Vec::new()]).await?;
        }
        for kind in [Guess::UseExisting, Guess::CertManager, Guess::Other] {
            let guesses = candidates.guesses(kind, &self.trials.current);
            // A switch may drop a Secret that a name from another section must then replace.
            let companions = |switch: &_| vec![candidates.names_beside(switch), Vec::new(), candidates.names(false)];
            self.try_each(self.not_chosen(guesses), companions).await?;
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.trials.current.issues.is_empty()
    }

    fn not_chosen(&self, mut settings: Settings) -> Settings {
        settings.retain(|setting| !self.cure.fixes.iter().any(|fix| fix.setting.path == setting.path));
        settings
    }

    /// Tries each of `settings` in its own renders, with each of its groups of `companions` until one works.
    async fn try_each(
        &mut self,
        settings: Settings,
        companions: impl Fn(&ValueOverride) -> Vec<Settings>,
    ) -> Result<(), RenderError> {
        if self.is_done() {
            return Ok(());
        }
        let probe = async |setting: &ValueOverride| {
            let mut tried: Vec<(Settings, Outcome)> = Vec::new();
            for names in companions(setting) {
                let names = self.not_chosen(names).into_iter();
                let names = names.filter(|name| !self.cure.rejects(&name.path) || tried.is_empty());
                let (group, outcome) = self.trials.attempt_with(setting, names.collect()).await?;
                if sound(&outcome).is_some() {
                    return Ok((group, outcome));
                }
                let is_useless = outcome.as_ref().as_ref().is_ok_and(|trial| trial.gone.is_empty());
                tried.push((group, outcome));
                if is_useless {
                    break;
                }
            }
            Ok(tried.swap_remove(0))
        };
        for (setting, (group, outcome)) in settings.iter().zip(in_parallel(settings.iter().map(probe)).await?) {
            self.cure.rejected.extend(rejection(setting, &outcome).map(|why| (setting.clone(), why)));
            let helps = |trial: &Trial| trial.gone.iter().any(|issue| issue.is_among(&self.trials.current.issues));
            if sound(&outcome).is_some_and(helps) && !self.not_chosen(vec![setting.clone()]).is_empty() {
                self.adopt(self.not_chosen(group)).await?;
            }
        }
        Ok(())
    }

    /// Adds to the cure those of `settings` that stop an issue, if a comparison of renders confirms it.
    async fn adopt(&mut self, settings: Settings) -> Result<(), RenderError> {
        let Some(reduced) = self.trials.reduce(settings).await? else { return Ok(()) };
        if !self.adopt_together(&reduced).await? && reduced.settings.len() > 1 {
            // One value that is no cure must not cost the others.
            for setting in reduced.settings {
                Box::pin(self.adopt(vec![setting])).await?;
            }
        }
        Ok(())
    }

    /// Returns whether the values were added to the cure.
    async fn adopt_together(&mut self, Reduced { settings, outcome, without }: &Reduced) -> Result<bool, RenderError> {
        let (Some(trial), before) = (sound(outcome), &self.trials.current) else { return Ok(false) };
        let without = Vec::from_iter(without.iter().map(|outcome| outcome.as_ref().as_ref().ok()));
        let Some(new) = trial.fixes(&before.rendered, settings, &without) else { return Ok(false) };
        let kept_names = &trial.kept_names | &unread_secrets(before, trial, &new);
        let mut fixes = self.cure.fixes.clone();
        choose(&mut fixes, new);
        let Some((after, manifests)) = self.renderer.confirm(&overrides(&fixes), before).await? else {
            return Ok(false);
        };
        if let Some((object, field)) = side_effect(self.renderer, before, (&after, &manifests), &fixes)? {
            // Of several values, the switches are the likelier cause. A later trial of one alone may replace this.
            let has_switch = settings.iter().any(|setting| setting.trial_name().is_none());
            for setting in settings.iter().filter(|setting| setting.trial_name().is_none() || !has_switch) {
                self.cure.rejected.insert(setting.clone(), Rejection::SideEffect(object.clone(), field.clone()));
            }
            return Ok(false);
        }
        self.trials = Trials::new(self.renderer, overrides(&fixes), after, self.count);
        self.cure.fixes = fixes;
        self.cure.kept_names.extend(kept_names);
        Ok(true)
    }

    /// The chosen values that pin one copy of a generated value, while another copy still differs between renders.
    fn half_cures(&self, analysis: &ChartAnalysis) -> BTreeMap<ValueOverride, Rejection> {
        let half_cure = |fix: &ValuesFix| {
            let is_copy = |left: &&RenderIssue| fix.stops.iter().any(|issue| analysis.copies.are_related(issue, left));
            let left = self.trials.current.differences().find(is_copy)?;
            Some((fix.tried(), Rejection::HalfCure(left.object.clone())))
        };
        self.cure.fixes.iter().filter_map(half_cure).collect()
    }
}

/// The Secrets that no object of the chart refers to, and that a switch stops it from generating. They may be read
/// through the API, under the same names.
fn unread_secrets(before: &Compared, trial: &Trial, fixes: &[ValuesFix]) -> BTreeSet<ObjectKey> {
    let stopped = fixes.iter().filter(|fix| fix.replacement.is_none()).flat_map(|fix| &fix.stops);
    let is_replaced = |name: &ObjectKey| fixes.iter().filter_map(ValuesFix::new_secret).any(|new| new.object == *name);
    let is_issued = issued(&trial.rendered) != issued(&before.rendered);
    let secrets = stopped.filter(|issue| issue.kind != IssueKind::Renamed && !is_issued).map(|issue| &issue.object);
    let unread = secrets.filter(|name| users(&before.rendered, name).next().is_none() && !is_replaced(name));
    unread.filter(|name| !trial.rendered.contains_key(name)).cloned().collect()
}

/// Why a value that might have been a cure is not. `None` for a guess that would not have helped anyway.
fn rejection(setting: &ValueOverride, outcome: &Outcome) -> Option<Rejection> {
    match outcome.as_ref() {
        Err(message) => {
            setting.trial_name().filter(|_| !message.is_empty()).map(|_| Rejection::Refused(message.clone()))
        }
        Ok(Trial { flaw, gone, .. }) => {
            flaw.clone().filter(|flaw| !gone.is_empty() || flaw.involves(setting)).map(Rejection::Flawed)
        }
    }
}

/// The names that were not chosen, but that would replace an object with an issue too.
async fn alternatives(
    trials: &Trials<'_>,
    candidates: &Candidates<'_>,
    cure: &Cure,
) -> Result<BTreeSet<ValuePath>, RenderError> {
    let mut others = candidates.names.clone();
    others.retain(|name| !cure.helps(&name.path) && !cure.rejects(&name.path));
    let outcome = trials.attempt(others.clone()).await?;
    Ok(sound(&outcome).map(|trial| trial.replacing_names(&trials.current.rendered, &others)).unwrap_or_default())
}
