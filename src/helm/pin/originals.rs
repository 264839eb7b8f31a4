//! Reads a Secret's values from Helm's release records and from the live Secret, and finds the vaults in use.

use std::collections::BTreeSet;

use kube::Client;
use kube::api::ListParams;
use zeroize::Zeroizing;

use super::error::PinError;
use super::versions::{Origin, backup_of};
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::client::request::{ResponseBody, get};
use crate::client::urls::{ObjectUrl, collection_url};
use crate::helm::release::{HelmRevision, ReleaseRecord, SecretCopy};
use crate::model::{Digest, Id, Kind, Name, ObjectKey};
use crate::observe::key::{DataValue, HmacKey};
use crate::observe::snapshot::error::SnapshotError;
use crate::render::manifest::data_of;

/// Where the secret provider fetches the values from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vault {
    /// A SecretStore or ClusterSecretStore of External Secrets.
    Store { kind: Name, name: Name },
    /// An Azure Key Vault, for akv2k8s.
    KeyVault(Name),
}

pub struct Originals<'a> {
    client: &'a Client,
    key: &'a HmacKey,
}

impl<'a> Originals<'a> {
    pub fn new(client: &'a Client, key: &'a HmacKey) -> Self {
        Self { client, key }
    }

    /// The revisions of one release, or of all, and a sentence for each record that could not be read.
    pub async fn revisions(
        &self,
        namespace: &str,
        release: Option<&str>,
    ) -> Result<(Vec<HelmRevision>, Vec<String>), PinError> {
        let (mut revisions, mut unreadable) = (Vec::new(), Vec::new());
        let read = |secret: &Json| {
            if release.is_none_or(|release| secret.at("metadata.labels.name").str() == release) {
                match ReleaseRecord::unpack(secret).and_then(|record| record.revision(self.key)) {
                    Ok(revision) => revisions.push(revision),
                    Err(cause) => {
                        unreadable.push(format!("Secret {} cannot be read: {cause}", secret.at("metadata.name").str()));
                    }
                }
            }
        };
        let (secrets, by_helm) =
            (collection_url("", "v1", "secrets", namespace), ListParams::default().labels("owner=helm"));
        let listed = Lister::new(self.client).list_distinct(&secrets, by_helm, read).await;
        listed.map_err(|error| PinError::ReleasesUnreadable(namespace.into(), error))?;
        Ok((revisions, unreadable))
    }

    pub async fn live(&self, secret: &ObjectKey) -> Result<Option<SecretCopy>, PinError> {
        Ok(self.fetch(secret).await?.map(|response| SecretCopy::of(self.key, secret, &response.value())))
    }

    /// Reads a plaintext value. Fails if its digest is not `expected`.
    pub async fn value(
        &self,
        origin: Origin<'_>,
        (secret, key): (&ObjectKey, &str),
        expected: Digest,
    ) -> Result<Zeroizing<Vec<u8>>, PinError> {
        let stored_in = &match origin {
            Origin::Release(revision) => revision.record.clone(),
            Origin::Live => secret.clone(),
            Origin::Backup => backup_of(secret),
        };
        let value = self.fetch(stored_in).await?.and_then(|response| match origin {
            Origin::Release(_) => ReleaseRecord::unpack(&response.json()).ok()?.value(secret, key).ok()?,
            Origin::Live | Origin::Backup => data_of(secret, &response.value()).remove(key),
        });
        let unchanged = value.filter(|value| self.key.data_digest(secret, key, DataValue::Plain(value)) == expected);
        unchanged.ok_or_else(|| PinError::Changed(stored_in.clone()))
    }

    async fn fetch(&self, secret: &ObjectKey) -> Result<Option<ResponseBody>, PinError> {
        match get(self.client, ObjectUrl::of(&Id::new(Kind::Secret, &secret.namespace, &secret.name))).await {
            Ok(response) => Ok(Some(response)),
            Err(ApiError::Status { code: 404, .. }) => Ok(None),
            Err(error) => Err(SnapshotError::unreadable(secret, error).into()),
        }
    }

    /// The API version in which the cluster serves this kind. `None` if the kind is not served or discovery fails.
    pub async fn served(&self, kind: Kind) -> Option<&'static str> {
        Collection::new(kind, "").served_version(self.client).await.ok().flatten()
    }

    /// The vaults that the namespace's ExternalSecrets and AzureKeyVaultSecrets use.
    pub async fn vaults(&self, namespace: &str) -> BTreeSet<Vault> {
        let mut vaults = BTreeSet::new();
        for kind in [Kind::ExternalSecret, Kind::AzureKeyVaultSecret] {
            let Some(version) = self.served(kind).await else { continue };
            let add_vault = |object: &Json| {
                let store = object.at("spec.secretStoreRef");
                let kind = store["kind"].non_empty().unwrap_or("SecretStore").into();
                vaults.extend(store["name"].non_empty().map(|name| Vault::Store { kind, name: name.into() }));
                vaults.extend(object.at("spec.vault.name").non_empty().map(|name| Vault::KeyVault(name.into())));
            };
            // Ignore a failed list: the user can still name the vault with a flag.
            let _ = Collection::new(kind, namespace).list(&Lister::new(self.client), version, add_vault).await;
        }
        vaults
    }
}
