//! Parses the name of a kind as kubectl does.

use crate::api::text;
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

/// Accepts a kind's singular, plural or short name, with or without the version and the group.
pub fn parse_kind(typed: &str, is_supported: impl Fn(Kind) -> bool) -> Result<Kind, String> {
    let lower = typed.to_lowercase();
    let (word, suffix) = lower.split_once('.').unwrap_or((&lower, ""));
    let kinds = || Kind::watched().filter(|kind| is_supported(*kind));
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
        let parse_kind = |typed| parse_kind(typed, Kind::is_subject);
        for typed in ["deploy", "Deployment", "deployments", "deployment.apps", "deployments.v1.apps"] {
            assert_eq!(parse_kind(typed), Ok(Kind::Deployment));
        }
        assert_eq!(parse_kind("applications.argoproj.io"), Ok(Kind::Application));
        assert!(parse_kind("applications.app.k8s.io").is_err());
        assert!(parse_kind("secrte").unwrap_err().contains("Did you mean secret?"));
    }
}
