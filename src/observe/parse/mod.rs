//! From an object's JSON to its facts. This is the only place that sees values.

mod argocd;
mod cluster;
mod meta;
mod placement;
mod pod;
mod report;
mod shape;
mod source;
mod template;
mod vault;
mod workload;

use std::sync::Arc;

use parking_lot::Mutex;

pub use meta::SERVER_FIELDS;
pub use report::{StoredReport, parse_report};

use super::{HmacKey, Json};
use crate::model::{Facts, Kind, Model, Object, Pool};
use crate::settings::Settings;

pub struct Parser {
    key: HmacKey,
    settings: Arc<Settings>,
    /// Images and field managers.
    texts: Mutex<Pool<str>>,
}

impl Parser {
    pub fn new(key: HmacKey, settings: Arc<Settings>) -> Self {
        Self { key, settings, texts: Mutex::default() }
    }

    fn shared(&self, text: &Json) -> Arc<str> {
        self.texts.lock().share(text.str())
    }

    /// A model for this parser's digests.
    pub fn empty_model(&self) -> Model {
        Model::new(&self.key.id())
    }

    /// `None` for an object without a name, and for an Event that no rule reads.
    pub fn parse(&self, kind: Kind, version: &'static str, json: &Json) -> Option<Object> {
        let meta = self.meta(kind, version, json)?;
        if let Some(fault) = shape::fault(kind, json) {
            return Some(Object { meta, facts: Facts::Unreadable(Box::new(fault.into())) });
        }
        let facts = match kind {
            Kind::Secret | Kind::ConfigMap => self.source(&meta, json).into(),
            Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet | Kind::Rollout | Kind::CronJob | Kind::Job => {
                self.workload(&meta, json).into()
            }
            Kind::ReplicaSet => workload::replica_set(json).into(),
            Kind::Pod => pod::pod(self, json).into(),
            Kind::AzureKeyVaultSecret => self.key_vault_secret(&meta, json).into(),
            Kind::ExternalSecret => vault::external_secret(&meta, json).into(),
            Kind::SecretProviderClass => vault::provider_class(json).into(),
            Kind::SecretProviderClassPodStatus => self.mount_status(&meta, json).into(),
            Kind::Application => self.application(json).into(),
            Kind::AppProject => argocd::project(json).into(),
            Kind::PersistentVolumeClaim => cluster::claim(json).into(),
            Kind::Node => cluster::node(json).into(),
            Kind::Event => cluster::warning(json)?.into(),
            Kind::Namespace => Facts::None,
        };
        Some(Object { meta, facts })
    }

    /// For an object that says what it is. `None` also for a kind that is not watched.
    pub fn parse_any(&self, json: &Json) -> Option<Object> {
        let api_version = json["apiVersion"].str();
        let kind = Kind::from_api_version(api_version, json["kind"].str())?;
        let versions = kind.endpoint().versions;
        let version = versions.iter().find(|version| api_version.rsplit('/').next() == Some(version));
        self.parse(kind, version.unwrap_or(&versions[0]), json)
    }
}
