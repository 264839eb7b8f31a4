//! Where the restart marker goes.

use super::Case;
use crate::api::annotations::reloader::VARIABLE_PREFIX;
use crate::model::{Delivery, Kind, LocalId, Marker, Name, Template};
use crate::plan::{MarkerPlace, VariableSlot, Write};
use crate::settings::MarkerStyle;

pub fn write(case: &Case, sequence: u32, token: Name, source: Option<LocalId>) -> Write {
    let template = case.consumer.template();
    let source = source.unwrap_or_else(|| LocalId::new(Kind::Secret, "unknown"));
    let index = target_container(template, &source);
    let place = match (case.scene.settings.restarts.reload_strategy, template.containers.get(index)) {
        (MarkerStyle::Annotations, container) => {
            let container = container.map(|container| container.name.clone()).unwrap_or_default();
            MarkerPlace::ReloadedFrom { shape: template.shape, source, container, at: case.scene.now }
        }
        (MarkerStyle::EnvVars, Some(container)) => {
            let name = variable_name(&source);
            let slot = match container.reloader_variables.iter().find(|(existing, _)| *existing == name) {
                Some((_, at)) => VariableSlot::Replace(*at),
                None if container.has_env => VariableSlot::Append,
                None => VariableSlot::First,
            };
            MarkerPlace::Variable { container: index, name, slot }
        }
        _ => MarkerPlace::Annotation(template.shape),
    };
    Write::Mark { marker: Marker { sequence, key_id: case.scene.model.key_id.clone(), inputs: token }, place }
}

/// As Reloader chooses: the first regular container that mounts the source, else that has it in its environment,
/// else the first.
fn target_container(template: &Template, source: &LocalId) -> usize {
    let uses = template.references.iter().filter(|to| to.source == *source);
    let first = uses.filter_map(|to| Some((to.delivery == Delivery::Env, usize::from(to.container?)))).min();
    first
        .map(|(_, index)| index)
        .filter(|index| template.containers.get(*index).is_some_and(|container| !container.init))
        .unwrap_or(0)
}

fn variable_name(source: &LocalId) -> String {
    let words: Vec<&str> =
        source.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("{VARIABLE_PREFIX}{}_{}", words.join("_"), source.kind).to_uppercase()
}
