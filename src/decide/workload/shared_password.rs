//! Finds a server whose clients have read a newer value of its password than it has.

use super::consumers::{consumers_of_keys, crash_loops};
use super::resolve::ResolvedWorkload;
use super::stale_inputs::{DatedInput, dated_inputs};
use crate::decide::context::Context;
use crate::model::{Application, Delivery, Id, Image, Kind, Object, View, Workload};

/// Servers that take their password from a variable or a file at each start.
const READ_AT_START: [&str; 5] = ["redis", "valkey", "keydb", "minio", "nats"];
/// Servers that store their password with their data, and ignore the variable after their first start.
const STORE_IT: [&str; 7] = ["postgres", "postgresql", "mysql", "mariadb", "mongo", "mongodb", "rabbitmq"];
/// Bounds the work for a Secret that very many workloads read.
const MAX_READERS: usize = 50;

/// The other readers of one key, which started after it was written.
pub struct NewerReaders<'a> {
    pub workloads: Vec<View<'a, Workload>>,
    /// One of them crashes in each pod that has the new value, and not for lack of memory.
    pub are_failing: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Server {
    ReadsAtStart,
    StoresPassword,
}

/// The kind of server that the workload is, by its image or by the end of its name.
pub fn server(workload: View<Workload>) -> Option<Server> {
    let image = workload.main_container().and_then(|container| Image::parse(&container.image));
    let name = workload.name().trim_end_matches("-master").trim_end_matches("-server").trim_end_matches("-ha");
    let names = [image.map_or("", |image| image.base_name()), name.rsplit('-').next().unwrap_or(name)];
    let is_one_of = |servers: &[&str]| names.iter().any(|name| servers.contains(name));
    is_one_of(&STORE_IT).then_some(Server::StoresPassword).or(is_one_of(&READ_AT_START).then_some(Server::ReadsAtStart))
}

/// `None` unless another workload reads the same key of the same Secret as `input` of `workload` does.
pub fn newer_readers<'a>(ctx: &Context<'a>, workload: &Id, input: &DatedInput) -> Option<NewerReaders<'a>> {
    if input.object.kind() != Kind::Secret {
        return None;
    }
    let mut others = consumers_of_keys(ctx, input.object.id(), input.reference.key.as_slice());
    others.retain(|other| other.id() != workload && !other.kind().is_batch());
    let mut readers = NewerReaders { workloads: Vec::new(), are_failing: false };
    for other in others.iter().take(MAX_READERS).filter_map(|other| ResolvedWorkload::of(ctx, *other)) {
        let is_same =
            |it: &DatedInput| it.reference.source == input.reference.source && it.reference.delivery != Delivery::Setup;
        let newer = Vec::from_iter(dated_inputs(ctx, &other).into_iter().filter(is_same).flat_map(|it| it.newer));
        if !newer.is_empty() {
            readers.workloads.push(other.workload);
            readers.are_failing |=
                newer.iter().all(|pod| crash_loops(*pod) && !pod.containers.iter().any(|it| it.ran_out_of_memory));
        }
    }
    (!others.is_empty()).then_some(readers)
}

/// Whether Argo CD cannot compare the app because its Redis refuses its password.
pub fn is_refused_by_redis(app: &Application) -> bool {
    app.comparison_error().is_some_and(|error| ["WRONGPASS", "NOAUTH"].iter().any(|word| error.message.contains(word)))
}

/// Whether the workload is a part of Argo CD that connects to Redis.
pub fn is_argocd(workload: View<Workload>) -> bool {
    ["repo-server", "application-controller"].iter().any(|part| workload.name().ends_with(part))
}

/// Whether Redis refuses the password of an Argo CD that may be the one in `namespace`.
pub fn redis_refuses_argocd_in(ctx: &Context, namespace: &str) -> bool {
    let apps = ctx.store.all(Kind::Application).filter_map(Object::view::<Application>);
    apps.filter(|app| ctx.trusts(app.id()) && is_refused_by_redis(app))
        .any(|app| argocd_namespace(ctx, app) == Some(namespace))
}

/// The namespace in which the app's Argo CD runs: the one that the app names, or else the only one with a repo server.
pub fn argocd_namespace<'a>(ctx: &Context<'a>, app: View<Application>) -> Option<&'a str> {
    let deployments = ctx.store.all(Kind::Deployment).filter_map(Object::view::<Workload>);
    let mut namespaces = Vec::from_iter(deployments.filter(|it| is_argocd(*it)).map(|it| it.namespace()));
    namespaces.dedup();
    match namespaces[..] {
        [only] => Some(only),
        _ => namespaces.into_iter().find(|namespace| *namespace == ctx.controller_namespace(app)),
    }
}
