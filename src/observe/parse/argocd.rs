//! Applications and AppProjects.

use std::collections::BTreeMap;

use super::Parser;
use crate::model::{Application, Destination, Managed, Operation, Project, SyncFailure};
use crate::observe::Json;

impl Parser {
    pub(super) fn application(&self, json: &Json) -> Application {
        let state = &json["status"]["operationState"];
        Application {
            destination: self.destination(&json["spec"]["destination"]),
            sync_options: json.at("spec.syncPolicy.syncOptions").items().iter().map(Json::name).collect(),
            resources: resources(&json["status"]),
            operation: state.exists().then(|| Operation {
                running: matches!(state["phase"].str(), "Running" | "Terminating"),
                waits_for_window: state["message"].str().contains("blocked by sync window"),
                started: state["startedAt"].time(),
                finished: state["finishedAt"].time(),
            }),
        }
    }

    fn destination(&self, json: &Json) -> Destination {
        let cluster = json["server"].non_empty().unwrap_or(json["name"].str()).trim_end_matches('/');
        let aliases = self.settings.judging.local_cluster.iter().map(|alias| alias.trim_end_matches('/'));
        let mut local = ["https://kubernetes.default.svc", "in-cluster"].into_iter().chain(aliases);
        Destination {
            local: local.any(|name| name == cluster),
            cluster: cluster.into(),
            namespace: json["namespace"].name(),
        }
    }
}

/// A hook that is absent right now is only in the results, and only there is a failure.
fn resources(status: &Json) -> Box<[Managed]> {
    let mut all: BTreeMap<[&str; 4], Managed> = BTreeMap::new();
    let listed = status["resources"].items().iter().map(|entry| (entry, false));
    let results = status.at("operationState.syncResult.resources").items().iter().map(|entry| (entry, true));
    for (entry, is_result) in listed.chain(results) {
        let key = ["namespace", "name", "kind", "group"].map(|field| entry[field].str());
        let (hook, failed) =
            (entry["hook"].is_true() || entry["hookType"].non_empty().is_some(), entry["status"].str() == "SyncFailed");
        if is_result && !hook && !failed && !all.contains_key(&key) {
            continue;
        }
        let [namespace, name, kind, group] = key.map(Into::into);
        let version = entry["version"].name();
        let managed = all.entry(key).or_insert_with(|| Managed {
            group,
            version,
            kind,
            namespace,
            name,
            hook,
            ..Managed::default()
        });
        managed.out_of_sync |= entry["status"].str() == "OutOfSync";
        if failed {
            // The value between these two is spelled differently by each Kubernetes version.
            let message = entry["message"].str();
            let unversioned =
                message.contains("metadata.resourceVersion") && message.contains("must be specified for an update");
            managed.failure = Some(if unversioned { SyncFailure::ResourceVersion } else { SyncFailure::Other });
        }
    }
    all.into_values().collect()
}

pub fn project(_: &Json) -> Project {
    Project {}
}
