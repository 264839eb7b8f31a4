//! The `DriftReport` resource.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Status;

pub const GROUP: &str = "syncproof.dev";
pub const VERSION: &str = "v1alpha1";
pub const PLURAL: &str = "driftreports";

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
    printcolumn = r#"{"name":"App","type":"string","jsonPath":".status.application"}"#,
    printcolumn = r#"{"name":"Since","type":"date","jsonPath":".status.conditions[?(@.type==\"Ready\")].lastTransitionTime"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
pub struct DriftReportSpec {
    pub subject: Subject,
}

/// The object that the report is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    /// An object of the same name with another UID is seen for the first time.
    pub uid: String,
}

impl DriftReport {
    pub fn about(subject: Subject, name: &str, namespace: &str, status: Option<Status>) -> Self {
        let mut report = DriftReport::new(name, DriftReportSpec { subject });
        report.metadata.namespace = Some(namespace.to_owned());
        report.status = status;
        report
    }
}

/// `<kind>-<name>`. A hash is added if that is too long, or if `foreign_group` is given for a kind that is not
/// watched and so may share its name with another.
pub fn report_name(kind: &str, name: &str, foreign_group: Option<&str>) -> String {
    let plain = format!("{}-{name}", kind.to_lowercase());
    if plain.len() <= MAX_NAME && foreign_group.is_none() {
        return plain;
    }
    let hash = Sha256::digest(format!("{}/{plain}", foreign_group.unwrap_or_default()));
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

    #[test]
    fn names_are_plain_unless_long_or_foreign() {
        assert_eq!(report_name("Deployment", "web", None), "deployment-web");
        assert_ne!(report_name("Widget", "w", Some("a.io")), report_name("Widget", "w", Some("b.io")));

        let long = |last: char| report_name("Secret", &format!("{}.{}{last}", "a".repeat(234), "b".repeat(17)), None);
        assert!(long('x').len() <= MAX_NAME);
        assert_ne!(long('x'), long('y'));
        assert!(!long('x').contains(".-"), "a label may not start with a hyphen");
    }
}
