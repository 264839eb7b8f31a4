//! `ParameterOverride`.

use super::app_status::{SHOP, synced};
use super::support::*;
use crate::api::annotations::LAST_APPLIED;

fn parameters(names: &[&str]) -> Value {
    json!({ "helm": { "parameters": Value::from_iter(names.iter().map(|name| json!({ "name": name, "value": "otter" }))) } })
}

/// An app that `creator` declared, and in whose Git source `editor` then set `settings`.
fn edited(creator: &str, editor: &str, settings: Value, change: impl FnOnce(Value) -> Value) -> World {
    let mut world = World::new(&[]);
    let (tool, fields) = settings.as_object().unwrap().iter().next().unwrap();
    let field = format!("f:{}", fields.as_object().unwrap().keys().next().unwrap());
    let owned = json!({ "f:spec": { "f:source": { format!("f:{tool}"): { field: {} } }, "f:sources": {} } });
    let app = managed_by(&world, synced(&world), creator, json!({ "f:spec": { "f:project": {} } }));
    let app = managed_by(&world, app, editor, owned).merged(json!({ "spec": { "source": settings } }));
    world.put(change(app));
    world
}

fn in_the_ui(settings: Value, change: impl FnOnce(Value) -> Value) -> World {
    edited("kubectl-create", "argocd-server", settings, change)
}

#[test]
fn each_kind_of_override_is_named_without_its_value() {
    for (settings, name, unset) in [
        (parameters(&["image.tag"]), "image.tag", "shop -p image.tag"),
        (json!({ "helm": { "values": "password: otter" } }), "inline values", "shop --values-literal"),
        (json!({ "kustomize": { "images": ["shop=mirror.test/shop:1"] } }), "of shop,", "shop --kustomize-image shop"),
    ] {
        let world = in_the_ui(settings, |app| app);
        let finding = world.finding(SHOP, Code::ParameterOverride);
        assert!(
            finding.message.contains(name) && finding.fix.contains(&format!("`argocd app unset {unset}`")),
            "{finding:#?}"
        );
        assert!(!format!("{finding:?}").contains("otter"));
    }
}

#[test]
fn settings_that_are_declared_with_the_app_or_are_image_updaters_are_quiet() {
    let tag = || parameters(&["image.tag"]);
    edited("argocd-server", "argocd-server", tag(), |app| app).assert_silent();
    edited("kubectl-create", "argocd-controller", tag(), |app| app).assert_silent();
    edited("kubectl-create", "argocd-image-updater", tag(), |app| app).assert_silent();
    in_the_ui(tag(), |app| app.annotation("argocd-image-updater.argoproj.io/image-list", "shop")).assert_silent();
    in_the_ui(tag(), |app| app.clone().annotation(LAST_APPLIED, &app.to_string())).assert_silent();
}

#[test]
fn a_declared_parameter_in_the_same_list_is_neither_named_nor_removed() {
    let declaring = |settings: Value| {
        move |app: Value| app.annotation(LAST_APPLIED, &json!({ "spec": { "source": settings } }).to_string())
    };
    let world = in_the_ui(parameters(&["region", "image.tag"]), declaring(parameters(&["region"])));
    let finding = world.finding(SHOP, Code::ParameterOverride);
    assert!(
        !finding.message.contains("region")
            && finding.fix.contains(r#""remove","path":"/spec/source/helm/parameters/1""#)
    );

    let other_value = parameters(&["image.tag"]).with("/helm/parameters/0/value", "1.0");
    let world = in_the_ui(parameters(&["image.tag"]), declaring(other_value));
    assert!(!world.finding(SHOP, Code::ParameterOverride).fix.contains('`'));
}

#[test]
fn with_several_sources_the_edited_one_is_found_by_its_difference() {
    let several = |settings: Value| {
        move |app: Value| {
            let (first, second) = (parameters(&["region"]), json!({ "path": "b" }));
            let app = app.with("/status/history/0/sources", json!([first, second])).with("/spec/source", Value::Null);
            app.with("/spec/sources", json!([first, second.merged(settings)]))
        }
    };
    in_the_ui(parameters(&[]), several(json!({}))).assert_silent();
    let world = in_the_ui(parameters(&[]), several(parameters(&["image.tag"])));
    assert!(world.finding(SHOP, Code::ParameterOverride).fix.contains("--source-position 2 -p image.tag"));
}

#[test]
fn without_a_last_applied_annotation_no_command_removes_one_of_several_parameters() {
    let world = in_the_ui(parameters(&["persistence.enabled", "image.tag"]), |app| app);
    let finding = world.finding(SHOP, Code::ParameterOverride);
    assert!(!finding.fix.contains('`') && finding.evidence[1].contains("may declare some"), "{finding:#?}");
}
