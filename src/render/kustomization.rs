//! Reads a kustomization: the files that it needs, and the edits that an Application makes to it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::error::RenderError;
use super::manifest::{documents, items, text_at};
use super::tree::{Tree, shown};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn is_kustomization(path: &Path) -> bool {
    FILE_NAMES.iter().any(|name| path.ends_with(name))
}

pub fn file_in(tree: &Tree, folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| tree.is_file(path))
}

pub fn read(tree: &Tree, file: &Path) -> Result<Value, RenderError> {
    let documents = documents(&tree.read(file)?).map_err(|error| RenderError::Invalid(error.in_file(&shown(file))))?;
    let found = documents.into_iter().map(|(_, document)| document).find(Value::is_object);
    found.ok_or_else(|| RenderError::Invalid(format!("{} is empty", shown(file))))
}

/// What a kustomization and its bases refer to.
#[derive(Default)]
pub struct References {
    /// Files and folders of the repository.
    pub paths: BTreeSet<PathBuf>,
    /// The first base, chart or file that Kustomize must download.
    pub remote: Option<String>,
    /// The first resource that does not exist.
    pub absent: Option<PathBuf>,
}

impl References {
    pub fn of(tree: &Tree, folder: &Path, kustomization: &Value) -> Self {
        let (mut all, mut todo) = (Self::default(), vec![(folder.to_owned(), kustomization.clone())]);
        while let Some((folder, kustomization)) = todo.pop() {
            all.note_resources(tree, &folder, &kustomization);
            // Any string that names a file counts, because some twenty fields can. `key=file` is a generator's form.
            let names = strings(&kustomization).into_iter().filter_map(|text| text.rsplit('=').next());
            let names = names.filter(|name| !name.is_empty() && !name.starts_with('/'));
            for path in names.filter_map(|name| tree.resolve(&folder, name).ok()) {
                if tree.absolute(&path).exists() && path != folder && all.paths.insert(path.clone()) {
                    // Kustomize reports a base that cannot be read.
                    todo.extend(file_in(tree, &path).and_then(|file| Some((path, read(tree, &file).ok()?))));
                }
            }
        }
        all
    }

    fn note_resources(&mut self, tree: &Tree, folder: &Path, kustomization: &Value) {
        let lists = ["resources", "bases", "components"].into_iter().flat_map(|field| items(kustomization, field));
        for name in lists.filter_map(Value::as_str) {
            let is_url = name.contains("://") || name.starts_with("git@") || name.starts_with("github.com");
            match tree.resolve(folder, name) {
                _ if is_url => self.remote = self.remote.take().or(Some(name.into())),
                Ok(path) if !tree.absolute(&path).exists() => self.absent = self.absent.take().or(Some(path)),
                _ => {}
            }
        }
        let mut files = file_names(kustomization, "").into_iter().filter_map(|name| name.rsplit('=').next());
        let url = files.find(|name| name.starts_with("http://") || name.starts_with("https://"));
        self.remote = self.remote.take().or(url.map(Into::into));
        let home = folder.join(kustomization["helmGlobals"]["chartHome"].as_str().unwrap_or("charts"));
        if items(kustomization, "helmCharts").next().is_some() && kustomization["helmGlobals"]["chartHome"].is_null() {
            self.paths.insert(home.clone());
        }
        for chart in items(kustomization, "helmCharts").filter(|chart| chart["repo"].is_string()) {
            let [repository, name, version] = ["repo", "name", "version"].map(|field| text_at(chart, field));
            let place = if version.is_empty() { home.clone() } else { home.join(format!("{name}-{version}")) };
            if !tree.is_folder(&place.join(name)) {
                self.remote.get_or_insert_with(|| format!("{}/{name}", repository.trim_end_matches('/')));
            }
        }
    }
}

/// The strings of the other fields that name a file, which may also be a URL. `field` is the name of `value`.
fn file_names<'a>(value: &'a Value, field: &str) -> Vec<&'a str> {
    const FIELDS: &str = "additionalValuesFiles configurations crds envs files generators patchesStrategicMerge path \
                          transformers validators valuesFile";
    match value {
        _ if FIELDS.split(' ').any(|known| known == field) => strings(value),
        Value::Array(items) => items.iter().flat_map(|item| file_names(item, field)).collect(),
        Value::Object(fields) if field != "valuesInline" => {
            fields.iter().flat_map(|(field, value)| file_names(value, field)).collect()
        }
        _ => Vec::new(),
    }
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Makes the edits that Argo CD makes with `kustomize edit`, which kubectl lacks. `settings` is the source's
/// `kustomize` field, and `expand` replaces variables.
pub fn edit(
    kustomization: &mut Value,
    settings: &Value,
    expand: impl Fn(&str) -> String,
    exists: impl Fn(&str) -> bool,
) {
    for field in ["namePrefix", "nameSuffix", "namespace"] {
        if !text_at(settings, field).is_empty() {
            kustomization[field] = settings[field].clone();
        }
    }
    for image in items(settings, "images").filter_map(Value::as_str) {
        set_by_name(list(kustomization, "images"), image_entry(&expand(image)));
    }
    for replicas in items(settings, "replicas") {
        let count = replicas["count"].as_i64().or_else(|| text_at(replicas, "count").parse().ok());
        set_by_name(list(kustomization, "replicas"), json!({ "name": replicas["name"], "count": count }));
    }
    let pairs = |field: &str, is_expanded: bool| {
        let value =
            |value: &Value| value.as_str().filter(|_| is_expanded).map_or(value.clone(), |it| expand(it).into());
        settings[field].as_object().map(|pairs| Value::from_iter(pairs.iter().map(|(key, it)| (key, value(it)))))
    };
    match pairs("commonLabels", true) {
        Some(pairs) if settings["labelWithoutSelector"] == true => {
            let in_templates = settings["labelIncludeTemplates"] == true;
            list(kustomization, "labels").push(json!({ "pairs": pairs, "includeTemplates": in_templates }));
        }
        Some(pairs) => json_patch::merge(&mut kustomization["commonLabels"], &pairs),
        None => {}
    }
    if let Some(pairs) = pairs("commonAnnotations", settings["commonAnnotationsEnvsubst"] == true) {
        json_patch::merge(&mut kustomization["commonAnnotations"], &pairs);
    }
    items(settings, "patches").for_each(|patch| list(kustomization, "patches").push(patch.clone()));
    for component in items(settings, "components") {
        let is_skipped = settings["ignoreMissingComponents"] == true && !component.as_str().is_some_and(&exists);
        if !is_skipped && !list(kustomization, "components").contains(component) {
            list(kustomization, "components").push(component.clone());
        }
    }
}

/// The list in a field of `kustomization`, which is created if need be.
pub fn list<'a>(kustomization: &'a mut Value, field: &str) -> &'a mut Vec<Value> {
    if !kustomization[field].is_array() {
        kustomization[field] = json!([]);
    }
    kustomization[field].as_array_mut().expect("the field was just made a list")
}

/// Replaces the entry that has the same name. A field that is `*` keeps its value.
fn set_by_name(entries: &mut Vec<Value>, mut entry: Value) {
    let old = entries.iter().position(|old| old["name"] == entry["name"]).map(|at| entries.remove(at));
    for (field, value) in entry.as_object_mut().into_iter().flatten().filter(|(_, value)| *value == "*") {
        *value = old.as_ref().map_or(Value::Null, |old| old[field].clone());
    }
    entries.push(entry);
    entries.sort_by(|a, b| text_at(a, "name").cmp(text_at(b, "name")));
}

/// Parses `[OLD=]NAME[:TAG][@DIGEST]`.
fn image_entry(text: &str) -> Value {
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (rest, digest) = new.split_once('@').map_or((new, None), |(rest, digest)| (rest, Some(digest)));
    let tagged = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.map_or((rest, None), |(name, tag)| (name, Some(tag)));
    json!({ "name": old.unwrap_or(name), "newName": old.map(|_| name), "newTag": tag, "digest": digest })
}
