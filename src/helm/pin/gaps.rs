//! The problems that the steps of a plan would not fix. A plan with a gap has no step that syncs.

use std::collections::BTreeSet;

use super::app_chart::AppChart;
use super::plan::PinPlan;
use super::recover::{Comparison, PinnedKey};
use super::secrets_to_pin::key_name;
use super::versions::Origin;
use crate::api::text;
use crate::helm::preflight::issues::RenderIssue;
use crate::helm::preflight::key_mapping::KeyOf;

impl PinPlan<'_> {
    /// One sentence or two for each gap.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps: Vec<_> =
            self.input.unreadable.iter().map(|error| format!("{error}. It may hold originals.")).collect();
        gaps.extend(self.input.cluster.obstacles.iter().cloned());
        for secret in &self.secrets {
            let name = &secret.object.name;
            for entry in secret.entries.iter().filter(|entry| entry.original.is_none()) {
                let new = key_name(&secret.object, &entry.key);
                if entry.fill.old.is_some() || entry.fill.candidates.is_empty() {
                    gaps.push(format!("No value was found for {new}. Store one as {} yourself.", entry.vault_key));
                    continue;
                }
                let candidates = Vec::from_iter(entry.fill.candidates.iter().map(|(old, key)| key_name(old, key)));
                gaps.push(format!(
                    "The source of {new} is ambiguous: it may need {}, and the chart's manifests do not show which. \
                     Choose with --fill {}.",
                    candidates.join(" or "),
                    text::shell(&format!("{new}=SECRET/KEY")),
                ));
            }
            if secret.comparison == Comparison::Differs {
                gaps.push(format!(
                    "{name} exists, but does not hold the originals. Check that the vault's command adds no newline."
                ));
            }
        }
        let unconfirmed = self.secrets.iter().flat_map(|secret| &secret.entries).filter_map(|it| self.unconfirmed(it));
        for secret in unconfirmed.map(|(secret, _)| secret).collect::<BTreeSet<_>>() {
            gaps.extend(self.input.cluster.replaced.get(secret).map(|code| {
                format!(
                    "A sync has replaced the values of {} ({code}), and no Helm release has the originals. Put them \
                     back from a backup or from a pod that still works, then pass --live {}.",
                    secret.local(),
                    text::shell(&secret.name),
                )
            }));
        }
        gaps.extend(self.input.chart.iter().flat_map(|chart| self.gaps_in(chart)));
        gaps
    }

    /// The old key of `entry`, if the chart may have generated its value, the value is taken from the cluster, and
    /// `--live` does not vouch for it.
    pub fn unconfirmed<'e>(&self, entry: &'e PinnedKey) -> Option<&'e KeyOf> {
        let may_be_generated = |old: &KeyOf| self.input.wanted.generated.as_ref().is_none_or(|all| all.contains(old));
        let is_from_cluster = matches!(entry.original, Some((Origin::Live | Origin::Backup, _)));
        entry
            .fill
            .old
            .as_ref()
            .filter(|old| is_from_cluster && may_be_generated(old) && !self.input.versions.is_taken_live(old))
    }

    fn gaps_in(&self, AppChart { analysis, cure, obstacles, .. }: &AppChart) -> Vec<String> {
        let versions = &self.input.versions;
        let keeps_original = |issue: &RenderIssue| {
            issue.generated_key().filter(|_| self.input.cluster.ignored.contains(issue)).is_some_and(|key| {
                let original = versions.original(&(issue.object.clone(), key.clone()), None);
                original.map(|(_, content)| content) == versions.live_content(&issue.object, key)
            })
        };
        let (by_content, others): (Vec<_>, Vec<_>) = cure
            .remaining
            .iter()
            .filter(|issue| !keeps_original(issue))
            .partition(|it| cure.content.stops.contains(it));
        let objects =
            |issues: &[&RenderIssue]| text::list(issues.iter().map(|it| it.object.local()).collect::<BTreeSet<_>>());

        let mut gaps = obstacles.clone();
        if !by_content.is_empty() {
            gaps.push(format!(
                "To make {} safe to sync, supply {} as shown above. Then run this again, and pass the same values \
                 with -f.",
                objects(&by_content),
                text::list(cure.content.values.iter().map(|value| &value.path)),
            ));
        }
        if !others.is_empty() {
            let is_hook =
                |issue: &RenderIssue| analysis.baseline.get(&issue.object).is_some_and(|it| it.hook.is_some());
            let can_be_ignored = others.iter().all(|issue| issue.is_generated_key() && !is_hook(issue));
            let keys = others.iter().filter_map(|issue| issue.generated_key()).collect::<BTreeSet<_>>();
            let advice = match can_be_ignored {
                true => format!(
                    "If the live values are the originals, make syncs keep them: add an ignoreDifferences rule for \
                     {} there, and the sync option RespectIgnoreDifferences=true.",
                    text::list(keys.iter().map(|key| format!("/data/{key}"))),
                ),
                false => "`syncproof preflight` has the details.".into(),
            };
            gaps.push(format!(
                "No value of the chart was found that makes {} safe to sync. {advice}",
                objects(&others)
            ));
        }
        gaps
    }
}
