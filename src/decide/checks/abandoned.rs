//! `VaultSyncStale` on a workload that reads a Secret, or a key, that its provider has stopped writing.
//!
//! akv2k8s removes neither an old key nor an old output, so the last value stays there and looks current.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{Code, Finding, Severity, text};
use crate::decide::context::Context;
use crate::decide::providers::providers_of;
use crate::decide::results::Results;
use crate::decide::workload::resolve::{Missing, ResolvedWorkload, may_start_pods};
use crate::model::{ConfigObject, Delivery, KeySet, LocalId, Name, SecretProvider, View};

pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let workload = resolved.workload;
    if !may_start_pods(workload) {
        return;
    }
    let mut read: BTreeMap<&LocalId, BTreeSet<&Name>> = BTreeMap::new();
    for reference in resolved.template().references.iter().filter(|to| to.delivery != Delivery::Setup) {
        read.entry(&reference.source).or_default().extend(&reference.key);
    }
    for (source, keys) in read {
        let Some(object) = ctx.store.get::<ConfigObject>(&source.within(workload.namespace())) else { continue };
        let Some((owner, keys)) = abandoned(ctx, object, keys) else { continue };
        // The same commit may change the provider and the workload, and they are applied one after the other.
        let edited = owner.meta.writers.iter().filter_map(|writer| writer.at).max().unwrap_or(owner.meta.created);
        if !results.timers.is_due(edited + ctx.settings.checks.vault_grace) {
            continue;
        }
        let (id, part, provider) = (workload.id(), Missing { source: source.clone(), keys }, owner.id().local());
        let message = format!("{id} reads {part}, which {provider} has stopped writing, so rotations do not arrive.");
        let written =
            owner.outputs.iter().map(|it| Missing { source: it.target.clone(), keys: it.keys.names().into() });
        let evidence = match text::list(written).as_str() {
            "" => format!("{provider} has no output now."),
            written => format!("{provider} now writes {written}."),
        };
        let finding = Finding::about(id, Code::VaultSyncStale, Severity::Warning, message);
        let fix =
            format!("In Git, make the workload read what {provider} writes now, or undo the change of its output.");
        results.add(finding.related([object.id().key()]).evidence([evidence]).fix(fix));
    }
}

/// The provider that owns `object`, and those of `keys` that nothing writes any more. No keys means the whole object.
fn abandoned<'a>(
    ctx: &Context<'a>,
    object: View<ConfigObject>,
    keys: BTreeSet<&Name>,
) -> Option<(View<'a, SecretProvider>, Vec<Name>)> {
    let owner = object.meta.owners.iter().find_map(|owner| {
        let provider = ctx.store.find(owner.kind?, object.namespace(), &owner.name)?.view::<SecretProvider>()?;
        (provider.meta.uid == owner.uid).then_some(provider)
    })?;
    let writers = Vec::from_iter(providers_of(ctx, object.id()));
    let has_other_writer = |key: Option<&str>| {
        object.key_writers(key).any(|writer| writer.is_sync() || writer.is_helm() || writer.is_person())
    };
    if writers.is_empty() {
        return (!has_other_writer(None)).then_some((owner, Vec::new()));
    }
    let manager = owner.controller.owning_manager?;
    let is_written = |key: &Name| {
        let mut outputs = writers.iter().flat_map(|it| &it.facts.outputs).filter(|it| it.target == object.id().local());
        writers.iter().any(|writer| writer.may_write_other_keys)
            || outputs.any(|output| output.keys == KeySet::All || output.keys.names().contains(key))
    };
    let is_abandoned = |key: &&Name| {
        object.key(key).is_some() && !is_written(key) && object.key_writers(Some(key)).all(|it| &*it.manager == manager)
    };
    let keys: Vec<Name> = keys.into_iter().filter(is_abandoned).cloned().collect();
    (!keys.is_empty()).then_some((owner, keys))
}
