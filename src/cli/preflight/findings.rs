//! The first part of the text of `preflight`: what differs between renders, and which hooks are in use.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::annotations::RENDER_STABLE;
use crate::api::text;
use crate::cli::text_output::TextOutput;
use crate::decide::argocd::render_stable::is_version;
use crate::helm::preflight::analyse::ChartAnalysis;
use crate::helm::preflight::issues::{IssueKind, RenderIssue, long_lived_users};
use crate::model::ObjectKey;
use crate::render::chart::Chart;

pub fn text_output(chart: &Chart, analysis: &ChartAnalysis) -> TextOutput {
    let mut out = TextOutput::new();
    let (drift, hooks): (Vec<_>, Vec<_>) = analysis.issues.iter().partition(|issue| issue.kind != IssueKind::Hook);
    out.prose(&format!("{} {}: {}", chart.name, chart.version, summary(analysis, &drift, &hooks)));
    if !drift.is_empty() {
        out.section("Differs between renders");
        out.table("  ", ["OBJECT", "WHAT"], rows(analysis, &drift));
    }
    if !hooks.is_empty() {
        out.section("Hooks that each full sync deletes and creates again");
        let row = |issue: &&RenderIssue| {
            let users = long_lived_users(&analysis.baseline, &issue.object).map(ObjectKey::local);
            [issue.object.local(), text::list(users)]
        };
        out.table("  ", ["OBJECT", "USED BY"], hooks.iter().map(row));
    }
    let lookups = chart.templates.lookups(&analysis.baseline);
    if !lookups.is_empty() {
        let effect = match analysis.is_stable() {
            true => ", so a field that `helm install` fills from the cluster may stay empty",
            false => "",
        };
        out.prose(&format!(
            "The chart calls `lookup` in {}. Under Argo CD that finds nothing{effect}.",
            text::list(lookups)
        ));
    }
    if analysis.is_stable() && analysis.baseline.keys().any(ObjectKey::is_secret) {
        let value = if is_version(&chart.version) { &chart.version } else { "true" };
        out.prose(&format!(
            "The render is stable as it is, so the Application may be annotated {RENDER_STABLE}: \"{value}\"."
        ));
    }
    out
}

fn summary(analysis: &ChartAnalysis, drift: &[&RenderIssue], hooks: &[&RenderIssue]) -> String {
    let (keys, others): (Vec<&RenderIssue>, Vec<&RenderIssue>) =
        drift.iter().partition(|issue| issue.is_generated_key());
    let objects = |issues: &[&RenderIssue]| issues.iter().map(|issue| &issue.object).collect::<BTreeSet<_>>().len();
    let mut parts = Vec::new();
    if !keys.is_empty() {
        parts.push(format!("{} in {}", text::count(keys.len(), "key"), text::count(objects(&keys), "Secret")));
    }
    if !others.is_empty() {
        let other = if keys.is_empty() { "field" } else { "other field" };
        parts.push(format!("{} in {}", text::count(others.len(), other), text::count(objects(&others), "object")));
    }
    let renders = match drift.len() {
        0 => {
            let exception = match analysis.hook_drift.is_empty() {
                true => "",
                false => ", apart from hooks that are used only during the sync",
            };
            format!(
                "{} renders of {} are the same{exception}.",
                analysis.renders,
                text::count(analysis.baseline.len(), "object")
            )
        }
        count => format!("{} differ{} between renders.", text::list(parts), if count == 1 { "s" } else { "" }),
    };
    match hooks.len() {
        0 if drift.is_empty() => format!("{renders} No Secret or volume in use is a hook."),
        0 => renders,
        count => format!("{renders} Each full sync deletes {} in use.", text::count(count, "hook")),
    }
}

/// A row for the keys of each Secret, and then a row for the other fields of each cause.
fn rows(analysis: &ChartAnalysis, drift: &[&RenderIssue]) -> Vec<[String; 2]> {
    let mut keys: BTreeMap<&ObjectKey, Vec<&str>> = BTreeMap::new();
    let mut by_cause: BTreeMap<&RenderIssue, Vec<&RenderIssue>> = BTreeMap::new();
    // A checksum does not show what it is the checksum of, so all of them share a row.
    let is_checksum = |issue: &RenderIssue| field_label(issue).starts_with("pod annotation checksum");
    let first_checksum = drift.iter().copied().find(|issue| is_checksum(issue));
    for issue in drift {
        match issue.generated_key() {
            Some(key) => keys.entry(&issue.object).or_default().push(key),
            None => {
                let cause = first_checksum.filter(|_| is_checksum(issue)).unwrap_or(analysis.copies.cause_of(issue));
                by_cause.entry(cause).or_default().push(issue);
            }
        }
    }
    let row = |(cause, issues): (&RenderIssue, Vec<&RenderIssue>)| {
        let objects: BTreeSet<_> = issues.iter().map(|issue| &issue.object).collect();
        let first = issues[0].object.local();
        let objects = if objects.len() == 1 { first } else { format!("{first} and {} more", objects.len() - 1) };
        let labels: BTreeSet<_> = issues.iter().map(|issue| field_label(issue)).collect();
        let last_steps: BTreeSet<_> = labels.iter().filter_map(|label| label.rsplit('.').next()).collect();
        let mut what = match labels.len() {
            1 => text::list(&labels),
            _ if is_checksum(cause) => "checksums in pod annotations".into(),
            _ => text::list(last_steps),
        };
        if issues.len() > 1 {
            what += &format!(" ({} fields)", issues.len());
        }
        if let Some(key) = cause.generated_key() {
            what += &format!(", from {key} of {}", cause.object.local());
        }
        [objects, what]
    };
    keys.into_iter()
        .map(|(secret, keys)| [secret.local(), keys.join(", ")])
        .chain(by_cause.into_iter().map(row))
        .collect()
}

fn field_label(issue: &RenderIssue) -> String {
    match &issue.kind {
        IssueKind::Drifts(field) => field.to_string().replace("spec.template.metadata.annotations.", "pod annotation "),
        _ => "its name".into(),
    }
}
