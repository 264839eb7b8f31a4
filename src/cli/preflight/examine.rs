//! Renders a chart until it is known what drifts and what stops that.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};

use crate::checks::chart::{Cure, Hazard, Trial, choose, hazards};
use crate::cli::progress::Progress;
use crate::model::{ObjectName, Rendering, Setting};
use crate::observe::chart::{Chart, ChartError, Digester};

const MAX_PARALLEL_RENDERS: usize = 4;

pub struct Examination {
    pub renders: u8,
    pub baseline: Rendering,
    pub hazards: BTreeSet<Hazard>,
    /// Every cure that was found, needed or not.
    pub working: Vec<Cure>,
    pub chosen: Vec<Cure>,
    /// The hazards of renders with all chosen cures, or why the chart refuses them together.
    pub remaining: Result<BTreeSet<Hazard>, ChartError>,
    /// The Secrets that those renders no longer hold.
    pub dropped: Vec<ObjectName>,
}

impl Examination {
    pub fn settings(&self) -> Vec<Setting> {
        self.chosen.iter().flat_map(Cure::settings).collect()
    }
}

pub async fn examine(chart: &Chart, renders: u8) -> Result<Examination, ChartError> {
    let renderer = Renderer { chart, digester: Digester::new()?, progress: Progress::start() };
    renderer.progress.say(format!("Rendering {}", chart.name));
    let (baseline, hazards) = renderer.compare(&[], renders).await??;
    let mut working = Vec::new();
    if !hazards.is_empty() {
        working = renderer.try_all(Trial::each_alone(&chart.levers), &baseline, &hazards).await?;
        working.extend(renderer.try_all(Trial::with_switches(&chart.levers, &working), &baseline, &hazards).await?);
    }
    let (chosen, remaining) = (choose(working.clone()), Ok(hazards.clone()));
    let mut found = Examination { renders, baseline, hazards, working, chosen, remaining, dropped: Vec::new() };
    if !found.chosen.is_empty() {
        renderer.progress.say("Rendering with all values that helped");
        found.remaining = renderer.compare(&found.settings(), renders).await?.map(|(cured, hazards)| {
            let dropped = found.baseline.keys().filter(|name| name.is_secret() && !cured.contains_key(name));
            found.dropped = dropped.cloned().collect();
            hazards
        });
    }
    Ok(found)
}

struct Renderer<'a> {
    chart: &'a Chart,
    digester: Digester,
    progress: Progress,
}

impl Renderer<'_> {
    /// The inner error is the chart's refusal of the values.
    async fn compare(
        &self,
        settings: &[Setting],
        renders: u8,
    ) -> Result<Result<(Rendering, BTreeSet<Hazard>), ChartError>, ChartError> {
        let render = || self.chart.render(&self.digester, settings);
        let first = match render().await? {
            Ok(first) => first,
            Err(refusal) => return Ok(Err(refusal)),
        };
        // A chart that writes the time does so to the second, so the other renders start in the next one.
        let elapsed = u64::from(jiff::Timestamp::now().subsec_millisecond().unsigned_abs());
        tokio::time::sleep(Duration::from_millis(1010 - elapsed)).await;
        let others: Vec<_> = stream::iter(1..renders).map(|_| render()).buffered(parallelism()).try_collect().await?;
        Ok(others.into_iter().collect::<Result<Vec<_>, _>>().map(|others| {
            let hazards = hazards(&first, &others);
            (first, hazards)
        }))
    }

    async fn try_all(
        &self,
        trials: Vec<Trial>,
        baseline: &Rendering,
        hazards: &BTreeSet<Hazard>,
    ) -> Result<Vec<Cure>, ChartError> {
        let try_one = async |(index, trial): (usize, &Trial)| {
            self.progress.say(format!("Trying the chart's values, {} of {}", index + 1, trials.len()));
            let tried = self.chart.render(&self.digester, &trial.settings()).await?;
            // A value that the chart refuses is no cure.
            Ok(tried.ok().and_then(|tried| trial.judge(baseline, hazards, &tried)))
        };
        let results = stream::iter(trials.iter().enumerate()).map(try_one).buffered(parallelism());
        results.try_filter_map(async |cure| Ok(cure)).try_collect().await
    }
}

fn parallelism() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(MAX_PARALLEL_RENDERS)
}
