//! Reads the places where a Secret's values survive: Helm's release records, and the Secret itself.

use std::collections::BTreeSet;

use kube::Client;
use kube::api::ListParams;
use zeroize::Zeroizing;

use super::manifest::keys;
use super::release::Record;
use super::{ChartError, Digester};
use crate::model::{Digest, HelmRevision, Id, Kind, ObjectName, SecretCopy, Vault};
use crate::observe::list::list_all;
use crate::observe::{Answer, ApiError, Json, Target, collection_path, get, path_of};

pub struct Originals<'a> {
    client: &'a Client,
    digester: Digester,
}

impl<'a> Originals<'a> {
    pub fn new(client: &'a Client) -> Result<Self, ChartError> {
        Ok(Self { client, digester: Digester::new()? })
    }

    /// The revisions of one release, or of all, and a sentence for each record that could not be read.
    pub async fn revisions(
        &self,
        namespace: &str,
        release: Option<&str>,
    ) -> Result<(Vec<HelmRevision>, Vec<String>), ChartError> {
        let (mut revisions, mut faults) = (Vec::new(), Vec::new());
        let read = |secret: &Json| {
            if release.is_none_or(|release| secret.at("metadata.labels.name").str() == release) {
                match Record::unpack(secret).and_then(|record| record.revision(&self.digester)) {
                    Ok(revision) => revisions.push(revision),
                    Err(cause) => {
                        faults.push(format!("Secret {} cannot be read: {cause}", secret.at("metadata.name").str()));
                    }
                }
            }
        };
        let path = collection_path("v1", "secrets", namespace);
        let listed = list_all(self.client, &path, ListParams::default().labels("owner=helm"), read).await;
        listed
            .map_err(|error| ChartError(format!("cannot look for Helm's release Secrets in {namespace}: {error}")))?;
        Ok((revisions, faults))
    }

    pub async fn live(&self, secret: &ObjectName) -> Result<Option<SecretCopy>, ChartError> {
        Ok(self.fetch(secret).await?.map(|answer| self.digester.copy(secret, &answer.value())))
    }

    /// A value itself, from a release record or else the live Secret, provided that it still is the one expected.
    pub async fn value(
        &self,
        record: Option<&ObjectName>,
        (secret, key): (&ObjectName, &str),
        expected: Digest,
    ) -> Result<Zeroizing<Vec<u8>>, ChartError> {
        let holder = record.unwrap_or(secret);
        let value = self.fetch(holder).await?.and_then(|answer| match record {
            Some(_) => Record::unpack(&answer.json()).ok()?.value(secret, key).ok()?,
            None => keys(secret, &answer.value()).remove(key),
        });
        let unchanged = value.filter(|value| self.digester.digest(value) == expected);
        unchanged.ok_or_else(|| ChartError(format!("{holder} has changed meanwhile. Stop all syncs, and try again")))
    }

    async fn fetch(&self, secret: &ObjectName) -> Result<Option<Answer>, ChartError> {
        match get(self.client, &path_of(&Id::new(Kind::Secret, &secret.namespace, &secret.name))).await {
            Ok(answer) => Ok(Some(answer)),
            Err(ApiError { code: 404, .. }) => Ok(None),
            Err(error) => Err(ChartError(format!("cannot read {secret} in {}: {error}", secret.namespace))),
        }
    }

    /// The version in which the cluster serves this kind, if it does and says so.
    pub async fn served(&self, kind: Kind) -> Option<&'static str> {
        Target::new(kind, "").served_version(self.client).await.ok().flatten()
    }

    /// The vaults that this namespace uses already, as far as they may be read.
    pub async fn vaults(&self, namespace: &str) -> BTreeSet<Vault> {
        let mut vaults = BTreeSet::new();
        for kind in [Kind::ExternalSecret, Kind::AzureKeyVaultSecret] {
            let Some(version) = self.served(kind).await else { continue };
            let note = |object: &Json| {
                let store = object.at("spec.secretStoreRef");
                let kind = store["kind"].non_empty().unwrap_or("SecretStore").into();
                vaults.extend(store["name"].non_empty().map(|name| Vault::Store { kind, name: name.into() }));
                vaults.extend(object.at("spec.vault.name").non_empty().map(|name| Vault::KeyVault(name.into())));
            };
            // This only saves a flag.
            let _ = Target::new(kind, namespace).list(self.client, version, note).await;
        }
        vaults
    }
}
