//! Renders the result of `preflight` as text or JSON.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::api::annotations::RENDER_STABLE;
use crate::api::text;
use crate::cli::text_output::TextOutput;
use crate::helm::preflight::analyse::ChartAnalysis;
use crate::helm::preflight::fixes::ValuesFix;
use crate::helm::preflight::issues::{IssueKind, RenderIssue, long_lived_users};
use crate::model::ObjectKey;
use crate::render::chart::Chart;
use crate::render::overrides::{values_json, values_yaml};
use crate::render::rendered::Field;

pub fn text_output(chart: &Chart, analysis: &ChartAnalysis) -> TextOutput {
    let mut out = TextOutput::new();
    let (drift, hooks): (Vec<_>, Vec<_>) = analysis.issues.iter().partition(|issue| issue.kind != IssueKind::Hook);
    out.prose(&format!("{} {}: {}", chart.name, chart.version, summary(analysis, &drift, &hooks)));

    if !drift.is_empty() {
        out.section("Differs between renders");
        let mut rows: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for issue in &drift {
            // A Secret's keys share a row, because they are short. Every other issue gets its own row.
            let own_row = (!issue.is_generated_key()).then_some(*issue);
            let row = (own_row, issue.object.local(), stopped_by(analysis, issue));
            rows.entry(row).or_default().push(field_label(issue));
        }
        let rows = rows.into_iter().map(|((_, object, fix), fields)| [object, fields.join(", "), fix]);
        out.table("  ", ["OBJECT", "WHAT", "STOPPED BY"], rows);
    }
    if !hooks.is_empty() {
        out.section("Hooks that each full sync deletes and creates again");
        let row = |issue: &&RenderIssue| {
            let users = text::list(long_lived_users(&analysis.baseline, &issue.object).map(ObjectKey::local));
            [issue.object.local(), users, stopped_by(analysis, issue)]
        };
        out.table("  ", ["OBJECT", "USED BY", "STOPPED BY"], hooks.iter().map(row));
    }
    if !analysis.issues.is_empty() {
        advise(&mut out, chart, analysis);
    }
    if analysis.is_stable() && analysis.baseline.keys().any(ObjectKey::is_secret) {
        out.prose(&format!(
            "The render is stable as it is, so the Application may be annotated {RENDER_STABLE}: \"true\"."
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
            let has_hooks = analysis.baseline.values().any(|rendered| rendered.hook.is_some());
            let exception = if has_hooks { ", apart from hooks that are used only during the sync" } else { "" };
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

fn advise(out: &mut TextOutput, chart: &Chart, analysis: &ChartAnalysis) {
    if !analysis.chosen.is_empty() {
        out.section("Values to set");
        out.verbatim(2, &values_yaml(&analysis.overrides()));
        let mut secrets: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
        for new in analysis.chosen.iter().flat_map(|fix| &fix.replacements).filter(|new| new.object.is_secret()) {
            secrets.entry(new.object.name.to_string()).or_default().extend(new.keys.keys().map(|key| key.as_str()));
        }
        if !secrets.is_empty() {
            out.section("Secrets to provide, from a vault");
            out.table(
                "  ",
                ["NAME", "KEYS"],
                secrets.into_iter().map(|(name, keys)| [name, Vec::from_iter(keys).join(", ")]),
            );
        }
    }
    let object_list = |issues: &BTreeSet<RenderIssue>| {
        text::list(issues.iter().map(|issue| issue.object.local()).collect::<BTreeSet<_>>())
    };
    const BY_HAND: &str = "Look for a value that takes the content itself or turns the hook off, or change the chart.";
    out.prose(&match &analysis.remaining {
        Ok(_) if analysis.chosen.is_empty() => {
            format!("No existingSecret-style value of the chart stops this. {BY_HAND}")
        }
        Ok(issues) if issues.is_empty() => {
            format!("Checked: with these values {} renders are the same, and no hook is in use.", analysis.renders)
        }
        Ok(issues) => format!("These values are not enough for {}. {BY_HAND}", object_list(issues)),
        Err(error) => format!("Each of these values helps alone, but the chart rejects them together: {error}."),
    });
    let ineffective: Vec<_> = chart.candidate_values.unset.iter().filter(|path| !analysis.helps(path)).collect();
    if !ineffective.is_empty() {
        out.prose(&format!("Also unset, and tried without effect: {}.", text::list(ineffective)));
    }
    if analysis.issues.iter().any(RenderIssue::is_generated_key) {
        out.prose(
            "If the chart is installed already, new values would lock it out of its own data: `syncproof pin APP` \
             recovers the original ones.",
        );
    }
}

fn field_label(issue: &RenderIssue) -> String {
    match &issue.kind {
        IssueKind::Drifts(field) => field.to_string().replace("spec.template.metadata.annotations.", "pod annotation "),
        _ => "its name".into(),
    }
}

fn stopped_by(analysis: &ChartAnalysis, issue: &RenderIssue) -> String {
    match analysis.fix_of(issue) {
        Some(fix) => text::list(fix.overrides().map(|setting| setting.path)),
        None if analysis.is_stopped(issue) => "the values below, together".into(),
        None => "nothing found".into(),
    }
}

pub fn json(chart: &Chart, analysis: &ChartAnalysis) -> Value {
    let finding = |issue: &RenderIssue| {
        let paths = analysis.fix_of(issue).into_iter().flat_map(ValuesFix::overrides).map(|set| set.path.to_string());
        let mut finding = json!({
            "code": issue.code(),
            "object": issue.object,
            "template": analysis.baseline.get(&issue.object).map(|rendered| &rendered.template),
            "usedBy": long_lived_users(&analysis.baseline, &issue.object).collect::<Vec<_>>(),
            "stoppedBy": paths.collect::<Vec<_>>(),
            "stopped": analysis.is_stopped(issue),
        });
        match &issue.kind {
            IssueKind::Drifts(Field::Key(key)) => finding["key"] = key.as_str().into(),
            IssueKind::Drifts(Field::Path(path)) => finding["field"] = path.as_str().into(),
            IssueKind::Renamed | IssueKind::Hook => {}
        }
        finding
    };
    let replacements = analysis.chosen.iter().flat_map(|fix| &fix.replacements).filter(|new| new.object.is_secret());
    let secrets = replacements.map(|new| {
        json!({"value": new.path.to_string(), "name": new.object.name, "keys": new.keys.keys().collect::<Vec<_>>()})
    });
    let unset = chart
        .candidate_values
        .unset
        .iter()
        .map(|path| json!({"value": path.to_string(), "helps": analysis.helps(path)}));
    json!({
        "chart": {"name": chart.name, "version": chart.version},
        "renders": analysis.renders,
        "stable": analysis.is_stable(),
        "findings": analysis.issues.iter().map(finding).collect::<Vec<_>>(),
        "unsetValues": unset.collect::<Vec<_>>(),
        "fix": {
            "values": values_json(&analysis.overrides()),
            "secrets": secrets.collect::<Vec<_>>(),
            "complete": analysis.is_fixed(),
        },
    })
}
