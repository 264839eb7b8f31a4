//! Sorts the files below the path that `check` was given: charts, kustomizations, Applications and plain manifests.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::model::{ObjectKey, matches_glob};
use crate::render::directory::{has_manifest_extension, objects_in};
use crate::render::error::RenderError;
use crate::render::kustomization::{self, References};
use crate::render::manifest::{group_of, key_of, text_at};
use crate::render::output::Manifest;
use crate::render::source::sources_of;
use crate::render::tree::{Tree, shown};

#[derive(Default)]
pub struct Inventory {
    /// The charts, and the kustomizations that are no base or component of another.
    pub folders: Vec<Folder>,
    /// The Applications and ApplicationSets in plain files.
    pub applications: Vec<Manifest>,
    /// Those in files that a kustomization reads, and may change.
    pub kustomized: Vec<Manifest>,
    /// The files with other objects, outside charts and kustomizations.
    pub manifests: Vec<PathBuf>,
    /// The files that look like manifests, and cannot be read.
    pub broken: Vec<(PathBuf, RenderError)>,
    /// Such files that seem to be templates for some other tool.
    pub templates: Vec<PathBuf>,
    /// Two of `manifests` declare the same object, so they cannot all be one app.
    pub has_duplicates: bool,
    objects: BTreeSet<ObjectKey>,
}

pub struct Folder {
    pub path: PathBuf,
    pub has_applications: bool,
}

/// The globs of `--exclude`.
pub struct Exclusions<'a> {
    pub globs: &'a [String],
    /// The path that `check` was given.
    pub start: &'a Path,
}

impl Exclusions<'_> {
    /// Whether a glob matches `path` or a folder above it: from the root, from the start, or by its name alone.
    pub fn cover(&self, path: &Path) -> bool {
        let forms =
            path.ancestors().flat_map(|it| [Some(it), it.strip_prefix(self.start).ok(), it.file_name().map(Path::new)]);
        let forms: Vec<String> = forms.flatten().filter(|it| *it != Path::new("")).map(shown).collect();
        let mut globs = self.globs.iter().map(|glob| glob.trim_start_matches("./").trim_end_matches('/'));
        globs.any(|glob| forms.iter().any(|form| matches_glob(glob, form) || matches_glob(glob, &format!("{form}/"))))
    }
}

/// Whether `object` is a whole Application or ApplicationSet, and not a patch for one.
pub fn is_application(object: &Value) -> bool {
    let spec = &object["spec"];
    let is_whole = match text_at(object, "kind") {
        "Application" => {
            spec["destination"].is_object() && (!sources_of(spec).is_empty() || spec["sourceHydrator"].is_object())
        }
        "ApplicationSet" => spec["generators"].is_array() && spec["template"].is_object(),
        _ => false,
    };
    is_whole && group_of(text_at(object, "apiVersion")) == "argoproj.io" && key_of(object, "").is_some()
}

impl Inventory {
    pub fn of(tree: &Tree, exclusions: &Exclusions) -> Result<Self, RenderError> {
        let start = exclusions.start;
        let mut files = match start.parent() {
            _ if tree.is_folder(start) => tree.files(start, true)?,
            // A Chart.yaml or a kustomization.yaml stands for its folder.
            Some(folder) if is_chart(start) || kustomization::is_kustomization(start) => tree.files(folder, true)?,
            _ => Vec::from_iter(tree.is_file(start).then(|| start.to_owned())),
        };
        files.retain(|file| !exclusions.cover(file) && tree.resolve(Path::new(""), file).is_ok() && tree.is_file(file));
        let folders_with = |is_mark: fn(&Path) -> bool| -> BTreeSet<&Path> {
            files.iter().filter(|file| is_mark(file)).filter_map(|file| file.parent()).collect()
        };
        let (charts, kustomizations) = (folders_with(is_chart), folders_with(kustomization::is_kustomization));
        let is_below = |folders: &BTreeSet<&Path>, path: &Path| path.ancestors().skip(1).any(|it| folders.contains(it));

        let references = |folder: &Path| {
            let parsed = kustomization::file_in(tree, folder).and_then(|file| kustomization::read(tree, &file).ok());
            let is_component = parsed.as_ref().is_some_and(|parsed| parsed["kind"] == "Component");
            (parsed.map(|parsed| References::of(tree, folder, &parsed).paths).unwrap_or_default(), is_component)
        };
        let kustomizations: Vec<_> = kustomizations.iter().map(|folder| (*folder, references(folder))).collect();
        let referenced: BTreeSet<&Path> =
            kustomizations.iter().flat_map(|(_, it)| &it.0).map(PathBuf::as_path).collect();
        let kustomized: BTreeSet<&Path> = kustomizations.iter().map(|(folder, _)| *folder).collect();

        let mut inventory = Self::default();
        let is_plain = |file: &&PathBuf| (has_manifest_extension(file) || *file == start) && !is_below(&charts, file);
        for file in files.iter().filter(is_plain) {
            let is_referenced = referenced.contains(file.as_path());
            inventory.add_file(tree, file, is_referenced, is_referenced || is_below(&kustomized, file));
        }
        for (folder, (paths, is_component)) in &kustomizations {
            if !is_component && !referenced.contains(folder) && !is_below(&charts, folder) {
                let has_applications = inventory.kustomized.iter().flat_map(|it| &it.file).any(|it| paths.contains(it));
                inventory.folders.push(Folder { path: folder.into(), has_applications });
            }
        }
        let is_kustomized =
            |chart: &Path| kustomized.contains(chart) || chart.ancestors().any(|it| referenced.contains(it));
        for chart in charts.iter().filter(|chart| !is_below(&charts, chart) && !is_kustomized(chart)) {
            if tree.read(&chart.join("Chart.yaml")).is_ok_and(|metadata| metadata.contains("type: library")) {
                continue;
            }
            let mut templates = files.iter().filter(|file| file.starts_with(chart) && has_manifest_extension(file));
            let has_applications = templates.any(|file| tree.read(file).is_ok_and(|text| declares_application(&text)));
            inventory.folders.push(Folder { path: chart.into(), has_applications });
        }
        Ok(inventory)
    }

    fn add_file(&mut self, tree: &Tree, file: &Path, is_referenced: bool, is_in_kustomization: bool) {
        // A file beyond the size limit is taken to be data.
        let Ok(text) = tree.read(file) else { return };
        let objects = match objects_in(file, &text) {
            Ok(objects) => objects,
            Err(_) if is_in_kustomization => return,
            Err(_) if is_template(&text) => return self.templates.push(file.to_owned()),
            Err(error) => return self.broken.push((file.to_owned(), error)),
        };
        let (applications, others): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|(_, object)| is_application(object));
        let manifest = |(line, object)| Manifest { object, file: Some(file.to_owned()), line: Some(line) };
        if is_referenced { &mut self.kustomized } else { &mut self.applications }
            .extend(applications.into_iter().map(manifest));
        if is_in_kustomization || others.is_empty() {
            return;
        }
        for (line, object) in &others {
            if let Some(needs) = required_fields(object) {
                let cause = format!("{}:{line}: this {} needs {needs}", shown(file), text_at(object, "kind"));
                return self.broken.push((file.to_owned(), RenderError::Invalid(cause)));
            }
            self.has_duplicates |= key_of(object, "").is_some_and(|key| !self.objects.insert(key));
        }
        self.manifests.push(file.to_owned());
    }
}

/// `None` unless `object` has the kind of an Application or an ApplicationSet.
fn required_fields(object: &Value) -> Option<&'static str> {
    match (group_of(text_at(object, "apiVersion")), text_at(object, "kind")) {
        ("argoproj.io", "Application") => Some("spec.destination, and spec.source or spec.sources"),
        ("argoproj.io", "ApplicationSet") => Some("spec.generators and spec.template"),
        _ => None,
    }
}

fn declares_application(text: &str) -> bool {
    text.lines().any(|line| ["kind: Application", "kind: ApplicationSet"].contains(&line.trim_end()))
}

/// An ApplicationSet has template actions of its own, so there only Jinja or a whole line of them counts.
fn is_template(text: &str) -> bool {
    let has_actions =
        if declares_application(text) { text.lines().any(|it| it.starts_with("{{")) } else { text.contains("{{") };
    has_actions || text.contains("{%")
}

fn is_chart(file: &Path) -> bool {
    file.ends_with("Chart.yaml")
}
