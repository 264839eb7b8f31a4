//! Checks the types of important fields. `Json` reads a field of the wrong type as absent, which could make a malformed
//! object look healthy.

use crate::client::json::Json;
use crate::model::Kind;

#[derive(Clone, Copy)]
pub enum Shape {
    Object,
    Text,
    ListOfObjects,
    MapOfTexts,
}

/// Checks the field types of `kind`. Secret providers are not covered here: their parsers call [`check_shape`].
pub fn check_kind(kind: Kind, json: &Json) -> Result<(), String> {
    use Shape::*;
    let expected: &[(&str, Shape)] = match kind {
        Kind::Secret => &[("data", MapOfTexts), ("stringData", MapOfTexts)],
        Kind::ConfigMap => &[("data", MapOfTexts), ("binaryData", MapOfTexts)],
        Kind::Application => &[
            ("spec", Object),
            ("spec.destination", Object),
            ("spec.source", Object),
            ("spec.sources", ListOfObjects),
            ("spec.syncPolicy", Object),
            ("spec.ignoreDifferences", ListOfObjects),
            ("status", Object),
            ("status.sync", Object),
            ("status.resources", ListOfObjects),
            ("status.history", ListOfObjects),
            ("status.operationState", Object),
            ("status.operationState.syncResult.resources", ListOfObjects),
        ],
        Kind::SecretProviderClassPodStatus => &[("status", Object), ("status.objects", ListOfObjects)],
        Kind::AppProject => &[("spec", Object), ("spec.syncWindows", ListOfObjects)],
        Kind::Pod => &[("spec", Object), ("spec.containers", ListOfObjects), ("status", Object)],
        Kind::CronJob => &[
            ("spec", Object),
            ("spec.jobTemplate", Object),
            ("spec.jobTemplate.spec", Object),
            ("spec.jobTemplate.spec.template", Object),
            ("spec.jobTemplate.spec.template.spec", Object),
            ("spec.jobTemplate.spec.template.spec.containers", ListOfObjects),
        ],
        kind if kind.is_workload() => &[
            ("spec", Object),
            ("spec.template", Object),
            ("spec.template.spec", Object),
            ("spec.template.spec.containers", ListOfObjects),
            ("spec.template.spec.volumes", ListOfObjects),
        ],
        _ => &[],
    };
    check_shape(json, expected)
}

/// The error names the first field that has the wrong type.
pub fn check_shape(json: &Json, expected: &[(&str, Shape)]) -> Result<(), String> {
    use Shape::*;
    for (path, shape) in expected {
        let field = json.at(path);
        let (fits, name) = match shape {
            Object => (field.is_object(), "an object"),
            Text => (field.text().is_some(), "a string"),
            ListOfObjects => {
                (matches!(field, Json::Array(items) if items.iter().all(Json::is_object)), "a list of objects")
            }
            MapOfTexts => {
                let is_text = |(_, value): (&str, &Json)| matches!(value, Json::Text(_) | Json::Null);
                (field.is_object() && field.entries().all(is_text), "a map of strings")
            }
        };
        if field.exists() && !fits {
            return Err(format!("{path} is not {name}"));
        }
    }
    Ok(())
}
