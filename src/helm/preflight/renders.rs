//! Renders a chart once, or several times to compare the results.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use zeroize::Zeroizing;

use super::issues::{RenderIssue, hook_drift, issues};
use crate::observe::key::HmacKey;
use crate::observe::progress::Progress;
use crate::render::chart::Chart;
use crate::render::error::RenderError;
use crate::render::overrides::ValueOverride;
use crate::render::programs::cores;
use crate::render::rendered::RenderedChart;
use crate::render::renderer::await_second_after;

const MAX_PARALLEL_RENDERS: usize = 4;

#[derive(Clone, Copy)]
pub struct ChartRenderer<'a> {
    pub chart: &'a Chart,
    pub key: &'a HmacKey,
    /// How many renders a comparison takes.
    pub renders: u8,
    pub progress: &'a dyn Progress,
}

/// The first of several renders with the same values, and the issues that they show.
#[derive(Clone)]
pub struct Compared {
    pub rendered: RenderedChart,
    pub issues: BTreeSet<RenderIssue>,
    /// See [`hook_drift`].
    pub hook_drift: BTreeSet<RenderIssue>,
}

impl Compared {
    pub fn differences(&self) -> impl Iterator<Item = &RenderIssue> {
        self.issues.iter().chain(&self.hook_drift)
    }
}

impl ChartRenderer<'_> {
    pub async fn render(&self, overrides: &[ValueOverride]) -> Result<RenderedChart, RenderError> {
        self.chart.parse(self.key, &self.chart.manifests(overrides).await?)
    }

    /// Also returns the text of the first render.
    pub async fn compare(&self, overrides: &[ValueOverride]) -> Result<(Compared, Zeroizing<String>), RenderError> {
        let manifests = self.chart.manifests(overrides).await?;
        let rendered_at = jiff::Timestamp::now();
        let rendered = self.chart.parse(self.key, &manifests)?;
        await_second_after(rendered_at).await;
        let others = in_parallel((1..self.renders).map(|_| self.render(overrides))).await?;
        let (issues, hook_drift) = (issues(&rendered, &others), hook_drift(&rendered, &others));
        Ok((Compared { rendered, issues, hook_drift }, manifests))
    }

    /// Like [`Self::compare`], but `None` if the chart refuses these values, or if they cause an issue that `before`
    /// does not have.
    pub async fn confirm(
        &self,
        overrides: &[ValueOverride],
        before: &Compared,
    ) -> Result<Option<(Compared, Zeroizing<String>)>, RenderError> {
        self.progress.set_message("Comparing renders with the values that helped");
        let compared = refusable(self.compare(overrides).await)?.ok();
        Ok(compared.filter(|(after, _)| after.issues.iter().all(|issue| issue.is_among(&before.issues))))
    }
}

/// Separates a chart's refusal of some values, with its message, from an error that ends the search.
pub fn refusable<T>(result: Result<T, RenderError>) -> Result<Result<T, String>, RenderError> {
    match result {
        Err(RenderError::RenderFailed(_, message) | RenderError::InvalidOutput(_, message)) => Ok(Err(message)),
        result => result.map(Ok),
    }
}

pub async fn in_parallel<T>(
    renders: impl IntoIterator<Item = impl Future<Output = Result<T, RenderError>>>,
) -> Result<Vec<T>, RenderError> {
    stream::iter(renders).buffered(cores().min(MAX_PARALLEL_RENDERS)).try_collect().await
}
