//! The `DriftReport` resource.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::status::Status;
use crate::model::{Id, Uid};

pub const GROUP: &str = "syncproof.dev";
pub const VERSION: &str = "v1alpha1";
pub const PLURAL: &str = "driftreports";

/// The field manager of every write.
pub const FIELD_MANAGER: &str = "syncproof";

/// The label by which the chart's ValidatingAdmissionPolicy selects the reports that have `status.unsafeSync`.
pub const SYNC_UNSAFE_LABEL: &str = "syncproof.dev/sync-unsafe";

/// On a spoke's report about an Application of its hub: the Application's namespace.
pub const HUB_NAMESPACE_LABEL: &str = "syncproof.dev/hub-namespace";

/// On a report that a spoke has published on its hub: a digest of the Application's destination.
pub const DESTINATION_LABEL: &str = "syncproof.dev/destination";

const MAX_NAME: usize = 253;

/// What syncproof knows about one object on the chain from Git to the pod.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "syncproof.dev", version = "v1alpha1", kind = "DriftReport", namespaced)]
#[kube(shortname = "drift", status = "Status")]
#[kube(doc = "What syncproof knows about one object on the chain from Git to the pod.")]
#[kube(
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Severity","type":"string","jsonPath":".status.severity"}"#,
    printcolumn = r#"{"name":"Restart","type":"string","jsonPath":".status.restart.phase"}"#,
    printcolumn = r#"{"name":"App","type":"string","jsonPath":".status.application"}"#,
    printcolumn = r#"{"name":"Cluster","type":"string","jsonPath":".status.publisher.cluster"}"#,
    printcolumn = r#"{"name":"Since","type":"date","jsonPath":".status.conditions[?(@.type==\"Ready\")].lastTransitionTime"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
pub struct DriftReportSpec {
    #[schemars(extend("x-kubernetes-validations" = [{ "rule": "self == oldSelf", "message": "subject is immutable" }]))]
    pub subject: Subject,
}

/// The object that the report is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    /// The object's UID. An object with the same name and another UID is treated as a new object.
    pub uid: String,
}

impl Subject {
    pub fn new(id: &Id, api_version: String, uid: &Uid) -> Self {
        let (kind, name) = id.kind_and_name();
        let kind = kind.split_once('.').map_or(kind, |(kind, _group)| kind);
        Self { api_version, kind: kind.into(), name: name.into(), uid: uid.to_string() }
    }
}

impl DriftReport {
    /// Creates a report about the object `id`, without a status.
    pub fn about(id: &Id, api_version: String, uid: &Uid) -> Self {
        let subject = Subject::new(id, api_version, uid);
        let mut report = DriftReport::new(&report_name(id), DriftReportSpec { subject });
        report.metadata.namespace = Some(id.namespace.to_string());
        report
    }
}

/// Returns `<kind>-<name>`. A name that would be too long is truncated and ends in a hash.
pub fn report_name(subject: &Id) -> String {
    let (kind, name) = subject.kind_and_name();
    shortened(format!("{}-{name}", kind.to_lowercase()))
}

/// The name of a spoke's report about an Application of its hub. Those of all the hub's namespaces are in one namespace.
pub fn hub_report_name(app: &Id) -> String {
    shortened(format!("application-{}.{}", app.name, app.namespace))
}

fn shortened(plain: String) -> String {
    if plain.len() <= MAX_NAME {
        return plain;
    }
    let hash = Sha256::digest(format!("/{plain}"));
    let suffix: String = hash.iter().take(5).map(|byte| format!("{byte:02x}")).collect();
    let stem = &plain[..plain.floor_char_boundary(MAX_NAME - suffix.len() - 1)];
    format!("{}-{suffix}", stem.trim_end_matches(['.', '-']))
}

pub fn definition() -> CustomResourceDefinition {
    DriftReport::crd()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Kind;

    #[test]
    fn names_are_plain_unless_long() {
        assert_eq!(report_name(&Id::new(Kind::Deployment, "ns", "web")), "deployment-web");

        let name = |last: char| format!("{}.{}{last}", "a".repeat(234), "b".repeat(17));
        let long = |last: char| report_name(&Id::new(Kind::Secret, "ns", &name(last)));
        assert!(long('x').len() <= MAX_NAME);
        assert_ne!(long('x'), long('y'));
        assert!(!long('x').contains(".-"), "a label may not start with a hyphen");
    }
}
