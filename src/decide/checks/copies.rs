//! `VaultSyncStale` on a Secret or ConfigMap that Reflector should keep equal to one in another namespace.

use jiff::Timestamp;
use regex_lite::RegexBuilder;

use crate::api::annotations::reflector::REFLECTED_VERSION;
use crate::api::{Code, Finding, Severity, Timer};
use crate::config::LabelSelector;
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::manual_restart::restart_afterwards;
use crate::model::name_list::is_name;
use crate::model::{ConfigObject, Lookup, Provenance, Reflectable, View};

/// These limit the time that the author of a source can cost the operator.
const MAX_PATTERNS: usize = 500;
const PATTERN_SIZE_LIMIT: usize = 16 * 1024;

pub fn check(ctx: &Context, copy: View<ConfigObject>, results: &mut Results) {
    let fault = fault(ctx, copy);
    results.timers.stop_unless(Timer::CopyBehind, fault.is_some());
    if let Some((finding, earliest)) = fault
        && results.timers.is_grace_over(Timer::CopyBehind, ctx.settings.checks.vault_grace, earliest)
    {
        results.add(finding);
    }
}

/// The finding, and the earliest time at which the fault can have begun.
fn fault(ctx: &Context, copy: View<ConfigObject>) -> Option<(Finding, Timestamp)> {
    let Some(Provenance::Copy { source, version, content }) = copy.provenance.as_deref() else { return None };
    let (id, flags) = (copy.id(), &ctx.settings.clusters);
    let finding = |message: String| Finding::about(id, Code::VaultSyncStale, Severity::Warning, message);
    let original = match ctx.store.lookup::<ConfigObject>(source) {
        Lookup::Found(original) => Some(original),
        Lookup::Absent => None,
        Lookup::Unknown => return None,
    };
    let reflectable = original.and_then(|original| original.facts.reflectable.as_deref());
    let is_allowed = reflectable.map_or(Some(false), |reflectable| allows(ctx, reflectable, &id.namespace))?;
    // Anyone can name any source, so nothing may show whether one exists that does not allow the copy.
    let Some((original, reflectable)) = original.zip(reflectable).filter(|_| is_allowed) else {
        let message =
            format!("{id} reflects {source}, which does not exist or does not allow a copy in this namespace.");
        let fix = "Restore the source, and allow this namespace in its reflection-allowed annotations.";
        return Some((finding(message).fix(fix), copy.meta.created));
    };
    if *content == reflectable.content {
        return None;
    }
    let then = restart_afterwards(ctx, id);
    let found = if *version == reflectable.version && !version.is_empty() {
        let reset = Command::kubectl(flags, "annotate", copy.meta).setting(REFLECTED_VERSION, "");
        finding(format!("{id} reflects {source}, but was edited, and Reflector does not undo that."))
            .fix(format!("Make any change in the source. `{reset}` has Reflector copy that again.{then}"))
    } else {
        let find =
            Command::new(flags, Cluster::Destination, "kubectl get deployments -A -l app.kubernetes.io/name=reflector");
        finding(format!("{id} reflects {source}, but its data and its reflected-version are behind the source's."))
            .related([source.key()])
            .fix(format!("Restart Reflector, which has stopped copying. `{find}` finds it.{then}"))
    };
    let written = [original, copy].map(|object| object.written(None).unwrap_or(object.meta.created));
    Some((found, written[0].max(written[1])))
}

/// `None` if that depends on labels of the namespace that are not known.
fn allows(ctx: &Context, source: &Reflectable, namespace: &str) -> Option<bool> {
    let matches = |pattern: &str| {
        let regex = || RegexBuilder::new(&format!("^(?:{pattern})$")).size_limit(PATTERN_SIZE_LIMIT).build();
        pattern == namespace || (!is_name(pattern) && regex().is_ok_and(|regex| regex.is_match(namespace)))
    };
    let is_listed = source.namespaces.split(',').map(str::trim).take(MAX_PATTERNS).any(matches);
    if is_listed || source.selector.is_empty() {
        return Some(is_listed || source.namespaces.is_empty());
    }
    let labels = &ctx.store.namespace(namespace)?.labels;
    Some(source.selector.parse::<LabelSelector>().is_ok_and(|selector| selector.matches(|key| labels.get(key))))
}
