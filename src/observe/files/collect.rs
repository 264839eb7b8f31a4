//! Takes the objects of a dump into the model, and works out what the dump covers and when it was taken.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::api::GROUP;
use crate::client::json::Json;
use crate::model::{CacheStatus, Facts, Kind, Name, Put, Store};
use crate::observe::parse::parser::Parser;
use crate::observe::parse::report::{StoredReport, parse_report};
use crate::observe::read_error::ReadError;

pub struct Dump {
    pub store: Store,
    pub stored: Vec<StoredReport>,
    /// The latest moment that it records.
    pub taken: Option<Timestamp>,
    /// Objects that are not shaped like their kind, each with its file and line.
    pub malformed: Vec<String>,
    pub warnings: Vec<String>,
}

pub struct Collector<'a> {
    parser: &'a Parser,
    namespace: &'a str,
    dump: Dump,
    file: File,
    /// The kinds and the namespaces of the List that is being read.
    list: (BTreeSet<Kind>, BTreeSet<Name>),
    recognised: bool,
}

#[derive(Default)]
struct File {
    name: String,
    /// It was found in a folder, where files of other sorts are to be expected.
    found: bool,
    recognised: bool,
    /// The line of the first document that is no Kubernetes object.
    stranger: Option<usize>,
}

impl<'a> Collector<'a> {
    pub fn new(parser: &'a Parser, namespace: &'a str) -> Self {
        let store = parser.empty_store();
        let dump = Dump { store, stored: Vec::new(), taken: None, malformed: Vec::new(), warnings: Vec::new() };
        Self { parser, namespace, dump, file: File::default(), list: Default::default(), recognised: false }
    }

    pub fn begin_file(&mut self, name: &str, found: bool) {
        self.file = File { name: name.to_owned(), found, ..File::default() };
    }

    pub fn end_file(&mut self) -> Result<(), ReadError> {
        self.recognised |= self.file.recognised;
        let fault = match self.file.stranger {
            Some(line) => ReadError::at(line, "this is not a Kubernetes object. Save objects with -o yaml or -o json"),
            None if self.file.recognised => return Ok(()),
            None => ReadError::whole("it holds no objects. Check the command that wrote it"),
        };
        // An empty file is what a failed command leaves behind.
        if !self.file.found || self.file.recognised || self.file.stranger.is_none() {
            return Err(fault);
        }
        self.dump.warnings.push(format!("skipped {}, which holds no Kubernetes objects", self.file.name));
        Ok(())
    }

    pub fn finish(self) -> Result<Dump, String> {
        if self.recognised { Ok(self.dump) } else { Err("none of the files holds a Kubernetes object".into()) }
    }

    /// A document that is not read item by item.
    pub fn object(&mut self, json: Json, line: usize) -> Result<(), ReadError> {
        self.item(&Json::Null, json, line)?;
        self.list = Default::default();
        Ok(())
    }

    /// `list` holds the fields of the List around it, as far as they have been read.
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
            (Some(api_version), Some(kind)) => self.typed(api_version, kind, &json, line)?,
            (None, Some(_)) => return Err(ReadError::at(line, "this object has no apiVersion")),
            (_, None) if ["metadata", "items", "spec", "data"].iter().any(|field| json.get(field).is_some()) => {
                return Err(ReadError::at(line, "this object has no kind"));
            }
            (_, None) if json.entries().any(|(key, _)| key == "error" || key.starts_with("Error from server")) => {
                return Err(ReadError::at(line, "this is an error from kubectl, and not an object"));
            }
            (_, None) => {
                self.file.stranger.get_or_insert(line);
                return Ok(());
            }
        }
        self.file.recognised = true;
        Ok(())
    }

    pub fn end_list(&mut self, list: &Json, line: usize) -> Result<(), ReadError> {
        // kubectl writes the kind after the items, which is all that tells a YAML List from the start of one.
        let kind = list["kind"].str();
        if list["apiVersion"].exists() && "List".starts_with(kind) && kind != "List" {
            return Err(ReadError::at(line, "this List has no kind, so it was probably cut short"));
        }
        if list.at("metadata.continue").non_empty().is_some() {
            return Err(ReadError::at(line, "this List is only one page of a longer one. Save it with kubectl get"));
        }
        // One command listed all of these kinds in all of these namespaces.
        let (kinds, namespaces) = std::mem::take(&mut self.list);
        for (kind, namespace) in kinds.iter().flat_map(|kind| namespaces.iter().map(move |name| (*kind, name))) {
            self.dump.store.cache_status.set(kind, namespace, CacheStatus::Synced);
        }
        self.file.recognised |= !kind.is_empty();
        Ok(())
    }

    fn typed(&mut self, api_version: &str, kind: &str, json: &Json, line: usize) -> Result<(), ReadError> {
        self.dump.taken = self.dump.taken.max(latest_time(json));
        if kind == "DriftReport" && api_version.starts_with(GROUP) {
            self.dump.stored.extend(parse_report(json));
        }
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

        // A live list leaves these out with a field selector.
        let unread = match kind {
            Kind::Secret => json["type"].str() == "helm.sh/release.v1",
            Kind::Event => json["type"].str() != "Warning",
            _ => false,
        };
        let Some(mut object) = (!unread).then(|| self.parser.parse_any(json)).flatten() else { return Ok(()) };
        object.meta.id.namespace = namespace.into();
        let id = object.meta.id.clone();
        let here = |cause: String| ReadError::at(line, cause).within(&self.file.name);
        if let Facts::Unreadable(fault) = &object.facts {
            self.dump.malformed.push(here(format!("{id} is malformed: {fault}")));
        }
        if matches!(self.dump.store.put(object), Put::Replaced(_)) {
            self.dump.warnings.push(here(format!("{id} replaces an earlier copy that differs")));
        }
        Ok(())
    }
}

/// The API server leaves the type out of a list's items, and the `argocd` command out of everything.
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

/// Only fields that record the past: others, such as `deletionTimestamp`, lie ahead.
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
