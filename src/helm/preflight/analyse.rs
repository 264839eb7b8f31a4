//! Renders a chart until it is known what drifts and what stops that.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};

use super::fixes::{TrialRender, ValuesFix, choose_fixes};
use super::issues::{RenderIssue, issues};
use crate::model::ObjectKey;
use crate::observe::key::HmacKey;
use crate::observe::progress::Progress;
use crate::render::chart::Chart;
use crate::render::error::ChartError;
use crate::render::overrides::ValueOverride;
use crate::render::rendered::RenderedChart;

const MAX_PARALLEL_RENDERS: usize = 4;

pub struct ChartAnalysis {
    pub renders: u8,
    pub baseline: RenderedChart,
    pub issues: BTreeSet<RenderIssue>,
    /// Every cure that was found, needed or not.
    pub working: Vec<ValuesFix>,
    pub chosen: Vec<ValuesFix>,
    /// The hazards of renders with all chosen cures, or why the chart refuses them together.
    pub remaining: Result<BTreeSet<RenderIssue>, ChartError>,
    /// The Secrets that those renders no longer hold.
    pub dropped: Vec<ObjectKey>,
}

impl ChartAnalysis {
    pub fn overrides(&self) -> Vec<ValueOverride> {
        self.chosen.iter().flat_map(ValuesFix::overrides).collect()
    }
}

pub async fn analyse_chart(
    chart: &Chart,
    renders: u8,
    key: &HmacKey,
    progress: &dyn Progress,
) -> Result<ChartAnalysis, ChartError> {
    let renderer = Renderer { chart, key, progress };
    progress.say(&format!("Rendering {}", chart.name));
    let (baseline, issues) = renderer.compare(&[], renders).await?;
    let mut working = Vec::new();
    if !issues.is_empty() {
        working = renderer.try_all(TrialRender::each_alone(&chart.candidate_values), &baseline, &issues).await?;
        working.extend(
            renderer.try_all(TrialRender::with_switches(&chart.candidate_values, &working), &baseline, &issues).await?,
        );
    }
    let (chosen, remaining) = (choose_fixes(working.clone()), Ok(issues.clone()));
    let mut found = ChartAnalysis { renders, baseline, issues, working, chosen, remaining, dropped: Vec::new() };
    if !found.chosen.is_empty() {
        progress.say("Rendering with all values that helped");
        found.remaining = match renderer.compare(&found.overrides(), renders).await {
            Ok((fixed, issues)) => {
                let dropped = found.baseline.keys().filter(|name| name.is_secret() && !fixed.contains_key(name));
                found.dropped = dropped.cloned().collect();
                Ok(issues)
            }
            Err(error) if error.rejects_values() => Err(error),
            Err(error) => return Err(error),
        };
    }
    Ok(found)
}

struct Renderer<'a> {
    chart: &'a Chart,
    key: &'a HmacKey,
    progress: &'a dyn Progress,
}

impl Renderer<'_> {
    /// Renders several times. Returns the first render, and how the others differ from it.
    async fn compare(
        &self,
        overrides: &[ValueOverride],
        renders: u8,
    ) -> Result<(RenderedChart, BTreeSet<RenderIssue>), ChartError> {
        let render = || self.chart.render(self.key, overrides);
        let first = render().await?;
        // A chart that writes the time does so to the second, so the other renders start in the next one.
        let elapsed = u64::from(jiff::Timestamp::now().subsec_millisecond().unsigned_abs());
        tokio::time::sleep(Duration::from_millis(1010 - elapsed)).await;
        let others: Vec<_> = stream::iter(1..renders).map(|_| render()).buffered(parallelism()).try_collect().await?;
        let issues = issues(&first, &others);
        Ok((first, issues))
    }

    async fn try_all(
        &self,
        trials: Vec<TrialRender>,
        baseline: &RenderedChart,
        issues: &BTreeSet<RenderIssue>,
    ) -> Result<Vec<ValuesFix>, ChartError> {
        let try_one = async |(index, trial): (usize, &TrialRender)| {
            self.progress.say(&format!("Trying the chart's values, {} of {}", index + 1, trials.len()));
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
    std::thread::available_parallelism().map_or(1, usize::from).min(MAX_PARALLEL_RENDERS)
}
