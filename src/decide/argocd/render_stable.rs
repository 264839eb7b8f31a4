//! `syncproof.dev/render-stable`: the user vouches that an app renders the same Secret values each time, either for good
//! or for the chart versions that the annotation lists.

use std::collections::BTreeMap;

use crate::api::annotations::RENDER_STABLE;
use crate::decide::context::Context;
use crate::model::{AppSource, Application, CHART_LABEL, Name, Tool, View, is_commit_id};

pub fn is_render_stable(ctx: &Context, app: View<Application>) -> bool {
    let entries = app.meta.annotations.list(RENDER_STABLE);
    if entries.clone().eq(["true"]) {
        return true;
    }
    let entries = entries.filter(|entry| is_version(entry));
    if entries.clone().next().is_none() || !app.compared_as_specified() {
        return false;
    }
    let is_listed = |version: &str| entries.clone().any(|entry| names(entry, version));
    let by_labels = || labelled_versions(ctx, app).is_some_and(|versions| versions.into_iter().all(is_listed));
    let mut sources = generating_sources(app).peekable();
    sources.peek().is_some()
        && sources.all(|(source, revision)| is_listed(revision) || (!source.is_chart && by_labels()))
}

/// The value of the annotation that vouches for what the app renders now: its chart versions, or `true` if they are not
/// known.
pub fn current_value(ctx: &Context, app: View<Application>) -> String {
    value_with_labels(app, labelled_versions(ctx, app))
}

/// Like [`current_value`], for after a sync that changes only the app's values.
pub fn value_once_synced(ctx: &Context, app: View<Application>) -> String {
    let versions: Option<Vec<&str>> = chart_labels(ctx, app).into_keys().map(version_in).collect();
    value_with_labels(app, versions.filter(|versions| !versions.is_empty()))
}

fn value_with_labels(app: View<Application>, labelled: Option<Vec<&str>>) -> String {
    let versions_of = |(source, revision): (&AppSource, &str)| match source.tool {
        Tool::Helm if source.is_chart => Some(vec![revision.to_owned()]),
        Tool::Helm | Tool::Kustomize => Some(labelled.clone()?.into_iter().map(Into::into).collect()),
        _ => None,
    };
    let known: Option<Vec<Vec<String>>> = generating_sources(app).map(versions_of).collect();
    let mut versions = known.unwrap_or_default().concat();
    versions.sort();
    versions.dedup();
    if !versions.is_empty() && versions.iter().all(|it| is_version(it)) { versions.join(",") } else { "true".into() }
}

/// Whether `entry` can be a chart version or an abbreviated commit ID.
pub fn is_version(entry: &str) -> bool {
    let is_numbered =
        entry.trim_start_matches('v').split_once('.').is_some_and(|(major, _)| major.parse::<u64>().is_ok());
    let is_plain = entry.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-+_".contains(&byte));
    (is_numbered && is_plain) || (entry.len() >= 7 && entry.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether `entry` is that chart version, or the start of that commit ID.
pub fn names(entry: &str, version: &str) -> bool {
    // A label cannot hold the `+` of a version, so Helm writes `_`.
    let canonical = |version: &str| version.trim_start_matches('v').replace('_', "+");
    canonical(entry) == canonical(version) || (is_commit_id(version) && version.starts_with(entry))
}

/// The Git sources that can generate values, each with the revision that Argo CD last compared.
fn generating_sources<'a>(app: View<'a, Application>) -> impl Iterator<Item = (&'a AppSource, &'a str)> {
    let revisions = app.facts.compared.revisions.iter().map(Name::as_str).chain(std::iter::repeat(""));
    app.facts.sources.iter().zip(revisions).filter(|(source, _)| !matches!(source.tool, Tool::None | Tool::Directory))
}

/// The versions of the charts in a Git source, which only the `helm.sh/chart` labels of the live objects show. `None`
/// unless each label is on an object that is Synced, because otherwise the render may have another version.
fn labelled_versions<'a>(ctx: &Context<'a>, app: View<'a, Application>) -> Option<Vec<&'a str>> {
    let versions =
        chart_labels(ctx, app).into_iter().map(|(label, is_current)| version_in(label).filter(|_| is_current));
    versions.collect::<Option<Vec<_>>>().filter(|versions| !versions.is_empty())
}

/// Each `helm.sh/chart` label of the app's live objects, and whether an object that is Synced has it.
fn chart_labels<'a>(ctx: &Context<'a>, app: View<'a, Application>) -> BTreeMap<&'a str, bool> {
    let mut is_current: BTreeMap<&str, bool> = BTreeMap::new();
    for (entry, object) in ctx.managed(app).into_iter().filter(|(entry, _)| !entry.hook && !entry.requires_pruning) {
        if let Some(label) = object.meta.labels.get(CHART_LABEL) {
            *is_current.entry(label).or_default() |= !entry.out_of_sync && app.comparison_succeeded();
        }
    }
    is_current
}

fn version_in(label: &str) -> Option<&str> {
    label.match_indices('-').map(|(at, _)| &label[at + 1..]).find(|rest| is_version(rest))
}
