//! Parses Argo CD's Applications and AppProjects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;
use thin_vec::ThinVec;

use super::meta::managed_fields;
use super::overrides::overrides;
use super::parser::Parser;
use crate::client::json::Json;
use crate::client::redact::{denial_start, redact, regex};
use crate::model::{
    AppCondition, AppSource, Application, AutoSync, Destination, Digest, HistoryEntry, Hydration, IN_CLUSTER, Id,
    IgnoreRule, Kind, ManagedResource, Name, OPERATION_MARKER, Operation, Project, REFRESH, ResourceResult, SyncError,
    SyncFailure, SyncPhase, SyncTarget, SyncWindow, Tool, classify_error, cluster_name, without_credentials,
};

/// The number of history entries to keep, which is also Argo CD's default.
const HISTORY_KEPT: usize = 10;
const MAX_ERRORS: usize = 20;

/// kubectl's name for the temporary file of a manifest, which differs at each attempt.
static TEMPORARY_FILE: LazyLock<Regex> =
    LazyLock::new(|| regex(&[r#"error when (?:patching|creating|replacing|applying) "/[\w/.-]+": "#]));

/// The server URL or the name in an Application's `spec.destination`.
pub fn destination_cluster<'j>(destination: &'j Json) -> &'j str {
    cluster_name(destination["server"].non_empty().unwrap_or(destination["name"].str()))
}

impl Parser {
    pub fn application(&self, json: &Json) -> Application {
        let (metadata, spec, status) = (&json["metadata"], &json["spec"], &json["status"]);
        let id = Id::new(Kind::Application, metadata["namespace"].str(), metadata["name"].str());
        let hydrated = hydrated_source(&spec["sourceHydrator"]);
        let sources = hydrated.as_ref().map_or_else(|| sources_of(spec), std::slice::from_ref);
        let resources = resources(status);
        let automated = spec.at("syncPolicy.automated");
        let history = status["history"].items();
        let mut owners = metadata["ownerReferences"].items().iter();
        let condition = |json: &Json| AppCondition {
            type_: json["type"].name(),
            message: redact_message(json["message"].str(), &resources),
            since: json["lastTransitionTime"].time(),
        };
        let field = format!("f:{REFRESH}");
        let requests =
            managed_fields(metadata).filter(|entry| entry["fieldsV1"]["f:metadata"]["f:annotations"][&field].exists());
        Application {
            project: spec["project"].name(),
            destination: self.destination(&spec["destination"]),
            sources: sources.iter().enumerate().map(|(position, json)| source(json, position, status)).collect(),
            sources_digest: self.sources_digest(&id, sources),
            auto_sync: (automated.exists() && automated["enabled"] != Json::Bool(false))
                .then(|| AutoSync { self_heal: automated["selfHeal"].is_true(), prune: automated["prune"].is_true() }),
            sync_options: names(spec.at("syncPolicy.syncOptions")),
            ignore_rules: spec["ignoreDifferences"].items().iter().map(ignore_rule).collect(),
            application_set: owners.find(|owner| owner["kind"].str() == "ApplicationSet").map(|set| set["name"].name()),
            sync: status.at("sync.status").str().parse().unwrap_or_default(),
            health: status.at("health.status").name(),
            hydration: hydrated.is_some().then(|| hydration(&status["sourceHydrator"]).into()),
            excluded: status["conditions"].items().iter().filter_map(excluded_object).collect(),
            compared: self.sync_target(&id, &status["sync"], status.at("sync.comparedTo")),
            reconciled: status["reconciledAt"].time(),
            refresh_requested: requests.filter_map(|entry| entry["time"].time()).max(),
            history: history[history.len().saturating_sub(HISTORY_KEPT)..]
                .iter()
                .map(|entry| HistoryEntry {
                    target: self.sync_target(&id, entry, entry),
                    started: entry["deployStartedAt"].time(),
                    finished: entry["deployedAt"].time(),
                })
                .collect(),
            conditions: status["conditions"].items().iter().map(condition).collect(),
            controller_namespace: status["controllerNamespace"].name(),
            operation_requested: json["operation"].exists(),
            operation: self.operation(&id, &status["operationState"], &resources),
            errors: errors(status, &resources),
            overrides: overrides(json),
            resources,
        }
    }

    fn destination(&self, json: &Json) -> Destination {
        let cluster = destination_cluster(json);
        let mut local = IN_CLUSTER.into_iter().chain(self.settings.checks.local_names());
        Destination {
            local: local.any(|name| name == cluster),
            cluster: cluster.into(),
            namespace: json["namespace"].name(),
        }
    }

    fn operation(&self, app: &Id, state: &Json, resources: &[ManagedResource]) -> Option<Operation> {
        let (request, result) = (&state["operation"], &state["syncResult"]);
        let sync = &request["sync"];
        let phase = state["phase"].str().parse().unwrap_or_default();
        let partial = !sync["resources"].items().is_empty();
        // An operation that ended before rendering has no revisions in its result, so use those of its request.
        let rendered = if revisions(result).is_empty() { sync } else { result };
        let marker_entry = request["info"].items().iter().find(|entry| entry["name"].str() == OPERATION_MARKER);
        let self_heals = sync["autoHealAttemptsCount"].count().unwrap_or_default();
        let pruned = result["resources"].items().iter().filter(|entry| entry["status"].str() == "Pruned");
        state.exists().then(|| Operation {
            phase,
            running: matches!(phase, SyncPhase::Running | SyncPhase::Terminating),
            waits_for_window: state["message"].str().contains("blocked by sync window"),
            message: redact_message(state["message"].str(), resources),
            target: self.sync_target(app, rendered, rendered),
            partial,
            skips_hooks: partial || sync.at("syncStrategy.apply").exists(),
            dry_run: sync["dryRun"].is_true(),
            automated: request.at("initiatedBy.automated").is_true(),
            sync_options: names(&sync["syncOptions"]),
            marker: marker_entry.map(|entry| entry["value"].name()).unwrap_or_default(),
            retries: state["retryCount"].count().unwrap_or_default(),
            self_heals,
            pruned: pruned
                .filter(|_| self_heals > 0)
                .take(MAX_ERRORS)
                .map(|entry| listed_resource(entry, false))
                .collect(),
            started: state["startedAt"].time(),
            finished: state["finishedAt"].time(),
        })
    }

    pub fn sync_target(&self, app: &Id, with_revisions: &Json, with_sources: &Json) -> SyncTarget {
        SyncTarget { revisions: revisions(with_revisions), sources: self.sources_digest(app, sources_of(with_sources)) }
    }

    /// A digest of the app's Git sources. The digest is keyed, because inline Helm values can contain passwords.
    fn sources_digest(&self, app: &Id, sources: &[Json]) -> Digest {
        if sources.iter().all(|source| source["repoURL"].non_empty().is_none()) {
            return Digest::default();
        }
        let canonical: Value = sources.iter().filter_map(without_defaults).collect();
        self.key.digest(&app.key(), "sources", canonical.to_string().as_bytes())
    }
}

/// Removes empty fields, so that copies of a Git source compare equal. Argo CD drops some empty fields from its copies,
/// and adds others.
fn without_defaults(json: &Json) -> Option<Value> {
    match json {
        Json::Null | Json::Bool(false) => None,
        Json::Text(text) if text.is_empty() => None,
        Json::Array(items) => (!items.is_empty()).then(|| items.iter().map(without_defaults).collect()),
        Json::Object(_) => {
            let set: BTreeMap<_, _> =
                json.entries().filter_map(|(key, value)| Some((key, without_defaults(value)?))).collect();
            (!set.is_empty()).then(|| set.into_iter().collect())
        }
        other => Some(other.to_value()),
    }
}

fn sources_of<'j, 'a>(parent: &'j Json<'a>) -> &'j [Json<'a>] {
    match parent["sources"].items() {
        [] if parent["source"].exists() => std::slice::from_ref(&parent["source"]),
        several => several,
    }
}

fn revisions(parent: &Json) -> Box<[Name]> {
    match parent["revisions"].items() {
        [] => parent["revision"].non_empty().into_iter().map(Name::from).collect(),
        several => several.iter().map(Json::name).collect(),
    }
}

/// The Git source that Argo CD derives from `spec.sourceHydrator`.
fn hydrated_source<'a>(hydrator: &Json<'a>) -> Option<Json<'a>> {
    let repository =
        if hydrator.at("syncSource.repoURL").exists() { "syncSource.repoURL" } else { "drySource.repoURL" };
    let fields = [("repoURL", repository), ("path", "syncSource.path"), ("targetRevision", "syncSource.targetBranch")];
    hydrator.exists().then(|| Json::Object(fields.map(|(key, path)| (key.into(), hydrator.at(path).clone())).into()))
}

fn hydration(status: &Json) -> Hydration {
    let (current, last) = (&status["currentOperation"], &status["lastSuccessfulOperation"]);
    let ended = current["finishedAt"].time().or(current["startedAt"].time()).unwrap_or_default();
    Hydration {
        is_running: current["phase"].str() == "Hydrating",
        failure: (current["phase"].str() == "Failed").then(|| (ended, redact_message(current["message"].str(), &[]))),
        succeeded: last["finishedAt"].time(),
        dry_revision: last["drySHA"].name(),
        hydrated_revision: last["hydratedSHA"].name(),
    }
}

/// Parses a condition with the message "Resource GROUP/KIND NAME is excluded in the settings".
fn excluded_object(condition: &Json) -> Option<Name> {
    let object = condition["message"].str().strip_suffix(" is excluded in the settings")?;
    Some(object.split_once('/')?.1.replacen(' ', "/", 1).into())
}

fn source(json: &Json, position: usize, status: &Json) -> AppSource {
    let reported = status["sourceTypes"].items().get(position).unwrap_or(&status["sourceType"]);
    let path = json["chart"].non_empty().unwrap_or(json["path"].str());
    let tool = if json["plugin"].exists() {
        Tool::Plugin
    } else if json["chart"].non_empty().is_some() || json["helm"].exists() {
        Tool::Helm
    } else if path.is_empty() && json["ref"].non_empty().is_some() {
        Tool::None
    } else {
        reported.str().parse().unwrap_or_default()
    };
    let settings = ["env", "parameters"].iter().flat_map(|list| json["plugin"][*list].items());
    let plugin_words: Vec<&str> = [&json["plugin"]].into_iter().chain(settings).map(|it| it["name"].str()).collect();
    AppSource {
        is_chart: json["chart"].non_empty().is_some(),
        plugin_words: plugin_words.join(" ").to_lowercase().into(),
        has_remote_values: json.at("helm.valueFiles").items().iter().any(|file| file.str().contains("://")),
        repository: without_credentials(json["repoURL"].str()).into(),
        path: path.into(),
        target_revision: json["targetRevision"].name(),
        release: json.at("helm.releaseName").name(),
        tool,
    }
}

pub fn ignore_rule(json: &Json) -> IgnoreRule {
    IgnoreRule {
        group: json["group"].name(),
        kind: json["kind"].name(),
        namespace: json["namespace"].name(),
        name: json["name"].name(),
        json_pointers: names(&json["jsonPointers"]),
        jq_expressions: names(&json["jqPathExpressions"]),
        managers: names(&json["managedFieldsManagers"]),
    }
}

fn names(list: &Json) -> Box<[Name]> {
    list.items().iter().map(Json::name).collect()
}

/// Redacts one of Argo CD's messages. The only quoted text that is kept is the names of the app's own objects.
fn redact_message(text: &str, resources: &[ManagedResource]) -> Box<str> {
    if text.is_empty() {
        return Box::default();
    }
    let names: BTreeSet<&str> = resources.iter().map(|managed| managed.name.as_str()).collect();
    // Argo CD names an object that it is waiting for as `group/Kind/name`.
    let is_path = |word: &str| {
        resources.iter().any(|managed| word == format!("{}/{}/{}", managed.group, managed.kind, managed.name))
    };
    let text = if text.contains("error when ") { TEMPORARY_FILE.replace_all(text, "") } else { text.into() };
    // A policy's denial of a Secret can have a value in any form.
    let denial = denial_start(&text).filter(|_| resources.iter().any(|managed| managed.kind == "Secret"));
    redact(&text[..denial.unwrap_or(text.len())], |word| names.contains(word) || is_path(word))
}

/// Merges `status.resources` with the last sync's results. Failures, and hooks that do not currently exist, appear only
/// in the results.
fn resources(status: &Json) -> Box<[ManagedResource]> {
    let mut all: BTreeMap<[&str; 4], ManagedResource> = BTreeMap::new();
    let listed = status["resources"].items().iter().map(|entry| (entry, false));
    let results = status.at("operationState.syncResult.resources").items().iter().map(|entry| (entry, true));
    for (entry, is_result) in listed.chain(results) {
        let key = ["namespace", "name", "kind", "group"].map(|field| entry[field].str());
        let (hook, failed) =
            (entry["hook"].is_true() || entry["hookType"].non_empty().is_some(), entry["status"].str() == "SyncFailed");
        if is_result && !hook && !failed && !all.contains_key(&key) {
            continue;
        }
        let managed = all.entry(key).or_insert_with(|| listed_resource(entry, hook));
        if is_result {
            managed.outcome = outcome(entry, hook);
            managed.images = entry["images"].items().iter().filter(|_| hook).map(Json::name).collect();
        }
        if failed {
            // Match the two parts separately: the value between them is formatted differently by each Kubernetes
            // version.
            let message = entry["message"].str();
            let lacks_resource_version =
                message.contains("metadata.resourceVersion") && message.contains("must be specified for an update");
            managed.failure =
                Some(if lacks_resource_version { SyncFailure::ResourceVersion } else { SyncFailure::Other });
        }
    }
    all.into_values().collect()
}

fn listed_resource(entry: &Json, hook: bool) -> ManagedResource {
    let [namespace, name, kind, group] = ["namespace", "name", "kind", "group"].map(|field| entry[field].name());
    ManagedResource {
        group,
        version: entry["version"].name(),
        kind,
        namespace,
        name,
        hook,
        out_of_sync: entry["status"].str() == "OutOfSync",
        is_skipped: !hook && entry["status"].non_empty().is_none(),
        // Argo CD sets `requiresPruning` on every live hook, but never prunes a hook.
        requires_pruning: entry["requiresPruning"].is_true() && !hook,
        ..ManagedResource::default()
    }
}

/// `resources` must be sorted.
fn errors(status: &Json, resources: &[ManagedResource]) -> ThinVec<SyncError> {
    let error = |resource: usize, message: &str, is_from_diff| SyncError {
        resource,
        class: classify_error(&resources[resource].kind, message),
        message: redact_message(message, &resources[resource..=resource]),
        is_from_diff,
    };
    let results = status.at("operationState.syncResult.resources").items().iter();
    let of_sync = results.filter(|entry| entry["status"].str() == "SyncFailed").filter_map(|entry| {
        let key = ["namespace", "name", "kind", "group"].map(|field| entry[field].str()).into();
        let resource = resources.binary_search_by(|managed| managed.sort_key().cmp(&key)).ok()?;
        Some(error(resource, entry["message"].str(), false))
    });
    let of_diff = status["conditions"].items().iter().filter_map(|condition| {
        let (object, message) =
            condition["message"].str().split_once("in dryrun mode for resource ")?.1.split_once(": ")?;
        Some(error(resources.iter().position(|managed| managed.to_string() == object)?, message, true))
    });
    of_diff.chain(of_sync).take(MAX_ERRORS).collect()
}

/// The outcome of one sync result. Objects that are not hooks also have a `hookPhase`, which often stays at Running.
fn outcome(result: &Json, hook: bool) -> Option<ResourceResult> {
    match (result["status"].str(), result["hookPhase"].str()) {
        ("SyncFailed", _) | (_, "Failed" | "Error") => Some(ResourceResult::Failed),
        ("Pruned", _) => Some(ResourceResult::Pruned),
        ("PruneSkipped", _) => None,
        (_, "Running") if hook => Some(ResourceResult::Running),
        _ => Some(ResourceResult::Applied),
    }
}

pub fn project(json: &Json) -> Project {
    let window = |json: &Json| SyncWindow {
        allows: json["kind"].str() == "allow",
        schedule: json["schedule"].name(),
        duration: json["duration"].name(),
        time_zone: json["timeZone"].name(),
        applications: names(&json["applications"]),
        namespaces: names(&json["namespaces"]),
        clusters: names(&json["clusters"]),
        match_all: json["andOperator"].is_true(),
        manual_sync: json["manualSync"].is_true(),
    };
    Project { windows: json.at("spec.syncWindows").items().iter().map(window).collect() }
}
