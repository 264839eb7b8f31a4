//! What `preflight` prints.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::Examination;
use crate::api::annotations::RENDER_STABLE;
use crate::api::{Code, text};
use crate::checks::chart::{Cure, Fault, Hazard, long_lived_users};
use crate::cli::page::Page;
use crate::model::{Field, ObjectName, SetTo, Setting, ValuePath};
use crate::observe::chart::Chart;

pub fn page(chart: &Chart, found: &Examination) -> Page {
    let mut page = Page::new();
    let (drift, hooks): (Vec<_>, Vec<_>) = found.hazards.iter().partition(|hazard| hazard.fault != Fault::Hook);
    page.prose(&format!("{} {}: {}", chart.name, chart.version, summary(found, &drift, &hooks)));

    if !drift.is_empty() {
        page.section("Differs between renders");
        let mut rows: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for hazard in &drift {
            // Keys are short enough to share a row.
            let own_row = (!is_secret_key(hazard)).then_some(*hazard);
            let row = (own_row, hazard.object.to_string(), stopped_by(found, hazard));
            rows.entry(row).or_default().push(what(hazard));
        }
        let rows = rows.into_iter().map(|((_, object, cure), fields)| [object, fields.join(", "), cure]);
        page.table("  ", ["OBJECT", "WHAT", "STOPPED BY"], rows);
    }
    if !hooks.is_empty() {
        page.section("Hooks that each full sync deletes and creates again");
        let row = |hazard: &&Hazard| {
            let users = text::list(long_lived_users(&found.baseline, &hazard.object));
            [hazard.object.to_string(), users, stopped_by(found, hazard)]
        };
        page.table("  ", ["OBJECT", "USED BY", "STOPPED BY"], hooks.iter().map(row));
    }
    if !found.hazards.is_empty() {
        advise(&mut page, chart, found);
    }
    if drift.is_empty() && found.baseline.keys().any(ObjectName::is_secret) {
        page.prose(&format!(
            "The render is stable as it is, so the Application may be annotated {RENDER_STABLE}: \"true\"."
        ));
    }
    page
}

fn summary(found: &Examination, drift: &[&Hazard], hooks: &[&Hazard]) -> String {
    let (keys, others): (Vec<&Hazard>, Vec<&Hazard>) = drift.iter().partition(|hazard| is_secret_key(hazard));
    let objects = |hazards: &[&Hazard]| hazards.iter().map(|hazard| &hazard.object).collect::<BTreeSet<_>>().len();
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
            let has_hooks = found.baseline.values().any(|rendered| rendered.hook.is_some());
            let aside = if has_hooks { ", leaving aside hooks that serve only the sync" } else { "" };
            format!("{} renders of {} are the same{aside}.", found.renders, text::count(found.baseline.len(), "object"))
        }
        count => format!("{} differ{} between renders.", text::list(parts), if count == 1 { "s" } else { "" }),
    };
    match hooks.len() {
        0 if drift.is_empty() => format!("{renders} No Secret or volume in use is a hook."),
        0 => renders,
        count => format!("{renders} Each full sync deletes {} in use.", text::count(count, "hook")),
    }
}

fn advise(page: &mut Page, chart: &Chart, found: &Examination) {
    if !found.chosen.is_empty() {
        page.section("Values to set");
        page.verbatim(2, &values_yaml(&found.settings()));
        let mut secrets: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
        for new in found.chosen.iter().flat_map(|cure| &cure.replacements).filter(|new| new.object.is_secret()) {
            secrets.entry(new.object.name.to_string()).or_default().extend(new.keys.keys().map(|key| key.as_str()));
        }
        if !secrets.is_empty() {
            page.section("Secrets to provide, from a vault");
            page.table(
                "  ",
                ["NAME", "KEYS"],
                secrets.into_iter().map(|(name, keys)| [name, Vec::from_iter(keys).join(", ")]),
            );
        }
    }
    let left = |hazards: &BTreeSet<Hazard>| text::list(hazards.iter().map(|h| &h.object).collect::<BTreeSet<_>>());
    const BY_HAND: &str = "Look for a value that takes the content itself or turns the hook off, or change the chart.";
    page.prose(&match &found.remaining {
        Ok(_) if found.chosen.is_empty() => format!("No existingSecret-style value of the chart stops this. {BY_HAND}"),
        Ok(hazards) if hazards.is_empty() => {
            format!("Checked: with these values {} renders are the same, and no hook is in use.", found.renders)
        }
        Ok(hazards) => format!("These values are not enough for {}. {BY_HAND}", left(hazards)),
        Err(refusal) => format!("Each of these values helps, but not all together: {refusal}."),
    });
    let idle: Vec<_> = chart.levers.unset.iter().filter(|path| !helps(found, path)).collect();
    if !idle.is_empty() {
        page.prose(&format!("Also unset, and tried without effect: {}.", text::list(idle)));
    }
    if found.hazards.iter().any(is_secret_key) {
        page.prose(
            "If the chart is installed already, new values would lock it out of its own data: `syncproof pin APP` \
             recovers the original ones.",
        );
    }
}

fn is_secret_key(hazard: &Hazard) -> bool {
    hazard.object.is_secret() && matches!(hazard.fault, Fault::Drifts(Field::Key(_)))
}

fn what(hazard: &Hazard) -> String {
    match &hazard.fault {
        Fault::Drifts(field) => field.to_string().replace("spec.template.metadata.annotations.", "pod annotation "),
        _ => "its name".into(),
    }
}

fn helps(found: &Examination, path: &ValuePath) -> bool {
    found.working.iter().any(|cure| cure.sets(path))
}

fn cure_of<'a>(found: &'a Examination, hazard: &Hazard) -> Option<&'a Cure> {
    found.chosen.iter().find(|cure| cure.stops.contains(hazard))
}

/// Whether the chosen cures together end it, as they do a checksum of a Secret.
fn is_stopped(found: &Examination, hazard: &Hazard) -> bool {
    let is_like = |left: &Hazard| left == hazard || (left.fault == Fault::Renamed && hazard.fault == Fault::Renamed);
    found.remaining.as_ref().is_ok_and(|remaining| !remaining.iter().any(is_like))
}

fn stopped_by(found: &Examination, hazard: &Hazard) -> String {
    match cure_of(found, hazard) {
        Some(cure) => text::list(cure.settings().map(|setting| setting.path)),
        None if is_stopped(found, hazard) => "the values below, together".into(),
        None => "nothing found".into(),
    }
}

fn values(settings: &[Setting]) -> Value {
    let mut all = json!({});
    for Setting { path, to } in settings {
        let slot = path.0.iter().fold(&mut all, |parent, step| {
            if !parent.is_object() {
                *parent = json!({});
            }
            &mut parent[step.as_str()]
        });
        *slot = match to {
            SetTo::Text(text) => text.as_str().into(),
            SetTo::False => false.into(),
        };
    }
    all
}

/// A values file with these settings.
pub fn values_yaml(settings: &[Setting]) -> String {
    let values = values(settings);
    // JSON is YAML too.
    serde_saphyr::to_string(&values).unwrap_or_else(|_| values.to_string())
}

pub fn json(chart: &Chart, found: &Examination) -> Value {
    let object = |name: &ObjectName| json!({"kind": name.kind, "namespace": name.namespace, "name": name.name});
    let finding = |hazard: &Hazard| {
        let code = match hazard.fault {
            Fault::Hook if hazard.object.is_claim() => Code::HookVolumeRecreated.to_string(),
            Fault::Hook => Code::HookSecretRecreated.to_string(),
            Fault::Renamed => "NameRegenerated".into(),
            Fault::Drifts(_) if is_secret_key(hazard) => Code::SecretRegenerated.to_string(),
            Fault::Drifts(_) => "FieldRegenerated".into(),
        };
        let paths = cure_of(found, hazard).into_iter().flat_map(Cure::settings).map(|set| set.path.to_string());
        let mut finding = json!({
            "code": code,
            "object": object(&hazard.object),
            "template": found.baseline.get(&hazard.object).map(|rendered| &rendered.template),
            "usedBy": long_lived_users(&found.baseline, &hazard.object).map(object).collect::<Vec<_>>(),
            "stoppedBy": paths.collect::<Vec<_>>(),
            "stopped": is_stopped(found, hazard),
        });
        match &hazard.fault {
            Fault::Drifts(Field::Key(key)) => finding["key"] = key.as_str().into(),
            Fault::Drifts(Field::Path(path)) => finding["field"] = path.as_str().into(),
            Fault::Renamed | Fault::Hook => {}
        }
        finding
    };
    let replacements = found.chosen.iter().flat_map(|cure| &cure.replacements).filter(|new| new.object.is_secret());
    let secrets = replacements.map(|new| {
        json!({"value": new.path.to_string(), "name": new.object.name, "keys": new.keys.keys().collect::<Vec<_>>()})
    });
    let unset = chart.levers.unset.iter().map(|path| json!({"value": path.to_string(), "helps": helps(found, path)}));
    json!({
        "chart": {"name": chart.name, "version": chart.version},
        "renders": found.renders,
        "stable": found.hazards.iter().all(|hazard| hazard.fault == Fault::Hook),
        "findings": found.hazards.iter().map(finding).collect::<Vec<_>>(),
        "unsetValues": unset.collect::<Vec<_>>(),
        "fix": {
            "values": values(&found.settings()),
            "secrets": secrets.collect::<Vec<_>>(),
            "complete": found.remaining.as_ref().is_ok_and(BTreeSet::is_empty),
        },
    })
}
