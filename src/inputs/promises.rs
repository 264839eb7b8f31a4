//! What AzureKeyVaultSecrets, ExternalSecrets and SecretProviderClasses say that they write, in one shape.

use super::Scene;
use crate::model::{Creation, Facts, Id, KeySet, MountStatus, Name, Object, Readiness, Relation, View};

pub struct Promise<'a> {
    pub source: &'a Object,
    pub target: Id,
    /// The keys that it surely writes.
    pub keys: &'a [Name],
    /// Its controller says that it has done its work, so the target should be there.
    pub due: bool,
}

pub fn promises<'a>(scene: &Scene<'a>, source: &'a Object) -> Vec<Promise<'a>> {
    let namespace = &source.meta.id.namespace;
    let promise =
        |target: &crate::model::LocalId, keys, due| Promise { source, target: target.within(namespace), keys, due };
    match &source.facts {
        Facts::KeyVaultSecret(vault) => {
            let outputs = vault.outputs.iter().map(|output| match &output.keys {
                KeySet::Named(keys) => promise(&output.target, keys.as_slice(), vault.heartbeat.is_some()),
                KeySet::All => promise(&output.target, &[], vault.heartbeat.is_some()),
            });
            outputs.collect()
        }
        Facts::ExternalSecret(external) if external.creation != Creation::None => {
            let due = external.state == Readiness::Synced;
            external.target.iter().map(|target| promise(target, &external.keys, due)).collect()
        }
        // The driver syncs a class only while a pod mounts it.
        Facts::ProviderClass(class) if !live_mounts(scene, &source.meta.id).is_empty() => {
            class.secrets.iter().map(|(target, keys)| promise(target, keys, true)).collect()
        }
        _ => Vec::new(),
    }
}

/// The promises of other sources about the same target.
pub fn rivals<'a>(scene: &Scene<'a>, promise: &Promise) -> Vec<Promise<'a>> {
    let writers = scene.model.related(Relation::Writes, &promise.target);
    let others = writers.filter(|other| other.meta.id != promise.source.meta.id && !other.meta.deleting);
    others.flat_map(|other| promises(scene, other)).filter(|other| other.target == promise.target).collect()
}

/// The mounts of a SecretProviderClass in pods that still run.
pub fn live_mounts<'a>(scene: &Scene<'a>, class: &Id) -> Vec<View<'a, MountStatus>> {
    let runs = |mount: &View<MountStatus>| {
        let pod = scene.model.parent(mount.meta).and_then(Object::view::<crate::model::Pod>);
        pod.is_some_and(|pod| !pod.finished && !pod.meta.deleting)
    };
    scene.model.related(Relation::Describes, class).filter_map(Object::view).filter(runs).collect()
}
