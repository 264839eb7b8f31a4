//! Renders a chart repeatedly, to find what differs between renders.

use std::collections::BTreeSet;

use super::copies::Copies;
use super::issues::{IssueKind, RenderIssue};
use super::renders::{ChartRenderer, Compared};
use crate::render::error::RenderError;
use crate::render::rendered::RenderedChart;

pub struct ChartAnalysis {
    pub renders: u8,
    /// The first render with the user's values.
    pub baseline: RenderedChart,
    pub issues: BTreeSet<RenderIssue>,
    pub copies: Copies,
}

impl ChartAnalysis {
    pub async fn of(renderer: ChartRenderer<'_>) -> Result<Self, RenderError> {
        let ChartRenderer { chart, key, renders, progress } = renderer;
        progress.set_message(&format!("Rendering {}", chart.name));
        let (Compared { rendered, issues }, manifests) = renderer.compare(&[]).await?;
        let copies = match issues.is_empty() {
            true => Copies::default(),
            false => Copies::find(key, (&manifests, &chart.namespace), &issues)
                .map_err(|cause| RenderError::InvalidOutput(chart.name.clone(), cause))?,
        };
        Ok(Self { renders, baseline: rendered, issues, copies })
    }

    /// Whether all renders are the same. Hooks may still be an issue.
    pub fn is_stable(&self) -> bool {
        self.issues.iter().all(|issue| issue.kind == IssueKind::Hook)
    }
}
