//! Expands an ApplicationSet into Applications.

pub mod generators;
pub mod template;

use serde_json::{Value, json};

use self::generators::Generators;
use self::template::{Templater, UNKNOWN};
use super::checkout::Checkout;
use super::error::RenderError;
use super::manifest::{documents, items, text_at};
use super::renderer::Renderer;
use super::tree::Tree;

pub struct Expansion {
    /// A text that depends on a generator that could not be run contains [`UNKNOWN`].
    pub applications: Vec<Value>,
    /// Why each such generator could not be run.
    pub gaps: Vec<String>,
}

pub async fn expand(
    renderer: &Renderer<'_>,
    checkout: &Checkout<'_>,
    tree: &Tree,
    set: &Value,
) -> Result<Expansion, RenderError> {
    let spec = &set["spec"];
    let templater = Templater { programs: renderer.programs, is_go: spec["goTemplate"] == true };
    let mut generators = Generators { renderer, checkout, tree, templater, gaps: Vec::new() };
    let mut applications = Vec::new();
    for generator in items(spec, "generators") {
        let mut template = spec["template"].clone();
        for own in generator.as_object().into_iter().flatten().map(|(_, settings)| &settings["template"]) {
            override_with(&mut template, own);
        }
        let parameters = generators.parameters(generator).await?;
        let both = json!({ "application": template, "patch": spec["templatePatch"] });
        for rendered in templater.render(&both, &parameters).await? {
            applications.push(application(set, rendered)?);
        }
    }
    Ok(Expansion { applications, gaps: generators.gaps })
}

/// A generator's own template overrides the fields that it does not leave empty.
fn override_with(template: &mut Value, own: &Value) {
    match own {
        Value::Object(fields) if template.is_object() => {
            for (name, value) in fields {
                override_with(&mut template[name], value);
            }
        }
        Value::Null => {}
        own if own == "" => {}
        own => *template = own.clone(),
    }
}

fn application(set: &Value, mut rendered: Value) -> Result<Value, RenderError> {
    let mut application = rendered["application"].take();
    let patches = documents(text_at(&rendered, "patch"));
    let patches = patches.map_err(|error| RenderError::Invalid(format!("its templatePatch is not valid: {error}")))?;
    let name = text_at(&set["metadata"], "name");
    let identity = json!({
        "apiVersion": set["apiVersion"],
        "kind": "Application",
        "metadata": {
            "namespace": set["metadata"]["namespace"],
            "ownerReferences": [{ "kind": "ApplicationSet", "name": name }],
        },
    });
    for patch in patches.iter().map(|(_, patch)| patch).filter(|patch| patch.is_object()).chain([&identity]) {
        json_patch::merge(&mut application, patch);
    }
    let own_name = text_at(&application["metadata"], "name").replace(UNKNOWN, name);
    application["metadata"]["name"] = if own_name.is_empty() { name.into() } else { own_name.into() };
    if let Some(Value::Object(annotations)) = application.pointer_mut("/metadata/annotations") {
        annotations.retain(|key, value| !format!("{key}{value}").contains(UNKNOWN));
    }
    Ok(application)
}
