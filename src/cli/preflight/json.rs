//! The result of `preflight` as JSON.

use serde_json::{Value, json};

use crate::helm::preflight::analyse::ChartAnalysis;
use crate::helm::preflight::candidates::unset_names;
use crate::helm::preflight::content::ContentValue;
use crate::helm::preflight::cure::Cure;
use crate::helm::preflight::issues::{IssueKind, RenderIssue, long_lived_users};
use crate::model::ObjectKey;
use crate::render::chart::Chart;
use crate::render::overrides::{ValuePath, values_json};
use crate::render::rendered::Field;

pub fn result(chart: &Chart, analysis: &ChartAnalysis, cure: &Cure, is_searched: bool) -> Value {
    let finding = |issue: &RenderIssue| {
        let mut finding = json!({
            "code": issue.code(),
            "object": issue.object,
            "template": analysis.baseline.get(&issue.object).map(|rendered| &rendered.template),
            "usedBy": long_lived_users(&analysis.baseline, &issue.object).collect::<Vec<_>>(),
            "stoppedBy": cure.stopped_by(issue).map(ToString::to_string).collect::<Vec<_>>(),
            "stopped": cure.stops(issue),
        });
        match &issue.kind {
            IssueKind::Drifts(Field::Key(key)) => finding["key"] = key.as_str().into(),
            IssueKind::Drifts(Field::Path(path)) => finding["field"] = path.as_str().into(),
            IssueKind::Renamed | IssueKind::Hook => {}
        }
        finding
    };
    let unset = |path: &ValuePath| json!({"value": path.to_string(), "helps": cure.helps(path)});
    let rejected =
        cure.rejected.iter().map(|(tried, why)| json!({"value": tried.path.to_string(), "reason": why.to_string()}));
    json!({
        "chart": {"name": chart.name, "version": chart.version},
        "renders": analysis.renders,
        "stable": analysis.is_stable(),
        "findings": analysis.issues.iter().map(finding).collect::<Vec<_>>(),
        "lookups": chart.templates.lookups(&analysis.baseline),
        "searched": is_searched,
        "unsetValues": unset_names(&chart.values).iter().map(unset).collect::<Vec<_>>(),
        "rejectedValues": rejected.collect::<Vec<_>>(),
        "fix": fix(analysis, cure),
    })
}

fn fix(analysis: &ChartAnalysis, cure: &Cure) -> Value {
    let named = cure.fixes.iter().filter_map(|fix| {
        let (value, new) = (fix.setting.path.to_string(), fix.new_secret()?);
        Some(json!({"value": value, "name": new.object.name, "keys": new.keys.keys().collect::<Vec<_>>()}))
    });
    let kept = cure.kept_names.iter().filter(|name| name.is_secret()).filter_map(|name| {
        let value = cure.fixes.iter().find(|fix| fix.stops.iter().any(|issue| issue.object == *name));
        let value = value.or(cure.fixes.first())?.setting.path.to_string();
        let keys = Vec::from_iter(analysis.baseline.get(name)?.keys());
        Some(json!({"value": value, "name": name.name, "keys": keys, "keepsName": true}))
    });
    let content = |value: &ContentValue| {
        let (secret, key) = value.old.as_ref().map(|(secret, key)| (&secret.name, key)).unzip();
        json!({"value": value.path.to_string(), "secret": secret, "key": key, "base64": value.is_base64})
    };
    let name = |object: &ObjectKey| object.name.clone();
    json!({
        "values": values_json(&cure.overrides()),
        "secrets": named.chain(kept).collect::<Vec<_>>(),
        "claims": cure.dropped(analysis).filter(|object| object.is_claim()).map(name).collect::<Vec<_>>(),
        "issued": cure.issued(analysis).iter().map(name).collect::<Vec<_>>(),
        "content": cure.content.values.iter().map(content).collect::<Vec<_>>(),
        "complete": cure.is_complete(),
    })
}
