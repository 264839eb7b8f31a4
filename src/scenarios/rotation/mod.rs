//! Tests of the analysis behind `rotation`.

mod csi;
mod next_steps;
mod property;
mod readers;
mod sources;

use jiff::{SignedDuration, Timestamp};

use super::support::*;
use crate::analysis::rotation::carriers::Carriers;
use crate::analysis::rotation::readers::subjects_to_evaluate;
use crate::analysis::rotation::verdict::State::{self, Current, Old, Unknown};
use crate::analysis::rotation::verdict::{Assumptions, Verdict};
use crate::analysis::rotation::view::Rotation;
use crate::api::Coverage;

const DB: &str = "Secret/db";
const WEB: &str = "Deployment/web";

fn web() -> Value {
    deployment("web").env_key("PASSWORD", DB, "password")
}

/// A cluster in which [`DB`] is older than the pods of `objects`.
fn shop(objects: impl IntoIterator<Item = Value>) -> World {
    let mut world = World::new(&[]);
    world.install(secret("db", &[("password", "a"), ("user", "a")]));
    world.wait(5);
    for object in objects {
        if object["kind"] == "Pod" { world.run_pod(object) } else { world.put(object) }
    }
    world.wait(30);
    world
}

/// [`shop`], two seconds after the password has changed.
fn rotated(objects: impl IntoIterator<Item = Value>) -> World {
    let mut world = shop(objects);
    world.upgrade(DB, "password", "b");
    world.wait(2);
    world
}

fn restart(world: &mut World, workload: &str) {
    world.put(world.get(workload).template_annotation("restarted", &world.time(0)));
    world.wait(10);
}

/// The arguments of `rotation -A`.
#[derive(Clone, Copy, Default)]
struct Query<'a> {
    /// A path for [`id`], or `vault/VAULT/OBJECT`.
    target: &'a str,
    keys: &'a [&'a str],
    since: Option<Timestamp>,
    reloads_files: bool,
    has_operator: bool,
}

fn query(target: &str) -> Query<'_> {
    Query { target, ..Query::default() }
}

impl Query<'_> {
    fn with_operator(self) -> Self {
        Self { has_operator: true, ..self }
    }

    fn since(self, time: Timestamp) -> Self {
        Self { since: Some(time), ..self }
    }

    fn on(self, world: &mut World) -> Rotation {
        world.coverage = Some(Vec::from_iter(self.has_operator.then(|| Coverage::new(world.now, [NAMESPACE]))));
        let snapshot = world.read(if self.has_operator { world.stored_reports() } else { Vec::new() });
        let keys = self.keys.iter().map(|key| (*key).into()).collect();
        let carriers = match self.target.strip_prefix("vault/").and_then(|entry| entry.split_once('/')) {
            Some((vault, object)) => Carriers::of_vault_entry(&snapshot.store, vault, object),
            None => Carriers::of_object(&snapshot.store, &id(self.target), &keys),
        };
        let Self { since, reloads_files, .. } = self;
        let assumptions = Assumptions { since, reloads_files, kubelet_delay: SignedDuration::from_mins(2) };
        let snapshot = snapshot.evaluate_in_order(world.now, |store| subjects_to_evaluate(store, &carriers));
        let rotation = Rotation::of(&snapshot, &carriers, None, assumptions);
        let verdicts =
            rotation.sources.iter().map(|it| &it.verdict).chain(rotation.readers.iter().map(|it| &it.verdict));
        assert_eq!(rotation.safe_to_revoke, rotation.unchecked.is_empty() && verdicts.clone().all(Verdict::is_current));
        rotation
    }

    fn states(self, world: &mut World) -> Vec<State> {
        self.on(world).readers.iter().map(|reader| reader.verdict.state).collect()
    }

    /// The next step for the worst reader.
    #[track_caller]
    fn next(self, world: &mut World) -> String {
        let readers = self.on(world).readers;
        readers.into_iter().find_map(|reader| reader.verdict.next).expect("no reader has a next step")
    }

    /// Each source as `Kind namespace/name state`.
    fn sources(self, world: &mut World) -> Vec<String> {
        self.on(world).sources.iter().map(|source| format!("{} {}", source.object, source.verdict.state)).collect()
    }
}

#[track_caller]
fn assert_contains(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "no {part:?} in: {}", text.as_ref());
}
