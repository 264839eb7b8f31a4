//! One app of a repository, reduced to what the checks need.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::inventory::is_application;
use crate::api::Location;
use crate::client::json::Json;
use crate::model::{Application, Digest, Facts, Kind, ManifestFacts, Name, Object, ObjectKey, short_revision};
use crate::observe::parse::parser::Parser;
use crate::render::error::RenderError;
use crate::render::ignored::{Ignored, IgnoredFields};
use crate::render::manifest::{Applied, group_of, key_of, text_at};
use crate::render::output::Manifest;
use crate::render::renderer::RenderedApp;
use crate::render::source::destination_namespace;
use crate::render::tree::{Tree, shown};

pub struct RepositoryApp {
    /// Lists the rendered objects as its resources, and has a local destination.
    pub application: Object,
    /// The destination cluster.
    pub cluster: Name,
    /// The rendered objects of the kinds that are checked, without Applications, which are apps of their own.
    pub objects: Vec<Object>,
    pub facts: ManifestFacts,
    /// Why the app could not be rendered.
    pub error: Option<RenderError>,
    /// The objects that are rendered more than once, so that only the last copy counts.
    pub duplicates: BTreeSet<ObjectKey>,
    pub hooks: BTreeMap<ObjectKey, Digest>,
    /// A digest of what Argo CD compares. It leaves out the fields that differ in each render.
    pub resources: Digest,
    /// Such a field makes the app OutOfSync after each commit.
    pub always_differs: bool,
    /// A digest of the Application itself.
    pub spec: Digest,
    pub origin: Origin,
    files: BTreeMap<ObjectKey, (PathBuf, Option<usize>)>,
}

#[derive(Clone, Default)]
pub struct Origin {
    /// The file or folder that declares the app, and the line.
    pub file: Option<(PathBuf, Option<usize>)>,
    /// No Application declares the app. It stands for a file or a folder.
    pub is_implied: bool,
    /// The app may not be deployed as it was rendered, so a failure to render it is no fault of the repository.
    pub is_guess: bool,
    /// Each source is at a tag or a commit, so a new commit does not change the app.
    pub is_pinned: bool,
}

impl Origin {
    /// Whether `error`, from rendering an app of this origin, should fail the check.
    pub fn is_failure(&self, error: &RenderError) -> bool {
        match error {
            RenderError::NotInstalled(..) => true,
            RenderError::RenderFailed(_, cause) if self.is_implied && cause.starts_with("parse error") => true,
            _ => !(self.is_guess || error.is_out_of_reach()),
        }
    }
}

impl RepositoryApp {
    /// `None` if `application` has no name.
    pub fn new(
        parser: &Parser,
        application: &Value,
        origin: Origin,
        render: Result<&RenderedApp, RenderError>,
    ) -> Option<Self> {
        let namespace = destination_namespace(application);
        let mut applied: BTreeMap<(ObjectKey, &str), &Manifest> = BTreeMap::new();
        let mut duplicates = BTreeSet::new();
        for manifest in render.iter().flat_map(|render| &render.manifests).filter(|it| !is_application(&it.object)) {
            let Some(key) = key_of(&manifest.object, namespace).filter(|_| Applied::of(&manifest.object).is_some())
            else {
                continue;
            };
            let earlier = applied.insert((key.clone(), group_of(text_at(&manifest.object, "apiVersion"))), manifest);
            duplicates.extend(earlier.filter(|it| it.object != manifest.object && key.id().is_some()).map(|_| key));
        }
        let entry = |((key, group), manifest): (&(ObjectKey, &str), &&Manifest)| {
            let hook = Applied::of(&manifest.object).is_some_and(|applied| applied.hook.is_some());
            json!({ "group": group, "kind": key.kind, "namespace": key.namespace, "name": key.name, "hook": hook, "status": "Synced" })
        };
        let mut listing = application.clone();
        listing["status"] = json!({ "resources": Value::from_iter(applied.iter().map(entry)) });
        let own_key = key_of(application, "argocd")?;
        let mut parsed = parse(parser, &own_key, &listing)?;
        let mut cluster = Name::default();
        if let Facts::Application(facts) = &mut parsed.facts {
            cluster = if facts.destination.local { Name::default() } else { facts.destination.cluster.clone() };
            facts.destination.local = true;
        }
        let all =
            || applied.iter().map(|((key, _), manifest)| (key, &manifest.object)).chain([(&own_key, application)]);
        let exports = all().filter(|(_, object)| !text_at(&object["metadata"], "resourceVersion").is_empty());
        let unwatched = all().filter(|(key, _)| key.id().is_none());
        let misplaced =
            unwatched.filter_map(|(key, it)| Some((key.clone(), parser.misplaced_annotation(&Json::from(it))?)));
        let file = |((key, _), it): (&(ObjectKey, &str), &&Manifest)| Some((key.clone(), (it.file.clone()?, it.line)));
        let mut app = Self {
            spec: parser.key.digest_of_text(&application.to_string()),
            application: parsed,
            cluster,
            objects: applied.iter().filter_map(|((key, _), manifest)| parse(parser, key, &manifest.object)).collect(),
            facts: ManifestFacts {
                exports: exports.map(|(key, _)| key.clone()).collect(),
                misplaced_annotations: misplaced.collect(),
                ..ManifestFacts::default()
            },
            error: None,
            duplicates,
            hooks: BTreeMap::new(),
            resources: Digest::default(),
            always_differs: false,
            origin,
            files: applied.iter().filter_map(file).collect(),
        };
        match render {
            Ok(render) => app.summarize(render),
            Err(error) => (app.facts.not_rendered, app.error) = (Some(error.to_string()), Some(error)),
        }
        Some(app)
    }

    fn summarize(&mut self, render: &RenderedApp) {
        let rules = self.application.view::<Application>().map_or(&[][..], |app| &app.facts.ignore_rules);
        let mut resources = Vec::new();
        for (name, object) in &render.desired.objects {
            let keys: Vec<Name> = object.unstable.keys().filter_map(|field| field.key().cloned()).collect();
            if let Some(secret) = name.id().filter(|id| id.kind == Kind::Secret && !keys.is_empty()) {
                self.facts.regenerated.push((secret, keys));
            }
            if object.is_hook {
                self.hooks.insert(name.clone(), object.digest(|_| true));
            } else {
                let ignored = IgnoredFields::of(rules, &object.api_version, name);
                let is_compared = |pointer: &str| ignored.covers(pointer) != Ignored::Yes;
                self.always_differs |= object.unstable.values().any(|pointer| is_compared(pointer));
                resources.push(format!("{}/{}", name.namespace, object.digest(is_compared)));
            }
        }
        resources.sort();
        self.resources = Digest::of_public(resources);
    }

    /// Notes whether an object that Argo CD compares has `$ARGOCD_APP_REVISION`, so that each commit changes it.
    pub fn note_revision(&mut self, render: &RenderedApp, revision: &str) {
        let is_compared = |it: &&Manifest| Applied::of(&it.object).is_some_and(|applied| applied.hook.is_none());
        let has_revision = |it: &Manifest| it.object.to_string().contains(short_revision(revision));
        self.always_differs |= !self.hooks.is_empty() && render.manifests.iter().filter(is_compared).any(has_revision);
    }

    /// Where `object` is declared. If that is not in the checkout, where the app is declared.
    pub fn locate(&self, tree: &Tree, object: &ObjectKey) -> Option<Location> {
        let in_file = |(file, line): &(PathBuf, Option<usize>), object: &ObjectKey| {
            let file = tree.resolve(Path::new(""), file).ok().filter(|file| tree.is_file(file))?;
            let line = line.or_else(|| line_of(&tree.read(&file).ok()?, object));
            Some(Location { file: shown(&file), line })
        };
        let own = self.files.get(object).and_then(|file| in_file(file, object));
        own.or_else(|| in_file(self.origin.file.as_ref()?, &self.application.meta.id.key()))
    }
}

fn parse(parser: &Parser, key: &ObjectKey, object: &Value) -> Option<Object> {
    Kind::from_api_version(text_at(object, "apiVersion"), &key.kind).filter(|kind| kind.is_subject())?;
    let mut object = object.clone();
    json_patch::merge(&mut object, &json!({ "metadata": { "name": key.name, "namespace": key.namespace } }));
    parser.parse_any(&Json::from(&object))
}

/// The line of the `kind` of `object` in a template or a base, where its name may be written only in part.
fn line_of(text: &str, object: &ObjectKey) -> Option<usize> {
    let lines: Vec<&str> = text.lines().collect();
    let value =
        |line: &'_ str, field: &str| Some(line.strip_prefix(field)?.trim().trim_matches(['"', '\'']).to_owned());
    let has_kind = |at: &usize| value(lines[*at], "kind:").is_some_and(|kind| kind == object.kind);
    let matching_length = |at: &usize| {
        let name = lines[*at..].iter().find_map(|line| value(line.trim_start(), "name:")).unwrap_or_default();
        let fixed = name.rsplit("}}").next().unwrap_or_default();
        std::cmp::Reverse(if object.name.contains(fixed) { fixed.len() + 1 } else { 0 })
    };
    (0..lines.len()).filter(has_kind).min_by_key(matching_length).map(|at| at + 1)
}
