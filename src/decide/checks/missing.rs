//! `SourceMissing`: an object or key that a workload requires, or that a secret provider should write, does not exist.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::api::{Code, Finding, Severity, Timer, text};
use crate::decide::argocd::generated::evidence::is_declared_in_full;
use crate::decide::command::snippet;
use crate::decide::context::Context;
use crate::decide::mounts::{classes_syncing_into, live_mounts};
use crate::decide::providers::{ExpectedOutput, providers_of};
use crate::decide::results::Results;
use crate::decide::workload::csi_mounts::mounted_versions;
use crate::decide::workload::resolve::{Missing, ResolvedWorkload, may_start_pods};
use crate::model::{
    ConfigObject, CreationPolicy, Delivery, Id, LocalId, Lookup, Meta, Name, Refresh, Relation, SecretProvider, View,
    Workload,
};

/// The most missing objects that are reported for one workload. Each needs a timer in the report.
const MAX_MISSING: usize = 20;

pub fn check_workload(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let workload = resolved.workload;
    let mut absent = Vec::new();
    if may_start_pods(workload) {
        absent = resolved.missing(ctx);
        absent.extend(absent_vault_objects(ctx, resolved));
    }
    absent.sort_by(|a, b| a.source.cmp(&b.source));
    absent.dedup_by(|a, b| a.source == b.source);
    absent.retain(|missing| !awaits_first_mount(ctx, resolved, missing));
    absent.truncate(MAX_MISSING);
    for missing in past_grace(ctx, workload.meta, absent, results) {
        let blocked = resolved.live_pods().filter(|owned| !owned.pod.ready).count();
        let (severity, effect) = match blocked {
            0 => (Severity::Warning, "a new pod could not start".to_owned()),
            blocked => (Severity::Critical, format!("{} not ready", text::count(blocked, "pod"))),
        };
        let source = missing.source.within(workload.namespace());
        let writers = || ctx.store.related(Relation::Writes, &source).map(|writer| &writer.meta.id);
        let message = format!("{} requires {missing}, which does not exist: {effect}.", workload.id());
        let finding = Finding::about(workload.id(), Code::SourceMissing, severity, message)
            .related([&source].into_iter().chain(writers()).map(Id::key));
        results.add(match unmounted_class(ctx, &source).filter(|_| missing.keys.is_empty()) {
            Some(class) => never_mounted(finding, class),
            None => finding.evidence(writers().map(|writer| format!("{writer} should write it."))),
        });
    }
}

/// The SecretProviderClass that would create `secret`, if no other provider would and no pod mounts the class.
fn unmounted_class<'a>(ctx: &Context<'a>, secret: &Id) -> Option<View<'a, SecretProvider>> {
    let is_unmounted = |provider: View<SecretProvider>| {
        provider.refresh == Refresh::WhileMounted && live_mounts(ctx, provider.id()).is_empty()
    };
    providers_of(ctx, secret).next().filter(|_| providers_of(ctx, secret).all(is_unmounted))
}

fn never_mounted(finding: Finding, class: View<SecretProvider>) -> Finding {
    let attributes = json!({ "secretProviderClass": class.name() });
    let volume = json!({ "driver": "secrets-store.csi.k8s.io", "readOnly": true, "volumeAttributes": attributes });
    finding
        .evidence([format!("{} creates it only for a pod that mounts the class, and none does.", class.id().local())])
        .fix(format!(
            "In Git, add the volume {} to the pod template, and a volumeMount for it to a container.",
            snippet(&json!({ "name": "secrets-store", "csi": volume }))
        ))
}

/// Reports the keys that a workload's manifest requires, and that the manifests which write its source do not have.
/// A source that no manifest writes may be made elsewhere.
pub fn check_declared_keys(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let workload = resolved.workload;
    let mut required: BTreeMap<&LocalId, BTreeSet<&Name>> = BTreeMap::new();
    for reference in resolved.template().references.iter().filter(|to| !to.optional && may_start_pods(workload)) {
        required.entry(&reference.source).or_default().extend(&reference.key);
    }
    for (source, required) in required.into_iter().filter(|(source, _)| source.kind.is_config_object()) {
        let Some((written, writers)) = declared_keys(ctx, &source.within(workload.namespace())) else { continue };
        let missing =
            Missing { source: source.clone(), keys: required.difference(&written).copied().cloned().collect() };
        if let Some(first) = missing.keys.first() {
            let message = format!("{} requires {missing}, which nothing writes: its pods cannot start.", workload.id());
            let suggestion = text::did_you_mean(first, &written);
            let evidence = format!("From {}, it gets {}.{suggestion}", text::list(writers), text::list(&written));
            let finding = Finding::about(workload.id(), Code::SourceMissing, Severity::Warning, message);
            results.add(finding.evidence([evidence]).fix("Use the same key in both manifests."));
        }
    }
}

/// All keys that the manifests give to `source`, and those manifests. `None` if it may get other keys too.
fn declared_keys<'a>(ctx: &Context<'a>, source: &Id) -> Option<(BTreeSet<&'a Name>, Vec<LocalId>)> {
    let (mut keys, mut writers) = (BTreeSet::new(), Vec::new());
    let declared = ctx.store.get::<ConfigObject>(source);
    for provider in providers_of(ctx, source) {
        let own = provider.facts.outputs.iter().filter(|output| output.target == source.local());
        let own: Vec<&Name> = own.flat_map(|output| output.keys.names()).collect();
        let needs_other_writer = matches!(provider.creation, CreationPolicy::Merge | CreationPolicy::None);
        if own.is_empty() || provider.may_write_other_keys || (needs_other_writer && declared.is_none()) {
            return None;
        }
        keys.extend(own);
        writers.push(provider.id().local());
    }
    if let Some(declared) = declared.filter(|declared| is_declared_in_full(ctx, *declared)) {
        keys.extend(declared.facts.keys.iter().map(|key| &key.name));
        writers.push(source.local());
    } else if ctx.store.object(source).is_some() {
        return None;
    }
    (!writers.is_empty()).then_some((keys, writers))
}

/// Returns the entries of `absent` that have been missing for `--missing-grace`. Stops the timers of objects that are
/// not in `absent`.
fn past_grace(ctx: &Context, subject: &Meta, mut absent: Vec<Missing>, results: &mut Results) -> Vec<Missing> {
    let is_absent = |source: &LocalId| absent.iter().any(|missing| missing.source == *source);
    results.timers.stop_if(|timer| matches!(timer, Timer::SourceMissing(source) if !is_absent(source)));
    let grace = ctx.settings.checks.missing_grace;
    absent.retain(|it| results.timers.is_grace_over(Timer::SourceMissing(it.source.clone()), grace, subject.created));
    absent
}

/// The injected AzureKeyVaultSecrets and the mounted SecretProviderClasses that do not exist.
fn absent_vault_objects(ctx: &Context, resolved: &ResolvedWorkload) -> Vec<Missing> {
    let namespace = resolved.workload.namespace();
    let references = resolved.template().references.iter();
    let used = references
        .filter(|reference| !reference.source.kind.is_config_object() && reference.delivery != Delivery::Setup)
        .map(|reference| &reference.source);
    used.filter(|source| matches!(ctx.store.lookup::<ConfigObject>(&source.within(namespace)), Lookup::Absent))
        .map(|source| Missing { source: source.clone(), keys: Vec::new() })
        .collect()
}

pub fn check_outputs(ctx: &Context, provider: View<SecretProvider>, outputs: &[ExpectedOutput], results: &mut Results) {
    let is_explained = Code::SourceMissing.cause_among(&results.findings).is_some();
    let due = outputs.iter().filter(|expected| expected.should_exist() && !is_explained);
    for missing in past_grace(ctx, provider.meta, due.filter_map(|it| missing_part(ctx, it)).collect(), results) {
        let requires_it = |reader: View<Workload>| {
            let mut references = reader
                .template
                .references
                .iter()
                .filter(|reference| reference.source == missing.source && !reference.optional);
            may_start_pods(reader)
                && references.any(|reference| {
                    missing.keys.is_empty() || reference.key.as_ref().is_some_and(|key| missing.keys.contains(key))
                })
        };
        // If a workload cannot start without the output, the workload's own finding is the one that alerts.
        let is_required = ctx.store.readers(&missing.source.within(provider.namespace())).into_iter().any(requires_it);
        let severity = if is_required { Severity::Info } else { Severity::Warning };
        let advice =
            if missing.keys.is_empty() { provider.controller.output_missing } else { provider.controller.key_missing };
        let message = format!("{} should write {missing}, which does not exist.", provider.id());
        let finding = Finding::about(provider.id(), Code::SourceMissing, severity, message);
        let output = missing.source.within(provider.namespace()).key();
        results.add(finding.related([output]).evidence([advice.evidence]).fix(advice.fix));
    }
}

fn missing_part(ctx: &Context, expected: &ExpectedOutput) -> Option<Missing> {
    let source = expected.target.local();
    match ctx.store.lookup::<ConfigObject>(&expected.target) {
        Lookup::Absent => Some(Missing { source, keys: Vec::new() }),
        Lookup::Found(target) => {
            let keys: Vec<Name> = expected.keys.iter().filter(|key| target.key(key).is_none()).cloned().collect();
            (!keys.is_empty()).then_some(Missing { source, keys })
        }
        Lookup::Unknown => None,
    }
}

/// The CSI driver creates a synced Secret only once a pod has mounted the volume. The kubelet mounts only the volumes
/// that a container uses.
fn awaits_first_mount(ctx: &Context, resolved: &ResolvedWorkload, missing: &Missing) -> bool {
    let classes = classes_syncing_into(ctx, &missing.source.within(resolved.workload.namespace()));
    let is_mounted = |class: &View<SecretProvider>| {
        resolved
            .template()
            .references
            .iter()
            .any(|to| to.source == class.id().local() && to.delivery != Delivery::Setup)
    };
    missing.keys.is_empty()
        && classes.iter().any(is_mounted)
        && classes.iter().all(|class| mounted_versions(ctx, resolved, class.name()).is_empty())
}
