//! Reads what the Secrets Store CSI driver has mounted, and when.

use jiff::Timestamp;

use super::context::Context;
use crate::model::{Digest, Id, MountStatus, Object, Pod, Refresh, Relation, SecretProvider, View};

/// The SecretProviderClasses that sync into `secret`.
pub fn classes_syncing_into<'a>(ctx: &Context<'a>, secret: &Id) -> Vec<View<'a, SecretProvider>> {
    let providers = ctx.store.related(Relation::Writes, secret).filter_map(Object::view::<SecretProvider>);
    providers.filter(|provider| provider.refresh == Refresh::WhileMounted).collect()
}

/// The mounts of a SecretProviderClass in pods that still run.
pub fn live_mounts<'a>(ctx: &Context<'a>, class: &Id) -> Vec<View<'a, MountStatus>> {
    let runs = |mount: &View<MountStatus>| {
        let pod = ctx.store.parent(mount.meta).and_then(Object::view::<Pod>);
        pod.is_some_and(|pod| !pod.finished && !pod.meta.deleting)
    };
    ctx.store.related(Relation::Describes, class).filter_map(Object::view).filter(runs).collect()
}

/// What the driver has fetched last for any of `mounts`.
pub fn newest_versions(mounts: &[View<MountStatus>]) -> Option<Digest> {
    mounts.iter().max_by_key(|mount| (fetched(**mount), is_rotated(**mount)))?.versions
}

/// When a running pod first had the newest versions of what the driver syncs into `secret`. `None` if nothing does.
///
/// The driver writes the Secret again for each mount, and every five minutes, so the Secret's own times say nothing.
pub fn first_fetched(ctx: &Context, secret: &Id) -> Option<Timestamp> {
    let of_class = |class: View<SecretProvider>| {
        let mounts = live_mounts(ctx, class.id());
        let newest = newest_versions(&mounts);
        mounts.into_iter().filter(|mount| mount.versions == newest).map(fetched).min()
    };
    classes_syncing_into(ctx, secret).into_iter().filter_map(of_class).max()
}

/// When the driver fetched the versions that the mount has.
pub fn fetched(mount: View<MountStatus>) -> Timestamp {
    mount.written.unwrap_or_default().max(mount.meta.created)
}

pub fn is_rotated(mount: View<MountStatus>) -> bool {
    mount.meta.generation > 1 || fetched(mount) > mount.meta.created
}
