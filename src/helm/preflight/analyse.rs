//! Renders a chart repeatedly to find what differs between renders, then tries values that might stop the differences.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};

use super::fixes::{TrialRender, ValuesFix, choose_fixes};
use super::issues::{IssueKind, RenderIssue, issues};
use crate::model::ObjectKey;
use crate::observe::key::HmacKey;
use crate::observe::progress::Progress;
use crate::render::chart::Chart;
use crate::render::error::RenderError;
use crate::render::overrides::{ValueOverride, ValuePath};
use crate::render::programs::cores;
use crate::render::rendered::RenderedChart;
use crate::render::renderer::await_second_after;

const MAX_PARALLEL_RENDERS: usize = 4;

pub struct ChartAnalysis {
    pub renders: u8,
    pub baseline: RenderedChart,
    pub issues: BTreeSet<RenderIssue>,
    /// Every fix that worked in a trial render, whether or not it was chosen.
    pub all_fixes: Vec<ValuesFix>,
    pub chosen: Vec<ValuesFix>,
    /// The issues that remain with all chosen fixes applied, or the error if the chart rejects that combination.
    pub remaining: Result<BTreeSet<RenderIssue>, RenderError>,
    /// The Secrets that the chart stops rendering once the chosen fixes are applied.
    pub dropped: Vec<ObjectKey>,
}

impl ChartAnalysis {
    pub fn overrides(&self) -> Vec<ValueOverride> {
        self.chosen.iter().flat_map(ValuesFix::overrides).collect()
    }

    /// Whether all renders are the same. Hooks may still be an issue.
    pub fn is_stable(&self) -> bool {
        self.issues.iter().all(|issue| issue.kind == IssueKind::Hook)
    }

    /// Whether no issue remains once the chosen fixes are applied.
    pub fn is_fixed(&self) -> bool {
        self.remaining.as_ref().is_ok_and(BTreeSet::is_empty)
    }

    /// Whether setting that value stopped an issue in any trial render.
    pub fn helps(&self, path: &ValuePath) -> bool {
        self.all_fixes.iter().any(|fix| fix.sets(path))
    }

    pub fn fix_of(&self, issue: &RenderIssue) -> Option<&ValuesFix> {
        self.chosen.iter().find(|fix| fix.stops.contains(issue))
    }

    /// Whether the issue is gone when all chosen fixes are applied. Some issues, such as a Secret's checksum, go away
    /// only then.
    pub fn is_stopped(&self, issue: &RenderIssue) -> bool {
        let is_same = |other: &RenderIssue| {
            other == issue || (other.kind == IssueKind::Renamed && issue.kind == IssueKind::Renamed)
        };
        self.remaining.as_ref().is_ok_and(|remaining| !remaining.iter().any(is_same))
    }
}

pub async fn analyse_chart(
    chart: &Chart,
    renders: u8,
    key: &HmacKey,
    progress: &dyn Progress,
) -> Result<ChartAnalysis, RenderError> {
    let renderer = Renderer { chart, key, progress };
    progress.set_message(&format!("Rendering {}", chart.name));
    let (baseline, issues) = renderer.compare(&[], renders).await?;
    let mut all_fixes = Vec::new();
    if !issues.is_empty() {
        all_fixes = renderer.try_all(TrialRender::each_alone(&chart.candidate_values), &baseline, &issues).await?;
        all_fixes.extend(
            renderer
                .try_all(TrialRender::with_switches(&chart.candidate_values, &all_fixes), &baseline, &issues)
                .await?,
        );
    }
    let chosen = choose_fixes(all_fixes.clone());
    let remaining = Ok(issues.clone());
    let mut analysis = ChartAnalysis { renders, baseline, issues, all_fixes, chosen, remaining, dropped: Vec::new() };
    if !analysis.chosen.is_empty() {
        progress.set_message("Rendering with all values that helped");
        analysis.remaining = match renderer.compare(&analysis.overrides(), renders).await {
            Ok((fixed, issues)) => {
                let dropped = analysis.baseline.keys().filter(|name| name.is_secret() && !fixed.contains_key(name));
                analysis.dropped = dropped.cloned().collect();
                Ok(issues)
            }
            Err(error) if error.rejects_values() => Err(error),
            Err(error) => return Err(error),
        };
    }
    Ok(analysis)
}

struct Renderer<'a> {
    chart: &'a Chart,
    key: &'a HmacKey,
    progress: &'a dyn Progress,
}

impl Renderer<'_> {
    /// Renders the chart `renders` times. Returns the first render and the issues that the renders show.
    async fn compare(
        &self,
        overrides: &[ValueOverride],
        renders: u8,
    ) -> Result<(RenderedChart, BTreeSet<RenderIssue>), RenderError> {
        let render = || self.chart.render(self.key, overrides);
        let first = render().await?;
        await_second_after(jiff::Timestamp::now()).await;
        let others: Vec<_> = stream::iter(1..renders).map(|_| render()).buffered(parallelism()).try_collect().await?;
        let issues = issues(&first, &others);
        Ok((first, issues))
    }

    async fn try_all(
        &self,
        trials: Vec<TrialRender>,
        baseline: &RenderedChart,
        issues: &BTreeSet<RenderIssue>,
    ) -> Result<Vec<ValuesFix>, RenderError> {
        let try_one = async |(index, trial): (usize, &TrialRender)| {
            self.progress.set_message(&format!("Trying the chart's values, {} of {}", index + 1, trials.len()));
            match self.chart.render(self.key, &trial.overrides()).await {
                Ok(tried) => Ok(trial.evaluate(baseline, issues, &tried)),
                Err(error) if error.rejects_values() => Ok(None),
                Err(error) => Err(error),
            }
        };
        let results = stream::iter(trials.iter().enumerate()).map(try_one).buffered(parallelism());
        results.try_filter_map(async |fix| Ok(fix)).try_collect().await
    }
}

fn parallelism() -> usize {
    cores().min(MAX_PARALLEL_RENDERS)
}
