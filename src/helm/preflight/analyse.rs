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
    /// See [`hook_drift`](super::issues::hook_drift).
    pub hook_drift: BTreeSet<RenderIssue>,
    pub copies: Copies,
}

impl ChartAnalysis {
    pub async fn of(renderer: ChartRenderer<'_>) -> Result<Self, RenderError> {
        let ChartRenderer { chart, key, renders, progress } = renderer;
        progress.set_message(&format!("Rendering {}", chart.name));
        let (compared, manifests) = renderer.compare(&[]).await?;
        let copies = match compared.issues.is_empty() {
            true => Copies::default(),
            false => Copies::find(key, (&manifests, &chart.namespace), &compared)
                .map_err(|cause| RenderError::InvalidOutput(chart.name.clone(), cause))?,
        };
        let Compared { rendered, issues, hook_drift } = compared;
        Ok(Self { renders, baseline: rendered, issues, hook_drift, copies })
    }

    /// Whether all renders are the same. Hooks may still be an issue.
    pub fn is_stable(&self) -> bool {
        self.issues.iter().all(|issue| issue.kind == IssueKind::Hook)
    }
}
