//! Builds the plan of `pin`: the Secrets to create, their manifests, and the Helm values to set.

use std::collections::BTreeSet;

use super::error::PinError;
use super::input::PinInput;
use super::manifests::{Vault, manifests};
use super::options::PinOptions;
use super::originals::Originals;
use super::recover::{Comparison, Pinned, recover};
use super::secrets_to_pin::key_name;
use crate::api::text;
use crate::helm::preflight::analyse::ChartAnalysis;
use crate::model::{Kind, ObjectKey};
use crate::render::overrides::values_yaml;

/// Used as the vault's name if no vault is known.
pub const PLACEHOLDER: &str = "CHANGE-ME";

pub struct PinPlan<'a> {
    pub options: &'a PinOptions,
    pub input: &'a PinInput,
    pub secrets: Vec<Pinned<'a>>,
    /// The manifests name [`PLACEHOLDER`] as the vault.
    pub has_placeholder: bool,
    pub manifests: String,
    /// The chart's values to set, if any were found.
    pub values: Option<String>,
}

impl<'a> PinPlan<'a> {
    pub async fn new(
        options: &'a PinOptions,
        input: &'a PinInput,
        originals: &Originals<'_>,
    ) -> Result<Self, PinError> {
        let secrets = recover(&input.wanted, &input.versions, options.vault_prefix.as_deref());
        let vault = choose_vault(options, originals, &input.app.destination.namespace).await;
        let (kind, name) = match &vault {
            Vault::Store { name, .. } => (Kind::ExternalSecret, name),
            Vault::KeyVault(name) => (Kind::AzureKeyVaultSecret, name),
        };
        let version = originals.served(kind).await.unwrap_or(kind.endpoint().versions[0]);
        let documents: Result<Vec<_>, _> =
            manifests(&secrets, &vault, version).iter().map(serde_saphyr::to_string).collect();
        let overrides = input.analysis.as_ref().map(ChartAnalysis::overrides).unwrap_or_default();
        Ok(Self {
            options,
            input,
            secrets,
            has_placeholder: name == PLACEHOLDER,
            manifests: documents?.join("---\n"),
            values: (!overrides.is_empty()).then(|| values_yaml(&overrides)),
        })
    }

    /// The live Secrets that the chart stops rendering and that nothing outside the app reads.
    pub fn obsolete_secrets(&self) -> impl Iterator<Item = &ObjectKey> {
        let dropped = self.input.analysis.iter().flat_map(|analysis| &analysis.dropped);
        dropped
            .filter(|secret| self.input.versions.live.contains_key(secret) && !self.input.shared.contains_key(secret))
    }

    pub fn makes_render_stable(&self) -> bool {
        self.input.analysis.as_ref().is_some_and(ChartAnalysis::is_fixed)
    }

    /// One sentence for each problem that the plan's steps would not fix.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps: Vec<_> =
            self.input.unreadable.iter().map(|error| format!("{error}. It may hold originals.")).collect();
        gaps.extend(self.input.obstacles.iter().cloned());
        for secret in &self.secrets {
            let name = &secret.object.name;
            for entry in secret.entries.iter().filter(|entry| entry.original.is_none()) {
                let new = key_name(&secret.object, &entry.key);
                if entry.fill.old.is_some() || entry.fill.candidates.is_empty() {
                    gaps.push(format!("No value was found for {new}. Store one as {} yourself.", entry.vault_key));
                    continue;
                }
                let candidates = Vec::from_iter(entry.fill.candidates.iter().map(|(old, key)| key_name(old, key)));
                gaps.push(format!(
                    "The source of {new} is ambiguous: it may need {}, and the chart's manifests do not show which. \
                     Choose with --fill {}.",
                    candidates.join(" or "),
                    text::shell(&format!("{new}=SECRET/KEY")),
                ));
            }
            if secret.comparison == Comparison::Differs {
                gaps.push(format!(
                    "{name} exists, but does not hold the originals. Check that the vault's command adds no newline."
                ));
            }
        }
        match self.input.analysis.as_ref().map(|analysis| &analysis.remaining) {
            Some(Ok(issues)) if !issues.is_empty() => gaps.push(format!(
                "No value of the chart was found that makes {} safe to sync. `syncproof preflight` has the details.",
                text::list(issues.iter().map(|issue| issue.object.local()).collect::<BTreeSet<_>>()),
            )),
            Some(Err(error)) => {
                gaps.push(format!("The chart rejects the values below when they are set together: {error}."))
            }
            _ => {}
        }
        gaps
    }
}

async fn choose_vault(options: &PinOptions, originals: &Originals<'_>, namespace: &str) -> Vault {
    let store = |kind: &str, name: &str| Vault::Store { kind: kind.into(), name: name.into() };
    let named = (options.secret_store.as_deref().map(|name| store("SecretStore", name)))
        .or(options.cluster_secret_store.as_deref().map(|name| store("ClusterSecretStore", name)))
        .or(options.key_vault.as_deref().map(|name| Vault::KeyVault(name.into())));
    if let Some(vault) = named {
        return vault;
    }
    if let [only] = Vec::from_iter(originals.vaults(namespace).await).as_slice() {
        return only.clone();
    }
    let only_akv2k8s = originals.served(Kind::ExternalSecret).await.is_none()
        && originals.served(Kind::AzureKeyVaultSecret).await.is_some();
    if only_akv2k8s { Vault::KeyVault(PLACEHOLDER.into()) } else { store("SecretStore", PLACEHOLDER) }
}
