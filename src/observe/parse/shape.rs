//! The accessors read a field of the wrong type as absent. Where that would pass for healthy, this objects.

use crate::model::Kind;
use crate::observe::Json;

#[derive(Clone, Copy)]
enum Shape {
    Object,
    Text,
    ListOfObjects,
    MapOfTexts,
}

/// The first field that has the wrong type.
pub fn fault(kind: Kind, json: &Json) -> Option<String> {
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
        Kind::AzureKeyVaultSecret => &[
            ("spec", Object),
            ("spec.vault", Object),
            ("spec.vault.object", Object),
            ("spec.output", Object),
            ("spec.output.secret", Object),
            ("spec.output.secret.name", Text),
            ("spec.output.configMap", Object),
            ("status", Object),
        ],
        Kind::ExternalSecret => &[("spec", Object), ("spec.target", Object), ("status.conditions", ListOfObjects)],
        Kind::SecretProviderClass => &[("spec", Object), ("spec.secretObjects", ListOfObjects)],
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
    expected.iter().find_map(|(path, shape)| {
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
        (field.exists() && !fits).then(|| format!("{path} is not {name}"))
    })
}
