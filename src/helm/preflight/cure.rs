//! The result of the search: the values to set, what they need, and what they leave.

use std::collections::{BTreeMap, BTreeSet};

use super::analyse::ChartAnalysis;
use super::content::ContentValues;
use super::fixes::ValuesFix;
use super::flaws::{Flaw, issued};
use super::issues::RenderIssue;
use crate::model::ObjectKey;
use crate::render::overrides::{ValueOverride, ValuePath};
use crate::render::rendered::{Field, RenderedChart};

#[derive(Default)]
pub struct Cure {
    pub fixes: Vec<ValuesFix>,
    /// A render with all fixes, and the issues that a comparison of such renders still shows.
    pub rendered: RenderedChart,
    pub remaining: BTreeSet<RenderIssue>,
    /// The Secrets and claims that the chart stops rendering, and that must go on existing under the same names.
    pub kept_names: BTreeSet<ObjectKey>,
    /// The values that would stop more of the remaining issues, if they held the secrets themselves.
    pub content: ContentValues,
    /// The names that would work in place of chosen ones.
    pub alternatives: BTreeSet<ValuePath>,
    pub rejected: BTreeMap<ValueOverride, Rejection>,
    /// The search reached its limit of renders.
    pub is_cut_short: bool,
}

/// Why a value is not offered. Each message completes "With it, …".
#[derive(Clone, Debug, thiserror::Error)]
pub enum Rejection {
    #[error("the chart fails: {0}")]
    Refused(String),
    #[error(transparent)]
    Flawed(Flaw),
    #[error("one copy of a generated value stays the same, while {} goes on changing", .0.local())]
    HalfCure(ObjectKey),
    #[error("{} also changes in {}", .0.local(), .1)]
    SideEffect(ObjectKey, Field),
}

impl Cure {
    /// No value is set.
    pub fn none(analysis: &ChartAnalysis) -> Self {
        Self { rendered: analysis.baseline.clone(), remaining: analysis.issues.clone(), ..Self::default() }
    }

    pub fn overrides(&self) -> Vec<ValueOverride> {
        overrides(&self.fixes)
    }

    pub fn is_complete(&self) -> bool {
        self.remaining.is_empty()
    }

    /// Some issues, such as a Secret's checksum, are stopped by no single fix, but by all of them together.
    pub fn stops(&self, issue: &RenderIssue) -> bool {
        !issue.is_among(&self.remaining)
    }

    pub fn stopped_by(&self, issue: &RenderIssue) -> impl Iterator<Item = &ValuePath> {
        let fixes = self.fixes.iter().filter(|fix| self.stops(issue) && issue.is_among(&fix.stops));
        fixes.map(|fix| &fix.setting.path)
    }

    pub fn helps(&self, path: &ValuePath) -> bool {
        self.alternatives.contains(path) || self.fixes.iter().any(|fix| fix.setting.path == *path)
    }

    pub fn rejects(&self, path: &ValuePath) -> bool {
        self.rejected.keys().any(|tried| tried.path == *path)
    }

    /// The Secrets that cert-manager writes only with the fixes.
    pub fn issued(&self, analysis: &ChartAnalysis) -> BTreeSet<ObjectKey> {
        &issued(&self.rendered) - &issued(&analysis.baseline)
    }

    /// The objects that the chart renders only without the fixes.
    pub fn dropped<'a>(&'a self, analysis: &'a ChartAnalysis) -> impl Iterator<Item = &'a ObjectKey> {
        analysis.baseline.keys().filter(|name| !self.rendered.contains_key(name))
    }
}

pub fn overrides(fixes: &[ValuesFix]) -> Vec<ValueOverride> {
    fixes.iter().map(|fix| fix.setting.clone()).collect()
}
