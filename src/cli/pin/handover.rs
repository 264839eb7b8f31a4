//! The steps for the Secrets and claims that stay in use after the chart stops rendering them. They take each object
//! away from Argo CD without a moment in which a sync could prune it.

use std::collections::BTreeSet;

use super::instruction::{Instruction, at_destination, on_each};
use crate::api::text::shell;
use crate::helm::pin::plan::PinPlan;
use crate::helm::pin::recover::{Comparison, Pinned};
use crate::helm::pin::versions::BACKUP_SUFFIX;
use crate::helm::preflight::issues::long_lived_users;
use crate::model::{ObjectKey, TRACKING_ID};

const HOOK_ANNOTATIONS: [&str; 4] =
    ["helm.sh/hook", "helm.sh/hook-delete-policy", "argocd.argoproj.io/hook", "argocd.argoproj.io/hook-delete-policy"];

/// The live Secrets that a secret provider is yet to overwrite.
pub fn to_overwrite<'a>(plan: &'a PinPlan) -> impl Iterator<Item = &'a ObjectKey> + Clone {
    let pending = plan.secrets.iter().filter(|secret| secret.is_kept && secret.comparison == Comparison::Absent);
    pending.map(|secret| &secret.object).filter(|secret| plan.input.versions.live.contains_key(secret))
}

pub fn protect(plan: &PinPlan) -> Option<Instruction> {
    let unprotected = plan.input.cluster.handed_over.iter().filter(|(_, it)| !it.is_protected).map(|(name, _)| name);
    let lines = on_each(plan, "kubectl annotate", unprotected, |annotate| {
        let annotate = annotate.setting("argocd.argoproj.io/sync-options", "Prune=false,Delete=false");
        annotate.arg("argocd.argoproj.io/compare-options=IgnoreExtraneous")
    });
    let instruction =
        "The chart will stop rendering these objects, and they stay in use. Tell Argo CD never to prune them.";
    (!lines.is_empty()).then(|| (instruction.into(), lines))
}

pub fn back_up(plan: &PinPlan) -> Option<Instruction> {
    let pending = to_overwrite(plan).filter(|secret| !plan.input.versions.backups.contains_key(secret));
    let copy = |namespace: &str| {
        let names = Vec::from_iter(pending.clone().filter(|it| it.namespace == namespace).map(|it| shell(&it.name)));
        let patch =
            format!(r#"'[{{"op":"replace","path":"/metadata","value":{{"name":"'"$name"'{BACKUP_SUFFIX}"}}}}]'"#);
        let read =
            at_destination(plan, r#"kubectl patch secret "$name" --dry-run=client -o json"#).namespace(namespace);
        let create = at_destination(plan, "kubectl create -f -").namespace(namespace);
        format!("for name in {}; do {read} --type json -p {patch} | {create}; done", names.join(" "))
    };
    let namespaces: BTreeSet<&str> = pending.clone().map(|secret| secret.namespace.as_str()).collect();
    let instruction = "Copy the Secrets whose names are fixed, because the next step overwrites them.";
    (!namespaces.is_empty()).then(|| (instruction.into(), namespaces.into_iter().map(copy).collect()))
}

/// A sync does not roll the pods if the names stay the same.
pub fn restart(plan: &PinPlan) -> Option<Instruction> {
    let baseline = &plan.input.chart.as_ref()?.analysis.baseline;
    let was_replaced =
        |secret: &&Pinned| secret.is_kept && secret.entries.iter().any(|it| it.live == Comparison::Differs);
    let users = plan.secrets.iter().filter(was_replaced).flat_map(|secret| long_lived_users(baseline, &secret.object));
    let workloads = users.filter(|user| ["Deployment", "StatefulSet", "DaemonSet"].contains(&user.kind.as_str()));
    let lines = on_each(plan, "kubectl rollout restart", workloads.collect::<BTreeSet<_>>(), |restart| restart);
    let instruction = "Restart the workloads whose pods may have started with the replaced values.";
    (!lines.is_empty()).then(|| (instruction.into(), lines))
}

/// This comes last: until the sync, the hook annotations are what makes syncproof and the guard refuse one.
pub fn untrack(plan: &PinPlan) -> Option<Instruction> {
    let objects = &plan.input.cluster.handed_over;
    let mut lines = on_each(plan, "kubectl annotate", objects.keys(), |annotate| {
        HOOK_ANNOTATIONS.iter().chain(&[TRACKING_ID]).fold(annotate, |annotate, key| annotate.removing(key))
    });
    for label in objects.values().filter_map(|it| it.instance_label.as_ref()).collect::<BTreeSet<_>>() {
        let labelled = objects.iter().filter(|(_, it)| it.instance_label.as_ref() == Some(label)).map(|(name, _)| name);
        lines.extend(on_each(plan, "kubectl label", labelled, |command| command.removing(label)));
    }
    let instruction = "Remove the marks by which Argo CD takes those objects for the app's own, or for hooks.";
    (!lines.is_empty()).then(|| (instruction.into(), lines))
}
