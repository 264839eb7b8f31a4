//! Renders the commit that Argo CD has synced from the user's checkout, and compares it with the cluster.

use std::collections::BTreeMap;
use std::path::Path;

use futures::StreamExt;
use kube::Client;
use serde_json::Value;

use super::checkout::Checkout;
use super::comparison::{HookComparison, LastHooks, describe, entry_of, listing_differences, revisions_in_hooks};
use super::desired::{Desired, DesiredObject};
use super::error::RenderError;
use super::ignored::IgnoredFields;
use super::live::{Evidence, LiveObject};
use super::manifest::{items, text_at};
use super::rendered::Field;
use super::renderer::Renderer;
use super::source::{AppRequest, sources_of};
use super::tree::shown;
use crate::api::text;
use crate::client::discovery::ServedApis;
use crate::client::json::Json;
use crate::client::request::get;
use crate::model::{Application, Digest, GENERATE_PATHS, IgnoreRule, ObjectKey, SyncTarget, View};
use crate::observe::parse::parser::Parser;

/// How many earlier syncs, and how many earlier commits, are rendered to explain a live value.
const EARLIER_RENDERS: usize = 2;

#[derive(Clone, Default)]
pub struct RenderComparison {
    pub objects: usize,
    /// Describes each object in which the cluster has another render.
    pub stale: Vec<String>,
    /// Describes each object that could not be read, or that differs for a reason that is not known.
    pub doubts: Vec<String>,
    /// The last full sync deployed the same objects. Known only if there are doubts.
    pub is_as_last_synced: bool,
    pub hook_count: usize,
    pub hooks: HookComparison,
    /// The hooks that the last full sync may have run from an earlier render, and that left nothing to compare with.
    pub perhaps_stale_hooks: Vec<ObjectKey>,
}

pub struct SyncedApp<'a> {
    pub renderer: &'a Renderer<'a>,
    pub parser: &'a Parser,
    pub checkout: &'a Checkout<'a>,
    pub destination: &'a Client,
    pub apis: &'a ServedApis,
    pub app: View<'a, Application>,
    /// The same Application, in full.
    pub json: &'a Value,
    /// The app's own rules, and those of `argocd-cm`.
    pub ignore_rules: &'a [IgnoreRule],
    pub last_full_sync: Option<&'a SyncTarget>,
}

/// Fields whose live value a webhook could explain, as well as another render.
struct Unexplained<'a> {
    name: &'a ObjectKey,
    live: &'a LiveObject,
    fields: Vec<(Field, Evidence)>,
}

impl SyncedApp<'_> {
    pub async fn compare(&self) -> Result<RenderComparison, RenderError> {
        let revisions = revisions_in_hooks(&self.app, self.last_full_sync);
        let sources = sources_of(&self.json["status"]["sync"]["comparedTo"]);
        let desired = self.render(&sources, &self.app.compared.revisions, &revisions).await?;
        let mut result = RenderComparison {
            objects: desired.resources().count(),
            stale: listing_differences(&desired, &self.app),
            hook_count: desired.hooks().count(),
            ..RenderComparison::default()
        };
        let live = self.read_live(&desired, &revisions, &mut result.doubts).await;

        let mut unexplained = Vec::new();
        for (name, object, live) in desired.resources().filter_map(|(name, it)| Some((name, it, live.get(name)?))) {
            let fields = live.differences(object, &self.ignored(name, object));
            let certain: Vec<&Field> = fields.iter().filter(|it| it.1 == Evidence::Certain).map(|it| &it.0).collect();
            if !certain.is_empty() {
                result.stale.push(describe(name, certain));
            } else if !fields.is_empty() {
                unexplained.push(Unexplained { name, live, fields });
            }
        }
        if result.stale.is_empty() {
            self.explain(&sources, unexplained, &mut result).await;
        }

        let own_digests = desired.hook_digests();
        let is_synced = self.last_full_sync == Some(&self.app.compared);
        let (key, app) = (self.renderer.key, self.app.facts);
        let digests = (is_synced && result.stale.is_empty()).then_some(own_digests.as_slice());
        let last = LastHooks { key, app, digests, render: None, live: &live, revisions: &revisions };
        result.hooks = last.compare(&desired);
        result.is_as_last_synced = is_synced;
        let has_open_questions = !result.hooks.unknown.is_empty() || !result.doubts.is_empty();
        if !is_synced
            && has_open_questions
            && let Some(earlier) = self.render_last_full_sync(&revisions).await?
        {
            result.hooks =
                LastHooks { digests: Some(&earlier.hook_digests()), render: Some(&earlier), ..last }.compare(&desired);
            let digests = |render: &Desired| Vec::from_iter(render.resources().map(|(_, it)| it.digest(|_| true)));
            result.is_as_last_synced = digests(&earlier) == digests(&desired);
        }
        let is_recorded = |name: &ObjectKey| live.get(name).is_some_and(LiveObject::has_applied_manifest);
        let deleted: Vec<_> = desired.hooks().filter(|(name, _)| !is_recorded(name)).collect();
        if !deleted.is_empty()
            && let Some(cached) = self.hooks_of_oldest_reusable_render(&revisions).await
        {
            let changed = deleted.into_iter().filter(|(_, hook)| !cached.contains(&hook.digest(|_| true)));
            result.perhaps_stale_hooks = changed.map(|(name, _)| name.clone()).collect();
        }
        Ok(result)
    }

    fn ignored(&self, name: &ObjectKey, object: &DesiredObject) -> IgnoredFields {
        let entry = entry_of(&self.app, name, object).map(|entry| entry.key());
        IgnoredFields::of(self.ignore_rules, &object.api_version, entry.as_ref().unwrap_or(name))
    }

    /// Renders each of `specs` at its revision.
    async fn render(
        &self,
        specs: &[Value],
        at: &[impl AsRef<str>],
        revisions: &[String],
    ) -> Result<Desired, RenderError> {
        let sources = self.renderer.sources_at(self.checkout, specs, at).await?;
        Ok(self.renderer.render(AppRequest::new(self.json, sources), revisions).await?.desired)
    }

    /// The history entries, and then the result of the last operation.
    fn syncs(&self) -> impl DoubleEndedIterator<Item = (SyncTarget, Vec<Value>)> {
        let status = &self.json["status"];
        let all = Vec::from_iter(items(status, "history").chain([&status["operationState"]["syncResult"]]));
        all.into_iter().map(|sync| {
            let json = Json::from(sync);
            (self.parser.sync_target(self.app.id(), &json, &json), sources_of(sync))
        })
    }

    /// `None` if there was no full sync, or its commit no longer renders. A shallow clone is an error.
    async fn render_last_full_sync(&self, revisions: &[String]) -> Result<Option<Desired>, RenderError> {
        let Some((target, sources)) = self.syncs().rfind(|(target, _)| Some(target) == self.last_full_sync) else {
            return Ok(None);
        };
        match self.render(&sources, &target.revisions, revisions).await {
            Err(error @ RenderError::ShallowClone(_)) => Err(error),
            outcome => Ok(outcome.ok()),
        }
    }

    /// With `manifest-generate-paths`, the last full sync may have used the render of the last commit that touched
    /// those paths. `None` if it cannot have used an earlier render than its own.
    async fn hooks_of_oldest_reusable_render(&self, revisions: &[String]) -> Option<Vec<Digest>> {
        let annotation = self.app.meta.annotations.get(GENERATE_PATHS)?;
        let (target, sources) = self.syncs().rfind(|(target, _)| Some(target) == self.last_full_sync)?;
        let first_sync = self.syncs().next().filter(|_| self.json["status"]["history"][0]["id"] == 0);
        let mut oldest = Vec::new();
        for (index, (source, commit)) in sources.iter().zip(&target.revisions).enumerate() {
            let (tree, folder) = (&self.checkout.tree, Path::new(text_at(source, "path")));
            let paths = annotation.split(';').map(str::trim).filter(|path| !path.is_empty());
            let paths: Vec<String> = paths.filter_map(|path| Some(shown(&tree.resolve(folder, path).ok()?))).collect();
            let first = first_sync.as_ref().and_then(|(target, _)| target.revisions.get(index)).map(|it| it.as_str());
            oldest.push(self.checkout.last_change(commit, first, &paths).await.unwrap_or(commit.to_string()));
        }
        if oldest.iter().map(String::as_str).eq(target.revisions.iter().map(|it| it.as_str())) {
            return None;
        }
        let render = self.render(&sources, &oldest, &[revisions, &oldest].concat()).await;
        Some(render.map(|render| render.hook_digests()).unwrap_or_default())
    }

    async fn read_live(
        &self,
        desired: &Desired,
        revisions: &[String],
        doubts: &mut Vec<String>,
    ) -> BTreeMap<ObjectKey, LiveObject> {
        let exists = |(name, object): &(&ObjectKey, &DesiredObject)| {
            object.has_fixed_name && (object.is_hook || entry_of(&self.app, name, object).is_some())
        };
        let read = async |(name, object): (&ObjectKey, &DesiredObject)| {
            let url =
                self.apis.url_of(&object.api_version, name).ok_or("the cluster does not serve its kind".to_owned())?;
            let response = get(self.destination, url).await.map_err(|error| error.to_string())?;
            let revisions = if object.is_hook { revisions } else { &[] };
            Ok::<_, String>(LiveObject::new(
                self.renderer.key,
                name,
                &response.value(),
                &self.ignored(name, object),
                revisions,
            ))
        };
        let wanted: Vec<_> = desired.objects.iter().filter(exists).collect();
        let outcomes: Vec<_> = futures::stream::iter(wanted.iter().copied()).map(read).buffered(8).collect().await;
        let mut live = BTreeMap::new();
        for ((name, object), outcome) in wanted.into_iter().zip(outcomes) {
            match outcome {
                Ok(found) => drop(live.insert(name.clone(), found)),
                // It is normal for a hook to be deleted.
                Err(_) if object.is_hook => {}
                Err(cause) => doubts.push(format!("{} cannot be read: {cause}", name.local())),
            }
        }
        live
    }

    /// A live value that an earlier render has is stale. Any other may come from a webhook.
    async fn explain(&self, sources: &[Value], unexplained: Vec<Unexplained<'_>>, result: &mut RenderComparison) {
        let is_comparable = |(_, evidence): &&(Field, Evidence)| *evidence != Evidence::PerhapsIgnored;
        if unexplained.iter().any(|object| object.fields.iter().any(|field| is_comparable(&field))) {
            for (specs, at) in self.earlier_targets(sources).await {
                let Ok(earlier) = self.render(&specs, &at, &[]).await else { continue };
                for Unexplained { name, live, fields } in &unexplained {
                    let is_earlier =
                        |field: &&Field| earlier.objects.get(name).is_some_and(|it| live.has_value_of(it, field));
                    let stale: Vec<&Field> =
                        fields.iter().filter(is_comparable).map(|it| &it.0).filter(is_earlier).collect();
                    result.stale.extend((!stale.is_empty()).then(|| describe(name, stale)));
                }
                if !result.stale.is_empty() {
                    return;
                }
            }
        }
        for Unexplained { name, fields, .. } in unexplained {
            // A field that no render has is taken to be a default.
            let fields: Vec<&Field> = fields.iter().filter(|it| it.1 != Evidence::OnlyLive).map(|it| &it.0).collect();
            let doubt = format!("{}, which a webhook or a jq rule may explain", describe(name, fields.iter().copied()));
            result.doubts.extend((!fields.is_empty()).then(|| text::clip(&doubt, 500)));
        }
    }

    /// The sources and revisions of the latest earlier syncs, and of the commits before the app's folder last changed.
    async fn earlier_targets(&self, sources: &[Value]) -> Vec<(Vec<Value>, Vec<String>)> {
        let revisions = |target: &SyncTarget| Vec::from_iter(target.revisions.iter().map(ToString::to_string));
        let syncs =
            self.syncs().rev().filter(|(target, _)| *target != self.app.compared && !target.revisions.is_empty());
        let mut targets: Vec<_> = syncs.map(|(target, sources)| (sources, revisions(&target))).collect();
        targets.dedup();
        targets.truncate(EARLIER_RENDERS);
        let current = revisions(&self.app.compared);
        let paths: Vec<&str> = sources.iter().filter_map(|source| source["path"].as_str()).collect();
        for commit in current.iter().collect::<std::collections::BTreeSet<_>>() {
            for earlier in self.checkout.earlier_versions(commit, &paths, EARLIER_RENDERS).await {
                let at = current.iter().map(|revision| if revision == commit { &earlier } else { revision }).cloned();
                let target = (sources.to_vec(), at.collect());
                targets.extend((!targets.contains(&target)).then_some(target));
            }
        }
        targets
    }
}
