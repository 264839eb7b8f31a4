//! The fields that syncproof keeps of each kind of object, and the store that indexes the objects.
//!
//! No type here can hold a Secret's value: content is present only as a [`Digest`].

mod argocd;
mod argocd_config;
mod cache_status;
mod cluster;
mod config_object;
mod digest;
mod glob;
mod image;
mod key;
mod kind;
mod links;
mod manifests;
mod meta;
mod name;
pub mod name_list;
mod object;
mod overrides;
mod placement;
mod pod;
mod pod_owner;
mod pool;
mod provider;
mod reference;
mod refusal;
mod relation;
mod render_proof;
mod store;
mod uid;
mod value_history;
mod view;
mod workload;
mod workload_index;
mod writers;

pub use argocd::{
    AppCondition, AppSource, Application, AutoSync, CHART_LABEL, Destination, GENERATE_PATHS, HYDRATE, HistoryEntry,
    Hook, Hydration, IN_CLUSTER, INSTALLATION_ID, INSTANCE_LABEL, INSTANCE_LABELS, IgnoreRule, MANAGED_BY_LABEL,
    ManagedResource, OPERATION_MARKER, Operation, Project, REFRESH, ResourceResult, SKIP_RECONCILE, SyncError,
    SyncFailure, SyncPhase, SyncState, SyncTarget, SyncWindow, TRACKING_ID, Tool, cluster_name, is_commit_id,
    short_revision, without_credentials,
};
pub use argocd_config::{ARGOCD_CONFIG, ArgoCdConfig, ConfigLookup, GlobalProject};
pub use cache_status::CacheStatus;
pub use cluster::{CLUSTER_EVENTS_NAMESPACE, Node, Taint, VolumeClaim, WarningEvent};
pub use config_object::{Certificates, ConfigObject, Key, KeySet, Provenance, Reflectable, Rewrite};
pub use digest::Digest;
pub use glob::matches_glob;
pub use image::{Content, Image};
pub use key::{Id, LocalId, ObjectKey};
pub use kind::{Endpoint, Kind};
pub use links::OwnedPod;
pub use manifests::ManifestFacts;
pub use meta::{FieldManager, Meta, Owner, Poison, StringMap};
pub use name::Name;
pub use object::{Facts, Object, Variant};
pub use overrides::{OVERRIDE_SETTINGS, Override};
pub use placement::{Placement, Requirement, Toleration};
pub use pod::{ContainerStatus, Pod, PodSpec};
pub use pool::Pool;
pub use provider::{
    Advice, CreationPolicy, MountStatus, ProviderOutput, ProviderState, ProviderTraits, Refresh, SecretProvider,
    SecretStore, VaultEntry, VaultObject,
};
pub use reference::{Delivery, Reference};
pub use refusal::{ErrorClass, Refusal, RefusalStep, SELECTOR_CURE, classify_error};
pub use relation::Relation;
pub use render_proof::RenderProof;
pub use store::{Lookup, Put, REWRITES_KEPT, Store};
pub use uid::Uid;
pub use value_history::{ValueHistory, ValueRead};
pub use view::View;
pub use workload::{
    Container, ImageRole, Marker, ReplicaSet, Template, TemplateShape, Update, Workload, WorkloadStatus,
};
pub use writers::{ChangedField, FieldPath, OtherWriters};
