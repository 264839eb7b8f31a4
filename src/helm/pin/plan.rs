//! Builds the plan of `pin`: the Secrets to create, their manifests, and the Helm values to set.

use super::error::PinError;
use super::input::PinInput;
use super::manifests::manifests;
use super::options::PinOptions;
use super::originals::{Originals, Vault};
use super::recover::{Comparison, Pinned, recover};
use crate::model::{Kind, Name, ObjectKey};
use crate::render::overrides::values_yaml;

/// Used as the vault's name if no vault is known.
pub const PLACEHOLDER: &str = "CHANGE-ME";

pub struct PinPlan<'a> {
    pub options: &'a PinOptions,
    pub input: &'a PinInput,
    pub secrets: Vec<Pinned<'a>>,
    /// The manifests name [`PLACEHOLDER`] as the vault.
    pub has_placeholder: bool,
    /// The Azure Key Vault, if the manifests are for akv2k8s.
    pub key_vault: Option<Name>,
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
        let secrets = recover(input, options.vault_prefix.as_deref());
        let vault = choose_vault(options, originals, &input.app.destination.namespace).await;
        let (kind, name) = match &vault {
            Vault::Store { name, .. } => (Kind::ExternalSecret, name),
            Vault::KeyVault(name) => (Kind::AzureKeyVaultSecret, name),
        };
        let version = originals.served(kind).await.unwrap_or(kind.endpoint().versions[0]);
        let documents: Result<Vec<_>, _> =
            manifests(&secrets, &vault, version).iter().map(serde_saphyr::to_string).collect();
        let overrides = input.chart.as_ref().map(|chart| chart.cure.overrides()).unwrap_or_default();
        Ok(Self {
            options,
            input,
            secrets,
            has_placeholder: name == PLACEHOLDER,
            key_vault: (kind == Kind::AzureKeyVaultSecret).then(|| name.clone()),
            manifests: documents?.join("---\n"),
            values: (!overrides.is_empty()).then(|| values_yaml(&overrides)),
        })
    }

    /// The live Secrets that the chart stops rendering, and that nothing will read.
    pub fn obsolete_secrets(&self) -> impl Iterator<Item = &ObjectKey> {
        let PinInput { chart, cluster, versions, .. } = self.input;
        let dropped = chart.iter().flat_map(|chart| chart.cure.dropped(&chart.analysis));
        dropped.filter(|secret| {
            versions.live.contains_key(secret)
                && !cluster.shared.contains_key(secret)
                && !cluster.handed_over.contains_key(secret)
        })
    }

    /// Whether each new Secret exists and has the originals.
    pub fn has_new_secrets(&self) -> bool {
        self.secrets.iter().all(|secret| secret.comparison == Comparison::Same)
    }

    /// Whether the originals are known to be in the vault.
    pub fn has_loaded_vault(&self) -> bool {
        self.options.pipe_to.is_some() || self.has_new_secrets()
    }

    /// Whether the app renders a secret provider for each new Secret.
    pub fn has_committed_manifests(&self) -> bool {
        self.secrets.iter().all(|secret| self.input.cluster.provided.contains(&secret.object))
    }

    pub fn makes_render_stable(&self) -> bool {
        self.input.chart.as_ref().is_some_and(|chart| chart.cure.is_complete())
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
