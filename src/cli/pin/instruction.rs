//! The parts of a step that `pin` prints.

use std::collections::BTreeMap;

use crate::decide::command::{Cluster, Command};
use crate::helm::pin::plan::PinPlan;
use crate::model::{Name, ObjectKey};

/// An instruction, and the commands or YAML to copy for it.
pub type Instruction = (String, Vec<String>);

/// One command for the `objects` of each namespace, completed by `finish`.
pub fn on_each<'a>(
    plan: &PinPlan,
    start: &'static str,
    objects: impl IntoIterator<Item = &'a ObjectKey>,
    finish: impl Fn(Command) -> Command,
) -> Vec<String> {
    let mut by_namespace: BTreeMap<&Name, Vec<String>> = BTreeMap::new();
    for object in objects {
        by_namespace.entry(&object.namespace).or_default().push(format!(
            "{}/{}",
            object.kind.to_lowercase(),
            object.name
        ));
    }
    let command =
        |(namespace, names): (&Name, Vec<String>)| at_destination(plan, start).namespace(namespace).args(names);
    by_namespace.into_iter().map(command).map(|command| finish(command).to_string()).collect()
}

pub fn at_destination(plan: &PinPlan, start: &'static str) -> Command {
    Command::new(&plan.input.settings.clusters, Cluster::Destination, start)
}
