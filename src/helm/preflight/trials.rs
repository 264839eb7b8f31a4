//! Trial renders: finds the values that a chart accepts together, and the fewest of them that stop the same issues.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::fixes::Trial;
use super::flaws::{Change, Flaw};
use super::renders::{ChartRenderer, Compared, in_parallel, refusable};
use crate::render::error::RenderError;
use crate::render::overrides::ValueOverride;

pub const MAX_TRIALS: usize = 200;
/// Of the values that the chart refuses one by one, this many are also tried in pairs.
const MAX_PAIRED: usize = 4;

pub type Settings = Vec<ValueOverride>;
/// The error is the chart's refusal, redacted.
pub type Outcome = Rc<Result<Trial, String>>;

/// Trial renders on top of the same values. Each set of values is rendered only once.
pub struct Trials<'a> {
    renderer: ChartRenderer<'a>,
    /// The values that are chosen already, and their render.
    chosen: Settings,
    pub current: Compared,
    outcomes: RefCell<BTreeMap<Settings, Outcome>>,
    /// Counts the trials of the whole search.
    count: &'a Cell<usize>,
}

/// The fewest values that stop some issues.
pub struct Reduced {
    pub settings: Settings,
    pub outcome: Outcome,
    /// For each setting, the outcome of the others alone.
    pub without: Vec<Outcome>,
}

impl<'a> Trials<'a> {
    pub fn new(renderer: ChartRenderer<'a>, chosen: Settings, current: Compared, count: &'a Cell<usize>) -> Self {
        let unchanged = Trial { rendered: current.rendered.clone(), ..Trial::default() };
        let outcomes = RefCell::new([(Vec::new(), Rc::new(Ok(unchanged)))].into());
        Self { renderer, chosen, current, outcomes, count }
    }

    pub async fn attempt(&self, mut settings: Settings) -> Result<Outcome, RenderError> {
        settings.sort();
        if let Some(known) = self.outcomes.borrow().get(&settings) {
            return Ok(known.clone());
        }
        self.count.set(self.count.get() + 1);
        if self.count.get() > MAX_TRIALS {
            return Ok(Rc::new(Err(String::new())));
        }
        self.renderer.progress.set_message(&format!("Trying the chart's values, render {}", self.count.get()));
        let rendered = refusable(self.renderer.render(&[&self.chosen[..], &settings].concat()).await)?;
        let outcome = Rc::new(rendered.map(|rendered| {
            let Compared { rendered: before, issues, .. } = &self.current;
            let change = Change { before, after: &rendered, settings: &settings };
            let gone = issues.iter().filter(|issue| issue.is_gone(before, &rendered)).cloned().collect();
            Trial { gone, flaw: change.flaw(), kept_names: change.kept_names(), rendered }
        }));
        self.outcomes.borrow_mut().insert(settings, outcome.clone());
        Ok(outcome)
    }

    /// Tries `setting` with `names`. After a flaw, it tries again with only the names that replace an object with an
    /// issue, because one of the others may be the cause. Also returns the values of the last trial.
    pub async fn attempt_with(
        &self,
        setting: &ValueOverride,
        mut names: Settings,
    ) -> Result<(Settings, Outcome), RenderError> {
        names.push(setting.clone());
        if let Ok(trial @ Trial { flaw: Some(_), .. }) = self.attempt(names.clone()).await?.as_ref() {
            let replacing = trial.replacing_names(&self.current.rendered, &names);
            names.retain(|name| name == setting || replacing.contains(&name.path));
        }
        Ok((names.clone(), self.attempt(names).await?))
    }

    /// Splits `group` into the values that work together without a flaw, and the rest.
    pub async fn accept(&self, group: Settings) -> Result<(Settings, Settings), RenderError> {
        let (mut accepted, mut rejected, mut pending) = (Settings::new(), Settings::new(), vec![group]);
        while let Some(mut group) = pending.pop() {
            let outcome = self.attempt([&accepted[..], &group].concat()).await?;
            if sound(&outcome).is_some() {
                accepted.append(&mut group);
            } else if group.len() <= 1 {
                rejected.append(&mut group);
            } else {
                let (suspects, others): (Settings, _) = group.iter().cloned().partition(|it| blames(&outcome, it));
                let is_split = !suspects.is_empty() && !others.is_empty();
                pending.extend(if is_split { [suspects, others] } else { [group.split_off(group.len() / 2), group] });
            }
        }
        // A value may need one that was accepted after it, or two values may need each other.
        let paired = &rejected[..rejected.len().min(MAX_PAIRED)];
        let pairs =
            paired.iter().enumerate().flat_map(|(at, a)| paired[..at].iter().map(|b| vec![a.clone(), b.clone()]));
        for mut retried in rejected.iter().map(|setting| vec![setting.clone()]).chain(pairs) {
            retried.retain(|setting| !accepted.contains(setting));
            if sound(&self.attempt([&accepted[..], &retried].concat()).await?).is_some() {
                accepted.append(&mut retried);
            }
        }
        rejected.retain(|setting| !accepted.contains(setting));
        Ok((accepted, rejected))
    }

    /// `None` if `settings` stop no issue, or have a flaw.
    pub async fn reduce(&self, settings: Settings) -> Result<Option<Reduced>, RenderError> {
        let all = self.attempt(settings.clone()).await?;
        let Some(all) = sound(&all).filter(|trial| !trial.gone.is_empty()) else { return Ok(None) };
        let replacing = all.replacing_names(&self.current.rendered, &settings);
        let (likely, unlikely): (Settings, Settings) =
            settings.into_iter().partition(|it| it.trial_name().is_none() || replacing.contains(&it.path));
        let mut settings = [self.needed(likely.clone(), unlikely, all).await?, likely].concat();
        loop {
            let outcome = self.attempt(settings.clone()).await?;
            let Some(goal) = sound(&outcome) else { return Ok(None) };
            let except = |spare: &[&ValueOverride]| -> Settings {
                settings.iter().filter(|setting| !spare.contains(setting)).cloned().collect()
            };
            let without = in_parallel(settings.iter().map(|setting| self.attempt(except(&[setting])))).await?;
            // A name is kept even if a switch works alone, because a new name is safer than the chart's own.
            let is_as_good = |other: &Outcome| {
                sound(other)
                    .is_some_and(|it| it.gone.is_superset(&goal.gone) && it.kept_names.is_subset(&goal.kept_names))
            };
            let spare: Vec<_> = settings.iter().zip(&without).filter(|(_, it)| is_as_good(it)).map(|it| it.0).collect();
            let Some(last) = spare.last() else { return Ok(Some(Reduced { settings, outcome, without })) };
            // Two values may each be spare only while the other one is set.
            settings = if is_as_good(&self.attempt(except(&spare)).await?) { except(&spare) } else { except(&[last]) };
        }
    }

    /// The values of `extra` that `base` needs to stop the same issues as `goal`. It halves `extra`, because few are.
    async fn needed(&self, base: Settings, mut extra: Settings, goal: &Trial) -> Result<Settings, RenderError> {
        if extra.is_empty()
            || sound(&self.attempt(base.clone()).await?).is_some_and(|it| it.gone.is_superset(&goal.gone))
        {
            return Ok(Vec::new());
        }
        if extra.len() == 1 {
            return Ok(extra);
        }
        let later = extra.split_off(extra.len() / 2);
        let later = Box::pin(self.needed([&base[..], &extra].concat(), later, goal)).await?;
        Ok([Box::pin(self.needed([&base[..], &later].concat(), extra, goal)).await?, later].concat())
    }
}

/// The trial, if the chart rendered and the render has no flaw.
pub fn sound(outcome: &Outcome) -> Option<&Trial> {
    outcome.as_ref().as_ref().ok().filter(|trial| trial.flaw.is_none())
}

fn blames(outcome: &Outcome, setting: &ValueOverride) -> bool {
    match outcome.as_ref() {
        // A schema's message has slashes in the path.
        Err(message) => message.replace('/', ".").contains(&setting.path.to_string()),
        Ok(trial) => trial.flaw.as_ref().is_some_and(|flaw: &Flaw| flaw.involves(setting)),
    }
}
