//! Renders the plan of `pin` as text.

use std::collections::{BTreeMap, BTreeSet};

use super::steps;
use crate::api::text;
use crate::cli::preflight::cure::content_values;
use crate::cli::text_output::TextOutput;
use crate::helm::pin::plan::PinPlan;
use crate::helm::pin::recover::{Comparison, PinnedKey};
use crate::helm::pin::secrets_to_pin::key_name;
use crate::helm::pin::versions::{BACKUP_SUFFIX, Origin};
use crate::helm::preflight::key_mapping::KeyOf;
use crate::model::ObjectKey;

pub fn text_output(plan: &PinPlan) -> TextOutput {
    let mut out = TextOutput::new();
    let (gaps, has_work) = (plan.gaps(), !plan.secrets.is_empty() || plan.values.is_some());
    out.prose(&format!("{}: {}", plan.input.meta.id, summary(plan, gaps.is_empty())));
    if !plan.secrets.is_empty() {
        // Where the values come from matters until the new Secrets have them.
        let shows_origins = !plan.has_new_secrets() || !gaps.is_empty();
        if shows_origins {
            originals(&mut out, plan);
        }
        new_secrets(&mut out, plan);
        if shows_origins {
            mapping(&mut out, plan);
        }
    }
    if let Some(chart) = &plan.input.chart {
        content_values(&mut out, &chart.cure.content.values, |old| vault_reference(plan, old));
    }
    if !gaps.is_empty() {
        out.section("Gaps");
        gaps.iter().for_each(|gap| out.paragraph("  - ", gap));
    }
    if has_work {
        out.section("Steps, in this order");
        steps::write(&mut out, plan);
    }
    if steps::prints_manifests(plan) {
        out.section("Manifests");
        out.verbatim(0, &plan.manifests);
    }
    out
}

/// One entry for each old key, sorted by its `SECRET/KEY` name.
fn entries<'a>(plan: &'a PinPlan) -> impl Iterator<Item = (String, &'a PinnedKey<'a>)> {
    let all = plan.secrets.iter().flat_map(|secret| &secret.entries);
    let named = all.filter_map(|entry| entry.fill.old.as_ref().map(|(secret, key)| (key_name(secret, key), entry)));
    named.collect::<BTreeMap<_, _>>().into_iter()
}

fn vault_reference(plan: &PinPlan, (secret, key): &KeyOf) -> String {
    let entry = entries(plan).find(|(name, _)| *name == key_name(secret, key));
    let vault = plan.key_vault.as_ref().map_or("BACKEND://VAULT".into(), |name| format!("azurekeyvault://{name}"));
    format!("ref+{vault}/{}", entry.map_or("NAME", |(_, entry)| &entry.vault_key))
}

fn summary(plan: &PinPlan, is_complete: bool) -> String {
    if plan.secrets.is_empty() {
        let reason = match &plan.input.chart {
            _ if plan.values.is_some() => "no value needs a vault, but the chart needs other Helm values.",
            _ if !is_complete => "no plan was found that makes it safe to sync.",
            Some(chart) if chart.analysis.issues.is_empty() => "nothing to pin. Its chart renders the same each time.",
            Some(_) => "no Secret to pin.",
            None => {
                "nothing to pin, as far as the cluster shows: no Secret is a hook in use, is OutOfSync, or differs \
                 from a Helm release. A cached render can hide that for a day, so pass --chart to be sure."
            }
        };
        return reason.into();
    }
    let differing = entries(plan).filter(|(_, entry)| entry.live == Comparison::Differs).count();
    let keys = format!("{} to pin", text::count(entries(plan).count(), "key"));
    match differing {
        0 => format!("{keys}."),
        1 => format!("{keys}, of which 1 no longer has its original value."),
        _ => format!("{keys}, of which {differing} no longer have their original value."),
    }
}

fn originals(out: &mut TextOutput, plan: &PinPlan) {
    out.section("Originals");
    let row = |(name, entry): (String, &PinnedKey)| {
        let (origin, live) = match (entry.original, entry.live) {
            (None, _) => ("nowhere".into(), "absent"),
            (Some((Origin::Live, _)), _) => ("the live Secret".into(), "-"),
            (Some((Origin::Backup, _)), _) => (format!("its copy, …{BACKUP_SUFFIX}"), "-"),
            (Some((Origin::Release(revision), _)), live) => {
                let failed = if revision.succeeded { "" } else { " (failed)" };
                let live = match live {
                    Comparison::Absent => "absent",
                    Comparison::Same => "same",
                    Comparison::Differs => "DIFFERS",
                };
                (format!("Helm release {}, revision {}{failed}", revision.release, revision.number), live)
            }
        };
        let encoded = if entry.is_encoded() { " (base64)" } else { "" };
        [name, origin, live.into(), format!("{}{encoded}", entry.vault_key)]
    };
    out.table("  ", ["KEY", "TAKEN FROM", "LIVE", "NAME IN THE VAULT"], entries(plan).map(row));

    let from_release = |entry: &PinnedKey| matches!(entry.original, Some((Origin::Release(_), _)));
    if plan.input.versions.revisions.is_empty() && entries(plan).any(|(_, entry)| entry.original.is_some()) {
        out.prose(
            "No Helm release Secret with these values is left, so the live ones are taken. If a sync has replaced \
             them already, they are not the originals: look in a backup, or in pods that still work.",
        );
    }
    if let Some((name, _)) = entries(plan).find(|(_, entry)| entry.live == Comparison::Differs) {
        let deployed = plan.input.versions.revisions.iter().filter_map(|revision| revision.deployed).max();
        let when = deployed.map(|at| format!(" at {}", text::time(at))).unwrap_or_default();
        out.prose(&format!(
            "Helm last ran{when}. If a value was changed on purpose since then, or its volume was created later, keep \
             the live value, for example with --live {}.",
            text::shell(&name),
        ));
    }
    let conflicting: Vec<_> =
        entries(plan).filter(|(_, entry)| from_release(entry) && !entry.conflicting_revisions.is_empty()).collect();
    if !conflicting.is_empty() {
        let revisions: BTreeSet<_> = conflicting.iter().flat_map(|(_, entry)| &entry.conflicting_revisions).collect();
        out.prose(&format!(
            "Helm applied other values for {} in revision {}. A volume keeps the first password that it was given; \
             --release-revision chooses another revision.",
            text::list(conflicting.iter().map(|(name, _)| name)),
            text::list(revisions),
        ));
    }
}

fn new_secrets(out: &mut TextOutput, plan: &PinPlan) {
    out.section("New Secrets");
    let rows = plan.secrets.iter().map(|secret| {
        let keys: Vec<_> = secret.entries.iter().map(|entry| entry.key.as_str()).collect();
        let state = match secret.comparison {
            Comparison::Absent if plan.input.versions.live.contains_key(&secret.object) => "still the chart's own",
            Comparison::Absent => "not created yet",
            Comparison::Same => "ready",
            Comparison::Differs => "DIFFERS from the originals",
        };
        [secret.object.name.to_string(), keys.join(", "), state.into()]
    });
    out.table("  ", ["NAME", "KEYS", "STATE"], rows);
}

fn mapping(out: &mut TextOutput, plan: &PinPlan) {
    let renamed = Vec::from_iter(plan.secrets.iter().filter(|secret| !secret.is_kept));
    if renamed.is_empty() {
        return;
    }
    out.section("Where each new key comes from");
    let entries = renamed.into_iter().flat_map(|secret| secret.entries.iter().map(move |entry| (secret, entry)));
    let rows = entries.map(|(secret, PinnedKey { key, fill, .. })| {
        let old = match &fill.old {
            Some((secret, key)) => key_name(secret, key),
            None if fill.candidates.is_empty() => "nowhere".into(),
            None => "AMBIGUOUS".into(),
        };
        let readers =
            if fill.readers.is_empty() { "-".into() } else { text::list(fill.readers.iter().map(ObjectKey::local)) };
        [key_name(&secret.object, key), old, readers]
    });
    out.table("  ", ["NEW KEY", "OLD KEY", "READ IN THE SAME PLACE BY"], rows);
}
