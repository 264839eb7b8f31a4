//! Parses an object's JSON into its `Facts`. Secret and ConfigMap values are digested here and never reach the store.

pub mod argocd;
pub mod argocd_config;
mod certificate;
mod cluster;
mod config_object;
pub mod meta;
mod overrides;
pub mod parser;
mod placement;
mod pod;
pub mod report;
pub mod shape;
mod template;
mod workload;
pub mod writers;

use std::panic::{AssertUnwindSafe, catch_unwind};

use self::parser::Parser;
use super::providers::{akv2k8s, cert_manager, csi, external_secrets, sealed_secrets, vault_entries, vault_operator};
use crate::client::json::Json;
use crate::model::{Facts, Kind, Meta, Name, Object, ObjectKey, Store};

pub const PARSER_PANICKED: &str = "parsing it failed, which is a bug in syncproof";

impl Parser {
    /// Returns `None` for an object without a name, and for an Event that no check reads.
    pub fn parse(&self, kind: Kind, version: &'static str, json: &Json) -> Option<Object> {
        // Catch a panic, or the operator would crash on the same object after each restart.
        catch_unwind(AssertUnwindSafe(|| self.parse_unguarded(kind, version, json))).unwrap_or_else(|_| {
            let [namespace, name, uid] = ["namespace", "name", "uid"].map(|field| json["metadata"][field].str());
            let identity = serde_json::json!({ "metadata": { "namespace": namespace, "name": name, "uid": uid } });
            let meta = self.meta(kind, version, &Json::parse(&identity.to_string())?)?;
            Some(Object { meta, facts: Facts::Unreadable(Box::new(PARSER_PANICKED.into())) })
        })
    }

    fn parse_unguarded(&self, kind: Kind, version: &'static str, json: &Json) -> Option<Object> {
        let meta = self.meta(kind, version, json)?;
        let facts = match kind {
            Kind::Event => cluster::warning(json)?.into(),
            _ => self.facts(&meta, json).unwrap_or_else(|cause| Facts::Unreadable(Box::new(cause.into()))),
        };
        Some(Object { meta, facts })
    }

    fn facts(&self, meta: &Meta, json: &Json) -> Result<Facts, String> {
        shape::check_kind(meta.id.kind, json)?;
        let mut facts = match meta.id.kind {
            Kind::Secret | Kind::ConfigMap => self.config_object(meta, json).into(),
            Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet | Kind::Rollout | Kind::CronJob | Kind::Job => {
                self.workload(meta, json).into()
            }
            Kind::ReplicaSet => workload::replica_set(json).into(),
            Kind::Pod => pod::pod(self, meta, json).into(),
            Kind::AzureKeyVaultSecret => akv2k8s::parse(&self.key, meta, json)?.into(),
            Kind::ExternalSecret => external_secrets::parse(meta, json)?.into(),
            Kind::SecretStore | Kind::ClusterSecretStore => external_secrets::parse_store(json)?.into(),
            Kind::Certificate => cert_manager::parse(json)?.into(),
            Kind::SealedSecret => sealed_secrets::parse(meta, json)?.into(),
            Kind::VaultStaticSecret | Kind::VaultDynamicSecret | Kind::VaultPKISecret => {
                vault_operator::parse(meta, json)?.into()
            }
            Kind::SecretProviderClass => csi::parse(json)?.into(),
            Kind::SecretProviderClassPodStatus => csi::mount_status(&self.key, meta, json).into(),
            Kind::Application => self.application(json).into(),
            Kind::AppProject => argocd::project(json).into(),
            Kind::PersistentVolumeClaim => cluster::claim(json).into(),
            Kind::Node => cluster::node(json).into(),
            Kind::Event | Kind::Namespace | Kind::PodOwner => Facts::None,
        };
        if let (Facts::SecretProvider(provider), true) = (&mut facts, self.settings.one_shot) {
            provider.entries = vault_entries::parse(meta.id.kind, provider, json).into();
        }
        Ok(facts)
    }

    /// Keeps what a check may ask about an object of any kind, because a file cannot be asked again.
    pub fn note_for_later(&self, store: &mut Store, json: &Json, default_namespace: &str) {
        let (kind, metadata) = (json["kind"].str(), &json["metadata"]);
        let key = |namespace| ObjectKey::new(kind, namespace, metadata["name"].str());
        if kind == "HorizontalPodAutoscaler" {
            store.autoscalers.insert(writers::scale_target(json), metadata["name"].name());
        }
        if !matches!(kind, "Pod" | "ReplicaSet" | "Event") && metadata["managedFields"].exists() {
            store.other_writers.insert(key(metadata["namespace"].str()), writers::other_writers(json));
        }
        if let Some(annotation) = self.misplaced_annotation(json) {
            store
                .misplaced_annotations
                .insert(key(metadata["namespace"].non_empty().unwrap_or(default_namespace)), annotation);
        }
    }

    /// The annotation with which an object of an unwatched kind tries to opt in to restarts. Custom kinds are left out,
    /// because their operators often copy annotations to a workload.
    pub fn misplaced_annotation(&self, json: &Json) -> Option<Name> {
        ["Service", "Ingress", "ServiceAccount", "HorizontalPodAutoscaler", "PodDisruptionBudget"]
            .contains(&json["kind"].str())
            .then(|| self.annotations(&json["metadata"]))
            .and_then(|annotations| self.settings.selection.keys.opt_in(&annotations).map(Name::from))
    }

    /// Like [`Parser::parse`], but takes the kind and version from the object. Returns `None` for an unwatched kind.
    pub fn parse_any(&self, json: &Json) -> Option<Object> {
        let api_version = json["apiVersion"].str();
        let kind = Kind::from_api_version(api_version, json["kind"].str())?;
        let versions = kind.endpoint().versions;
        let version = versions.iter().find(|version| api_version.rsplit('/').next() == Some(version));
        self.parse(kind, version.unwrap_or(&versions[0]), json)
    }
}
