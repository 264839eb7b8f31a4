//! The second part of the text of `preflight`: the result of the search.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::text;
use crate::cli::text_output::TextOutput;
use crate::helm::pin::secrets_to_pin::key_name;
use crate::helm::preflight::analyse::ChartAnalysis;
use crate::helm::preflight::candidates::unset_names;
use crate::helm::preflight::content::ContentValue;
use crate::helm::preflight::cure::Cure;
use crate::helm::preflight::fixes::ValuesFix;
use crate::helm::preflight::issues::RenderIssue;
use crate::helm::preflight::key_mapping::KeyOf;
use crate::model::ObjectKey;
use crate::render::chart::Chart;
use crate::render::overrides::{SetTo, ValueOverride, values_yaml};

pub fn text_output(chart: &Chart, analysis: &ChartAnalysis, cure: &Cure) -> TextOutput {
    let mut out = TextOutput::new();
    if !cure.fixes.is_empty() {
        out.section(if cure.is_complete() { "Values to set" } else { "Values that stop part of it" });
        out.verbatim(2, &values_yaml(&cure.overrides()));
        needs(&mut out, analysis, cure);
    }
    content_values(&mut out, &cure.content.values, |(secret, key)| {
        format!("ref+BACKEND://VAULT/{}-{key}", secret.name)
    });
    out.prose(&verdict(analysis, cure));
    if !cure.remaining.is_subset(&cure.content.stops) {
        not_offered(&mut out, chart, cure);
    }
    if analysis.copies.has_password {
        out.prose(
            "If the chart is installed already, new values would lock it out of its own data: `syncproof pin APP` \
             recovers the original ones.",
        );
    }
    out
}

/// What must exist once the values are set.
fn needs(out: &mut TextOutput, analysis: &ChartAnalysis, cure: &Cure) {
    let mut secrets: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for new in cure.fixes.iter().filter_map(ValuesFix::new_secret) {
        secrets.entry(&new.object.name).or_default().extend(new.keys.keys().map(|key| key.as_str()));
    }
    let kept = Vec::from_iter(cure.kept_names.iter().filter(|name| name.is_secret()));
    for (name, old) in kept.iter().filter_map(|name| analysis.baseline.get_key_value(name)) {
        secrets.entry(&name.name).or_default().extend(old.keys().map(|key| key.as_str()));
    }
    if !secrets.is_empty() {
        out.section("Secrets to provide, from a vault");
        let rows = secrets.into_iter().map(|(name, keys)| [name.into(), Vec::from_iter(keys).join(", ")]);
        out.table("  ", ["NAME", "KEYS"], rows);
    }
    if !kept.is_empty() {
        out.prose(&format!(
            "The chart's names are fixed for {}. If Argo CD tracks such a Secret already, it can prune it once the \
             chart stops rendering it. The steps of `syncproof pin` prevent that.",
            text::list(kept.iter().map(|name| &name.name)),
        ));
    }
    let claims = text::list(cure.dropped(analysis).filter(|name| name.is_claim()).map(ObjectKey::local));
    if !claims.is_empty() {
        out.prose(&format!("The chart then no longer creates {claims}. Keep what exists, or create it yourself."));
    }
    let issued = text::list(cure.issued(analysis).iter().map(ObjectKey::local));
    if !issued.is_empty() {
        out.prose(&format!(
            "cert-manager must be installed, and then issues {issued}. A client that has its own copy of the CA needs \
             the new one."
        ));
    }
}

/// `reference` gives the vals expression that reads an old key's original from the vault.
pub fn content_values(out: &mut TextOutput, values: &[ContentValue], reference: impl Fn(&KeyOf) -> String) {
    if values.is_empty() {
        return;
    }
    out.section("Values that take the secret itself");
    let row = |value: &ContentValue| {
        let content = value.old.as_ref().map_or("not in any Secret".into(), |(secret, key)| key_name(secret, key));
        [value.path.to_string(), content + if value.is_base64 { ", in base64" } else { "" }]
    };
    out.table("  ", ["VALUE", "CONTENT"], values.iter().map(row));
    out.prose(
        "Keep that content out of Git. Install helm-secrets in Argo CD's repo server, and add a values file to the app \
         as secrets://FILE. Either encrypt the file with SOPS, or use the vals backend and refer to the vault:",
    );
    let setting = |value: &ContentValue| ValueOverride {
        path: value.path.clone(),
        to: SetTo::Text(value.old.as_ref().map_or("ref+BACKEND://VAULT/NAME".into(), &reference).into()),
    };
    out.verbatim(2, &values_yaml(&Vec::from_iter(values.iter().map(setting))));
}

fn verdict(analysis: &ChartAnalysis, cure: &Cure) -> String {
    let left = cure.remaining.iter().filter(|issue| !cure.content.stops.contains(issue));
    let left = text::list(left.map(|issue: &RenderIssue| issue.object.local()).collect::<BTreeSet<_>>());
    let limit = if cure.is_cut_short { " The search ended at its limit of renders." } else { "" };
    match (left.is_empty(), cure.fixes.is_empty() && cure.content.values.is_empty()) {
        (true, _) => format!(
            "Checked: with these values {} renders are the same, no hook is in use, and every workload is still there.",
            analysis.renders
        ),
        (false, true) => {
            format!("No value of the chart was found that stops this. The chart may have to change.{limit}")
        }
        (false, false) => format!("These values are not enough for {left}. The chart may have to change.{limit}"),
    }
}

fn not_offered(out: &mut TextOutput, chart: &Chart, cure: &Cure) {
    if !cure.rejected.is_empty() {
        out.section("Tried, and not offered");
        for (tried, why) in &cure.rejected {
            let tried = if tried.trial_name().is_some() { tried.path.to_string() } else { tried.to_string() };
            out.paragraph("  - ", &format!("With {tried}, {}.", why.to_string().trim_end_matches('.')));
        }
    }
    let mut ineffective = unset_names(&chart.values);
    ineffective.retain(|path| !cure.helps(path) && !cure.rejects(path) && !cure.is_cut_short);
    ineffective.retain(|path| !cure.content.values.iter().any(|value| value.path == *path));
    if !ineffective.is_empty() {
        out.prose(&format!("Also unset, and tried without effect: {}.", text::list(ineffective)));
    }
}
