//! Puts the objects of a dump into the store, and works out which kinds the dump covers and when it was taken.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::api::GROUP;
use crate::client::json::Json;
use crate::model::{CacheStatus, Facts, Id, Kind, Name, Put, Store};
use crate::observe::parse::parser::Parser;
use crate::observe::parse::report::{StoredReport, parse_report};
use crate::observe::read_error::ReadError;

#[derive(Default)]
pub struct Dump {
    pub store: Store,
    pub stored: Vec<StoredReport>,
    /// When the dump was taken, estimated as the latest timestamp in its objects.
    pub taken_at: Option<Timestamp>,
    /// One message, with file and line, for each object that has a field of the wrong type.
    pub malformed: Vec<String>,
    pub warnings: Vec<String>,
    /// The objects that have nothing that a cluster sets, so that they must be manifests.
    pub manifests: BTreeSet<Id>,
}

pub struct Collector<'a> {
    parser: &'a Parser,
    namespace: &'a str,
    dump: Dump,
    file: CurrentFile,
    /// The kinds and the namespaces of the List that is being read.
    list: (BTreeSet<Kind>, BTreeSet<Name>),
    recognised: bool,
}

#[derive(Default)]
struct CurrentFile {
    name: String,
    /// Whether the file was found by searching a folder, where unrelated files are to be expected.
    from_folder: bool,
    recognised: bool,
    /// The line of the first document that is not a Kubernetes object.
    first_non_object: Option<usize>,
}

impl<'a> Collector<'a> {
    pub fn new(parser: &'a Parser, namespace: &'a str) -> Self {
        let dump = Dump { store: parser.empty_store(), ..Dump::default() };
        Self { parser, namespace, dump, file: CurrentFile::default(), list: Default::default(), recognised: false }
    }

    pub fn begin_file(&mut self, name: &str, from_folder: bool) {
        self.file = CurrentFile { name: name.to_owned(), from_folder, ..CurrentFile::default() };
    }

    pub fn end_file(&mut self) -> Result<(), ReadError> {
        self.recognised |= self.file.recognised;
        let error = match self.file.first_non_object {
            Some(line) => ReadError::at(line, "this is not a Kubernetes object. Save objects with -o yaml or -o json"),
            None if self.file.recognised => return Ok(()),
            None => ReadError::whole("it contains no objects. Check the command that wrote it"),
        };
        // Skip only a file from a folder that contains nothing but non-Kubernetes documents. An empty file is an error,
        // because a failed command leaves one behind.
        if !self.file.from_folder || self.file.recognised || self.file.first_non_object.is_none() {
            return Err(error);
        }
        self.dump.warnings.push(format!("skipped {}, which contains no Kubernetes objects", self.file.name));
        Ok(())
    }

    pub fn finish(self) -> Result<Dump, String> {
        if self.recognised { Ok(self.dump) } else { Err("none of the files contains a Kubernetes object".into()) }
    }

    /// Adds a whole document, as opposed to one item of a List.
    pub fn object(&mut self, json: Json, line: usize) -> Result<(), ReadError> {
        self.item(&Json::Null, json, line)?;
        self.list = Default::default();
        Ok(())
    }

    /// Adds one object. `list` holds the fields of the enclosing List that have been read so far.
    pub fn item(&mut self, list: &Json, mut json: Json, line: usize) -> Result<(), ReadError> {
        if !json.exists() {
            return Ok(());
        }
        if let (Some((api_version, kind)), Json::Object(fields)) = (implied_type(list, &json), &mut json) {
            fields.retain(|(key, _)| key != "apiVersion" && key != "kind");
            let text = |text: &str| Json::Text(text.to_owned().into());
            fields.extend([("apiVersion".into(), text(api_version)), ("kind".into(), text(kind))]);
        }
        match (json["apiVersion"].non_empty(), json["kind"].non_empty()) {
            (Some(_), Some(kind)) if kind.ends_with("List") && json.get("items").is_some() => {
                if json["items"].exists() && !matches!(json["items"], Json::Array(_)) {
                    return Err(ReadError::at(line, "the items of this List are not a list"));
                }
                json["items"].items().iter().try_for_each(|item| self.item(&json, item.clone(), line))?;
            }
            (Some(_), Some("Status")) if json["status"].str() == "Failure" => {
                return Err(ReadError::at(line, "this is an error from the API server, and not an object"));
            }
            (Some(api_version), Some(kind)) => self.add_typed(api_version, kind, &json, line)?,
            (None, Some(_)) => return Err(ReadError::at(line, "this object has no apiVersion")),
            (_, None) if ["metadata", "items", "spec", "data"].iter().any(|field| json.get(field).is_some()) => {
                return Err(ReadError::at(line, "this object has no kind"));
            }
            (_, None) if json.entries().any(|(key, _)| key == "error" || key.starts_with("Error from server")) => {
                return Err(ReadError::at(line, "this is an error from kubectl, and not an object"));
            }
            (_, None) => {
                self.file.first_non_object.get_or_insert(line);
                return Ok(());
            }
        }
        self.file.recognised = true;
        Ok(())
    }

    pub fn end_list(&mut self, list: &Json, line: usize) -> Result<(), ReadError> {
        // kubectl writes `kind` after `items`, so a missing or partial `kind` is the only evidence of a truncated YAML
        // List.
        let kind = list["kind"].str();
        if list["apiVersion"].exists() && "List".starts_with(kind) && kind != "List" {
            return Err(ReadError::at(line, "this List has no kind, so it was probably cut short"));
        }
        if list.at("metadata.continue").non_empty().is_some() {
            return Err(ReadError::at(line, "this List is only one page of a longer one. Save it with kubectl get"));
        }
        // A List comes from one command, so each of its kinds was listed in each of its namespaces.
        let (kinds, namespaces) = std::mem::take(&mut self.list);
        for (kind, namespace) in kinds.iter().flat_map(|kind| namespaces.iter().map(move |name| (*kind, name))) {
            self.dump.store.cache_status.set(kind, namespace, CacheStatus::Synced);
        }
        self.file.recognised |= !kind.is_empty();
        Ok(())
    }

    fn add_typed(&mut self, api_version: &str, kind: &str, json: &Json, line: usize) -> Result<(), ReadError> {
        self.dump.taken_at = self.dump.taken_at.max(latest_time(json));
        if kind == "DriftReport" && api_version.starts_with(GROUP) {
            self.dump.stored.extend(parse_report(json));
        }
        self.parser.note_for_later(&mut self.dump.store, json, self.namespace);
        let Some(kind) = Kind::from_api_version(api_version, kind) else { return Ok(()) };
        let metadata = &json["metadata"];
        if metadata["name"].non_empty().is_none() {
            let is_manifest = metadata["generateName"].exists();
            return if is_manifest { Ok(()) } else { Err(ReadError::at(line, format!("this {kind} has no name"))) };
        }
        let namespace =
            if kind.is_namespaced() { metadata["namespace"].non_empty().unwrap_or(self.namespace) } else { "" };
        self.dump.store.cache_status.set(kind, namespace, CacheStatus::Synced);
        if kind.is_namespaced() {
            self.list.0.insert(kind);
            self.list.1.insert(namespace.into());
        }

        // Skip the objects that a live list excludes with its field selector.
        let is_excluded = match kind {
            Kind::Secret => json["type"].str() == "helm.sh/release.v1",
            Kind::Event => json["type"].str() != "Warning",
            _ => false,
        };
        if is_excluded {
            return Ok(());
        }
        let Some(mut object) = self.parser.parse_any(json) else { return Ok(()) };
        object.meta.id.namespace = namespace.into();
        let id = object.meta.id.clone();
        let is_set = |path: &&str| json.at(path).exists() && *json.at(path) != Json::Object(Vec::new());
        if ["status", "metadata.creationTimestamp", "metadata.managedFields"].iter().any(is_set) {
            self.dump.manifests.remove(&id);
        } else {
            self.dump.manifests.insert(id.clone());
        }
        let with_location = |cause: String| ReadError::at(line, cause).in_file(&self.file.name);
        if let Facts::Unreadable(reason) = &object.facts {
            self.dump.malformed.push(with_location(format!("{id} is malformed: {reason}")));
        }
        if matches!(self.dump.store.put(object), Put::Replaced(_)) {
            self.dump.warnings.push(with_location(format!("{id} replaces an earlier copy that differs")));
        }
        Ok(())
    }
}

/// Infers the apiVersion and kind of an object that has no kind. The API server omits them from a list's items, and the
/// `argocd` CLI omits them everywhere.
fn implied_type<'a>(list: &'a Json, object: &Json) -> Option<(&'a str, &'a str)> {
    let of_list = list["kind"].str().strip_suffix("List").filter(|kind| !kind.is_empty());
    match (object["kind"].non_empty(), of_list) {
        (Some(_), _) => None,
        (None, Some(kind)) => Some((list["apiVersion"].str(), kind)),
        _ if object.at("spec.destination").is_object() => Some(("argoproj.io/v1alpha1", "Application")),
        _ if object.at("spec.destinations").exists() => Some(("argoproj.io/v1alpha1", "AppProject")),
        _ => None,
    }
}

/// The latest timestamp in an object. Fields that can be in the future, such as `deletionTimestamp`, are not read.
fn latest_time(json: &Json) -> Option<Timestamp> {
    const FIELDS: [&str; 8] = [
        "metadata.creationTimestamp",
        "lastTimestamp",
        "spec.renewTime",
        "status.reconciledAt",
        "status.operationState.startedAt",
        "status.operationState.finishedAt",
        "status.lastAzureUpdate",
        "status.refreshTime",
    ];
    let writes = json.at("metadata.managedFields").items().iter().map(|entry| &entry["time"]);
    let conditions = json.at("status.conditions").items().iter();
    let changes = conditions.flat_map(|condition| {
        ["lastTransitionTime", "lastUpdateTime", "lastHeartbeatTime"].map(|field| &condition[field])
    });
    FIELDS.iter().map(|path| json.at(path)).chain(writes).chain(changes).filter_map(Json::time).max()
}
