//! Parses the argument of `explain`: an object, a finding code, or nothing.

use strum::VariantArray;

use crate::api::{Code, text};
use crate::model::Kind;

const SHORT_NAMES: [(&str, Kind); 20] = [
    ("akvs", Kind::AzureKeyVaultSecret),
    ("app", Kind::Application),
    ("apps", Kind::Application),
    ("appproj", Kind::AppProject),
    ("appprojs", Kind::AppProject),
    ("cert", Kind::Certificate),
    ("certs", Kind::Certificate),
    ("cj", Kind::CronJob),
    ("cm", Kind::ConfigMap),
    ("css", Kind::ClusterSecretStore),
    ("deploy", Kind::Deployment),
    ("ds", Kind::DaemonSet),
    ("es", Kind::ExternalSecret),
    ("po", Kind::Pod),
    ("pvc", Kind::PersistentVolumeClaim),
    ("ro", Kind::Rollout),
    ("rs", Kind::ReplicaSet),
    ("spc", Kind::SecretProviderClass),
    ("ss", Kind::SecretStore),
    ("sts", Kind::StatefulSet),
];

#[derive(Debug, PartialEq)]
pub enum Query {
    Codes,
    Code(Code),
    Object { kind: Kind, namespace: Option<String>, name: String },
}

impl Query {
    pub fn parse(typed: &str) -> Result<Self, String> {
        let object = |kind, namespace: Option<&str>, name: &str| {
            Ok(Query::Object { kind: parse_kind(kind)?, namespace: namespace.map(Into::into), name: name.into() })
        };
        match typed.split('/').collect::<Vec<_>>()[..] {
            [""] => Ok(Query::Codes),
            ref parts if parts.contains(&"") || parts.len() > 3 => Err(format!("{typed:?} is not KIND/NAME")),
            [kind, name] => object(kind, None, name),
            [kind, namespace, name] => object(kind, Some(namespace), name),
            _ => parse_code(typed).map(Query::Code),
        }
    }
}

fn parse_code(typed: &str) -> Result<Code, String> {
    let names = || Code::VARIANTS.iter().map(<&str>::from);
    let found = names().position(|name| name.eq_ignore_ascii_case(&typed.replace(['-', '_'], "")));
    found.map(|index| Code::VARIANTS[index]).ok_or_else(|| {
        let suggestion = text::did_you_mean(typed, names());
        format!("{typed:?} is not a finding code.{suggestion} Name an object as KIND/NAME, such as app/{typed}")
    })
}

/// Accepts a kind's singular, plural or short name, with or without the version and the group.
fn parse_kind(typed: &str) -> Result<Kind, String> {
    let lower = typed.to_lowercase();
    let (word, suffix) = lower.split_once('.').unwrap_or((&lower, ""));
    let kinds = || {
        Kind::VARIANTS.iter().copied().filter(|kind| kind.is_subject() || kind.is_store() || *kind == Kind::ReplicaSet)
    };
    let is_named = |kind: &Kind| {
        let endpoint = kind.endpoint();
        let named =
            kind.name().eq_ignore_ascii_case(word) || endpoint.plural == word || SHORT_NAMES.contains(&(word, *kind));
        let unversioned =
            suffix.split_once('.').filter(|(version, _)| version.starts_with('v')).map(|(_, group)| group);
        named && (endpoint.group.starts_with(suffix) || unversioned == Some(endpoint.group))
    };
    kinds().find(is_named).ok_or_else(|| {
        let names: Vec<String> = kinds().map(|kind| kind.name().to_lowercase()).collect();
        format!(
            "{typed:?} is not a supported kind.{} The supported kinds are: {}",
            text::did_you_mean(word, &names),
            names.join(", ")
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_are_named_as_for_kubectl() {
        for typed in ["deploy", "Deployment", "deployments", "deployment.apps", "deployments.v1.apps"] {
            assert_eq!(parse_kind(typed), Ok(Kind::Deployment));
        }
        assert_eq!(parse_kind("applications.argoproj.io"), Ok(Kind::Application));
        assert!(parse_kind("applications.app.k8s.io").is_err());
        assert!(parse_kind("secrte").unwrap_err().contains("Did you mean secret?"));
    }
}
