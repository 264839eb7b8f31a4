//! Builds the write that puts the restart marker in the pod template, in the place that `--reload-strategy` selects.

use compact_str::ToCompactString;

use super::context::RestartContext;
use crate::api::annotations::reloader::VARIABLE_PREFIX;
use crate::config::MarkerStyle;
use crate::decide::action::{EnvPosition, MarkerPlace, Write};
use crate::model::{Delivery, Digest, Kind, LocalId, Marker, Template};

pub fn write(restart: &RestartContext, sequence: u32, token: Digest, source: Option<LocalId>) -> Write {
    let template = restart.resolved.template();
    let source = source.unwrap_or_else(|| LocalId::new(Kind::Secret, "unknown"));
    let index = target_container(template, &source);
    let place = match (restart.ctx.settings.restarts.reload_strategy, template.containers.get(index)) {
        (MarkerStyle::Annotations, container) => {
            let container = container.map(|container| container.name.clone()).unwrap_or_default();
            MarkerPlace::ReloadedFrom { shape: template.shape, source, container, at: restart.ctx.now }
        }
        (MarkerStyle::EnvVars, Some(container)) => {
            let name = variable_name(&source);
            let position = match container.reloader_variables.iter().find(|(existing, _)| *existing == name) {
                Some((_, at)) => EnvPosition::Replace(*at),
                None if container.has_env => EnvPosition::Append,
                None => EnvPosition::First,
            };
            MarkerPlace::Variable { container: index, name, position }
        }
        _ => MarkerPlace::Annotation(template.shape),
    };
    Write::Mark {
        marker: Marker { sequence, key_id: restart.ctx.store.key_id.clone(), inputs: token.to_compact_string() },
        place,
    }
}

/// Chooses a container as Reloader does: the first container that mounts `source`, or else the first that has it in its
/// environment. If there is none, or it is an init container, the pod's first container is used.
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
