//! Parses an object's metadata, including its last-applied annotation.

use thin_vec::ThinVec;

use super::parser::Parser;
use crate::api::annotations;
use crate::api::annotations::{LAST_APPLIED, reloader};
use crate::client::json::Json;
use crate::model::{
    CHART_LABEL, FieldManager, INSTANCE_LABELS, Id, Kind, MANAGED_BY_LABEL, Meta, Owner, Poison, StringMap, TRACKING_ID,
};

/// The server-set fields of `metadata`. An exported object has them, and a manifest never should.
pub const SERVER_FIELDS: [&str; 6] =
    ["resourceVersion", "uid", "generation", "creationTimestamp", "selfLink", "managedFields"];

impl Parser {
    pub fn meta(&self, kind: Kind, version: &'static str, json: &Json) -> Option<Meta> {
        let metadata = &json["metadata"];
        let references = metadata["ownerReferences"].items();
        let mut owners = ThinVec::with_capacity(references.len());
        owners.extend(references.iter().map(|it| if kind == Kind::Pod { owner_of_pod(it, json) } else { owner(it) }));
        let has_pod_owner = owners.iter().any(|owner| owner.kind == Some(Kind::PodOwner));
        let interned_manager =
            |entry: &Json| FieldManager { manager: self.shared(&entry["manager"]), at: entry["time"].time() };
        // Keep less metadata for objects that get no report of their own, such as owned pods. They are numerous, and
        // serve only as evidence about other objects.
        let is_evidence_only = !kind.is_subject() || (kind == Kind::Pod && !owners.is_empty());
        let writers: Box<[FieldManager]> =
            if is_evidence_only { Box::default() } else { managed_fields(metadata).map(interned_manager).collect() };
        // `argocd-cm` can make any label the tracking label, and may be read after the object.
        let may_have_custom_label = !metadata["annotations"][TRACKING_ID].exists()
            && (writers.is_empty() || writers.iter().any(FieldManager::is_sync));
        let labels = string_entries(&metadata["labels"]).filter(|(key, _)| match *key {
            _ if matches!(kind, Kind::Namespace | Kind::Node | Kind::AppProject) => true,
            _ if is_evidence_only => false,
            CHART_LABEL => kind == Kind::Secret || kind.is_workload(),
            key if key == MANAGED_BY_LABEL || INSTANCE_LABELS.contains(&key) => true,
            key => may_have_custom_label && !key.starts_with("app.kubernetes.io/"),
        });
        Some(Meta {
            id: Id::new(kind, metadata["namespace"].str(), metadata["name"].non_empty()?),
            version: kind.endpoint().versions.iter().position(|known| *known == version)?.try_into().ok()?,
            uid: metadata["uid"].str().into(),
            generation: metadata["generation"].int().unwrap_or_default(),
            created: metadata["creationTimestamp"].time().unwrap_or_default(),
            deleting: metadata["deletionTimestamp"].exists(),
            owners,
            labels: labels.collect(),
            annotations: match kind {
                _ if !is_evidence_only || kind == Kind::Namespace => self.annotations(metadata),
                // Reloader's annotations on a pod restart nothing, as in Reloader.
                Kind::Pod if has_pod_owner || self.settings.one_shot => {
                    self.annotations(metadata).iter().filter(|(key, _)| annotations::SETTINGS.contains(key)).collect()
                }
                _ => StringMap::default(),
            },
            writers,
            poison: if kind.endpoint().custom { Self::poison(metadata).map(Box::new) } else { None },
        })
    }

    /// Keeps only the annotations that syncproof reads. Any other annotation may contain a Secret's values.
    pub fn annotations(&self, metadata: &Json) -> StringMap {
        const NEIGHBOURS: [&str; 4] = ["argocd.argoproj.io/", "avp.kubernetes.io/", "helm.sh/", "meta.helm.sh/"];
        let keys = &self.settings.selection.keys;
        let configured = keys.all();
        let is_setting = |key: &str| {
            key.starts_with(annotations::PREFIX) || key.contains(reloader::DOMAIN) || configured.contains(&key)
        };
        let kept = metadata["annotations"].entries().filter_map(|(key, value)| match value.str() {
            // This annotation contains an unkeyed hash of a Secret.
            _ if key == reloader::LAST_RELOADED_FROM => None,
            _ if !is_setting(key) && !NEIGHBOURS.iter().any(|prefix| key.starts_with(prefix)) => {
                keys.intended_by(key).map(|_| (key, ""))
            }
            _ if is_setting(key) && value.exists() && value.text().is_none() => Some((key, StringMap::NOT_TEXT)),
            text if text.len() > StringMap::LONGEST_VALUE => Some((key, StringMap::TOO_LONG)),
            text => Some((key, text)),
        });
        kept.collect()
    }

    /// Returns the server-set fields in a custom resource's last-applied annotation, and the annotation's last writer.
    /// Returns `None` unless the annotation contains `metadata.resourceVersion`.
    pub fn poison(metadata: &Json) -> Option<Poison> {
        let text = metadata["annotations"][LAST_APPLIED].text().filter(|text| text.contains("resourceVersion"))?;
        let applied = Json::parse(text)?;
        applied["metadata"].get("resourceVersion")?;
        let server_fields = SERVER_FIELDS.into_iter().filter(|field| applied["metadata"].get(field).is_some());
        let field = format!("f:{LAST_APPLIED}");
        let owners =
            managed_fields(metadata).filter(|entry| entry["fieldsV1"]["f:metadata"]["f:annotations"][&field].exists());
        Some(Poison {
            fields: server_fields.chain(applied["status"].exists().then_some("status")).collect(),
            writer: owners.map(field_manager).max_by_key(|writer| writer.at),
        })
    }
}

/// The `managedFields` entries, except those for the status subresource, in the same order as [`Meta::writers`].
pub fn managed_fields<'j, 'a>(metadata: &'j Json<'a>) -> impl Iterator<Item = &'j Json<'a>> {
    metadata["managedFields"].items().iter().filter(|entry| entry["subresource"].str() != "status")
}

pub fn field_manager(entry: &Json) -> FieldManager {
    FieldManager { manager: entry["manager"].str().into(), at: entry["time"].time() }
}

fn owner(reference: &Json) -> Owner {
    Owner {
        kind: Kind::from_api_version(reference["apiVersion"].str(), reference["kind"].str()),
        name: reference["name"].name(),
        uid: reference["uid"].str().into(),
        controller: reference["controller"].is_true(),
    }
}

/// Like [`owner`], but a controller that is no watched workload becomes a [`Kind::PodOwner`], unless the pod runs once.
fn owner_of_pod(reference: &Json, pod: &Json) -> Owner {
    let (owner, metadata) = (owner(reference), &pod["metadata"]);
    // Deployments and Rollouts put one of these labels on each of their pods.
    let is_of_workload =
        ["pod-template-hash", "rollouts-pod-template-hash"].iter().any(|it| metadata["labels"][*it].exists());
    let is_plain_replica_set = owner.kind == Some(Kind::ReplicaSet)
        && !is_of_workload
        && metadata["annotations"][annotations::RESTART].exists();
    if owner.kind.is_some() && !is_plain_replica_set {
        return owner;
    }
    Owner {
        kind: (owner.controller && !runs_once(pod)).then_some(Kind::PodOwner),
        name: pod_owner_name(reference["apiVersion"].str(), reference["kind"].str(), &owner.name).into(),
        ..owner
    }
}

/// `Kind.group/name`. The version is left out, because pods from before and after an upgrade can differ in it.
pub fn pod_owner_name(api_version: &str, kind: &str, name: &str) -> String {
    match api_version.split_once('/') {
        Some((group, _)) => format!("{kind}.{group}/{name}"),
        None => format!("{kind}/{name}"),
    }
}

pub fn runs_once(pod: &Json) -> bool {
    matches!(pod["spec"]["restartPolicy"].str(), "Never" | "OnFailure")
}

pub fn string_entries<'j>(map: &'j Json) -> impl Iterator<Item = (&'j str, &'j str)> {
    map.entries().map(|(key, value)| (key, value.str()))
}

/// The entry of `status.conditions` with that type, or null.
pub fn condition<'j, 'a>(json: &'j Json<'a>, type_: &str) -> &'j Json<'a> {
    let mut conditions = json["status"]["conditions"].items().iter();
    conditions.find(|condition| condition["type"].str() == type_).unwrap_or(&Json::Null)
}
