//! What `pin` has found.

use std::collections::{BTreeMap, BTreeSet};

use super::{Plan, steps};
use crate::api::text;
use crate::cli::page::Page;
use crate::plan::pin::{Entry, Origin, Standing, key_name};

pub fn page(plan: &Plan) -> Page {
    let mut page = Page::new();
    let has_work = !plan.secrets.is_empty() || plan.values.is_some();
    page.prose(&format!("{}: {}", plan.case.meta.id, summary(plan, has_work)));
    if !plan.secrets.is_empty() {
        originals(&mut page, plan);
        new_secrets(&mut page, plan);
        mapping(&mut page, plan);
    }
    let gaps = gaps(plan);
    if !gaps.is_empty() {
        page.section("Gaps");
        gaps.iter().for_each(|gap| page.paragraph("  - ", gap));
    }
    if has_work {
        page.section("Steps, in this order");
        steps::write(&mut page, plan);
    }
    if !plan.secrets.is_empty() && plan.args.output_dir.is_none() {
        page.section("Manifests");
        page.verbatim(0, &plan.manifests);
    }
    page
}

/// One entry for each old key, in the order of those.
fn entries<'a>(plan: &'a Plan) -> impl Iterator<Item = (String, &'a Entry<'a>)> {
    let all = plan.secrets.iter().flat_map(|secret| &secret.entries);
    let named = all.filter_map(|entry| entry.fill.old.as_ref().map(|(secret, key)| (key_name(secret, key), entry)));
    named.collect::<BTreeMap<_, _>>().into_iter()
}

fn summary(plan: &Plan, has_work: bool) -> String {
    match &plan.case.examined {
        _ if has_work => {}
        Some(found) if found.hazards.is_empty() => {
            return "nothing to pin. Its chart renders the same each time.".into();
        }
        Some(_) => return "no Secret to pin.".into(),
        None => {
            return "nothing to pin, as far as the cluster shows: no Secret is a hook in use, is OutOfSync, or differs \
                    from a Helm release. A cached render can hide that for a day, so pass --chart to be sure."
                .into();
        }
    }
    let differing = entries(plan).filter(|(_, entry)| entry.live == Standing::Differs).count();
    let keys = format!("{} to pin", text::count(entries(plan).count(), "key"));
    match differing {
        0 => format!("{keys}."),
        1 => format!("{keys}, of which 1 no longer has its original value."),
        _ => format!("{keys}, of which {differing} no longer have their original value."),
    }
}

fn originals(page: &mut Page, plan: &Plan) {
    page.section("Originals");
    let row = |(name, entry): (String, &Entry)| {
        let (origin, live) = match (entry.original, entry.live) {
            (None, _) => ("nowhere".into(), "absent"),
            (Some((Origin::Live, _)), _) => ("the live Secret".into(), "-"),
            (Some((Origin::Release(revision), _)), live) => {
                let failed = if revision.succeeded { "" } else { " (failed)" };
                let live = match live {
                    Standing::Absent => "absent",
                    Standing::Same => "same",
                    Standing::Differs => "DIFFERS",
                };
                (format!("Helm release {}, revision {}{failed}", revision.release, revision.number), live)
            }
        };
        let encoded = if entry.is_encoded() { " (base64)" } else { "" };
        [name, origin, live.into(), format!("{}{encoded}", entry.vault_key)]
    };
    page.table("  ", ["KEY", "TAKEN FROM", "LIVE", "NAME IN THE VAULT"], entries(plan).map(row));

    let from_release = |entry: &Entry| matches!(entry.original, Some((Origin::Release(_), _)));
    if plan.case.copies.revisions.is_empty() {
        page.prose(
            "No Helm release Secret with these values is left, so the live ones are taken. If a sync has replaced \
             them already, they are not the originals: look in a backup, or in pods that still work.",
        );
    }
    if let Some((name, _)) = entries(plan).find(|(_, entry)| entry.live == Standing::Differs) {
        let deployed = plan.case.copies.revisions.iter().filter_map(|revision| revision.deployed).max();
        let when = deployed.map(|at| format!(" at {}", text::time(at))).unwrap_or_default();
        page.prose(&format!(
            "Helm last ran{when}. If a value was changed on purpose since, or its volume is newer, keep the live one, \
             as with --live {}.",
            text::shell(&name),
        ));
    }
    let disputed: Vec<_> =
        entries(plan).filter(|(_, entry)| from_release(entry) && !entry.dissent.is_empty()).collect();
    if !disputed.is_empty() {
        let revisions: BTreeSet<_> = disputed.iter().flat_map(|(_, entry)| &entry.dissent).collect();
        page.prose(&format!(
            "Helm applied other values for {} in revision {}. A volume keeps the first password that it was given; \
             --release-revision chooses another revision.",
            text::list(disputed.iter().map(|(name, _)| name)),
            text::list(revisions),
        ));
    }
}

fn new_secrets(page: &mut Page, plan: &Plan) {
    page.section("New Secrets");
    let rows = plan.secrets.iter().map(|secret| {
        let keys: Vec<_> = secret.entries.iter().map(|entry| entry.key.as_str()).collect();
        let state = match secret.standing {
            Standing::Absent => "not created yet",
            Standing::Same => "ready",
            Standing::Differs => "DIFFERS from the originals",
        };
        [secret.object.name.to_string(), keys.join(", "), state.into()]
    });
    page.table("  ", ["NAME", "KEYS", "STATE"], rows);
}

fn mapping(page: &mut Page, plan: &Plan) {
    page.section("Where each new key comes from");
    let entries = plan.secrets.iter().flat_map(|secret| secret.entries.iter().map(move |entry| (secret, entry)));
    let rows = entries.map(|(secret, Entry { key, fill, .. })| {
        let old = match &fill.old {
            Some((secret, key)) => key_name(secret, key),
            None if fill.candidates.is_empty() => "nowhere".into(),
            None => "AMBIGUOUS".into(),
        };
        let readers = if fill.readers.is_empty() { "-".into() } else { text::list(&fill.readers) };
        [key_name(&secret.object, key), old, readers]
    });
    page.table("  ", ["NEW KEY", "OLD KEY", "READ IN THE SAME PLACE BY"], rows);
}

/// What following the steps would not put right, a sentence each.
pub fn gaps(plan: &Plan) -> Vec<String> {
    let mut gaps: Vec<_> =
        plan.case.unreadable.iter().map(|fault| format!("{fault}. It may hold originals.")).collect();
    gaps.extend(plan.case.obstacles.iter().cloned());
    for secret in &plan.secrets {
        let name = &secret.object.name;
        for entry in secret.entries.iter().filter(|entry| entry.original.is_none()) {
            let new = key_name(&secret.object, &entry.key);
            let candidates = entry.fill.candidates.iter().filter(|_| entry.fill.old.is_none());
            let candidates: Vec<_> = candidates.map(|(secret, key)| key_name(secret, key)).collect();
            gaps.push(match candidates.join(" or ") {
                none if none.is_empty() => {
                    format!("No value was found for {new}. Store one as {} yourself.", entry.vault_key)
                }
                either => format!(
                    "The source of {new} is ambiguous: it may need {either}, and what the chart's objects read does \
                     not settle that. Choose with --fill {}.",
                    text::shell(&format!("{new}=SECRET/KEY")),
                ),
            });
        }
        if secret.standing == Standing::Differs {
            gaps.push(format!(
                "{name} exists, but does not hold the originals. Check that the vault's command adds no newline."
            ));
        }
    }
    match plan.case.examined.as_ref().map(|found| &found.remaining) {
        Some(Ok(hazards)) if !hazards.is_empty() => gaps.push(format!(
            "No value of the chart was found that makes {} safe to sync. `syncproof preflight` has the details.",
            text::list(hazards.iter().map(|hazard| &hazard.object).collect::<BTreeSet<_>>()),
        )),
        Some(Err(refusal)) => gaps.push(format!("The chart refuses the values below together: {refusal}.")),
        _ => {}
    }
    gaps
}
