//! Every released name that users can depend on must still exist. `tests/cluster/commands/surface.rs` checks the JSON
//! output.

#[path = "../../tests/surface/check.rs"]
mod check;

use std::collections::BTreeSet;

use clap::CommandFactory;
use serde_json::{Value, json};
use strum::VariantArray;

use self::check::assert_nothing_is_gone;
use crate::api::annotations::reloader;
use crate::api::{Code, ConditionType, Reason, annotations as ours};
use crate::config::Settings;

fn chart_file(name: &str) -> Value {
    let path = format!("{}/charts/syncproof/{name}", env!("CARGO_MANIFEST_DIR"));
    serde_saphyr::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

/// The path of each property of a JSON schema, and `path=value` for each value of an enum.
fn properties(root: &Value, schema: &Value, path: &str, found: &mut BTreeSet<String>) {
    let schema = schema["$ref"].as_str().map_or(schema, |target| root.pointer(&target[1..]).unwrap());
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        properties(root, inner, &path, found);
        found.insert(path);
    }
    if schema["items"].is_object() {
        properties(root, &schema["items"], &format!("{path}[]"), found);
    }
    found.extend(schema["enum"].as_array().into_iter().flatten().map(|value| format!("{path}={value}")));
}

fn schema_paths(schema: &Value) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    properties(schema, schema, "", &mut found);
    found
}

#[test]
fn released_commands_and_flags_still_exist() {
    let mut cli = crate::cli::Cli::command();
    cli.build();
    let commands = || cli.get_subcommands().filter(|command| command.get_name() != "help");
    let names = commands().flat_map(|command| command.get_all_aliases().chain([command.get_name()]));
    assert_nothing_is_gone("command", names);

    let mut flags = Vec::new();
    for (command, flag) in commands().flat_map(|command| command.get_arguments().map(move |flag| (command, flag))) {
        let longs = flag.get_all_aliases().into_iter().flatten().chain(flag.get_long()).map(|long| format!("--{long}"));
        let short = flag.get_short().map(|short| format!("-{short}"));
        let variable = flag.get_env().map(|name| format!("${}", name.display()));
        let values = flag.get_possible_values().into_iter().filter(|_| flag.get_action().takes_values());
        let prefix = flag.get_long().map(|long| format!("--{long}=")).unwrap_or_default();
        let values = values.map(|value| format!("{prefix}{}", value.get_name()));
        flags.extend(
            longs.chain(short).chain(variable).chain(values).map(|name| format!("{} {name}", command.get_name())),
        );
    }
    assert_nothing_is_gone("flag", flags);
}

#[test]
fn released_annotation_keys_still_exist() {
    let fixed = [
        ours::RESTART,
        ours::RESTART_STRATEGY,
        ours::RESTART_WINDOW,
        ours::QUIET_PERIOD,
        ours::HOLDS,
        ours::PAUSE,
        ours::MUTE,
        ours::REPAIR,
        ours::RENDER_STABLE,
        ours::INPUTS,
        ours::BACKUP_OF,
        ours::REPLACES_UID,
        ours::ORIGINAL,
        reloader::CLASS_AUTO,
        reloader::CLASS_LIST,
        reloader::EXCLUDE_CONFIGMAPS,
        reloader::EXCLUDE_SECRETS,
        reloader::EXCLUDE_CLASSES,
        reloader::ROLLOUT_STRATEGY,
        reloader::LAST_RELOADED_FROM,
    ];
    let defaults = Settings::from_flags([]).unwrap();
    assert_nothing_is_gone("annotation", fixed.into_iter().chain(defaults.selection.keys.all()));
}

#[test]
fn released_finding_codes_and_conditions_still_exist() {
    assert_nothing_is_gone("code", Code::VARIANTS.iter().map(|code| format!("{code} in {}", code.condition())));
    assert_nothing_is_gone("condition", ConditionType::VARIANTS);
    assert_nothing_is_gone("reason", Reason::VARIANTS.iter().map(|reason| reason.name()));
}

#[test]
fn released_metrics_and_their_labels_still_exist() {
    let mut found = BTreeSet::new();
    // The `process_` metrics belong to the Prometheus library.
    for family in crate::operator::metrics::samples().iter().filter(|family| !family.name().starts_with("process_")) {
        let labels = family.get_metric().iter().flat_map(|sample| sample.get_label());
        found.extend(labels.map(|label| format!("{}{{{}}}", family.name(), label.name())));
        found.insert(family.name().to_owned());
    }
    assert_nothing_is_gone("metric", found);
}

#[test]
fn released_helm_values_still_exist() {
    assert_nothing_is_gone("helm-value", schema_paths(&chart_file("values.schema.json")));
}

#[test]
fn released_crd_fields_still_exist() {
    let crd = json!(crate::api::definition());
    let versions = crd["spec"]["versions"].as_array().unwrap().iter();
    let fields = versions.flat_map(|version| {
        let paths = schema_paths(&version["schema"]["openAPIV3Schema"]);
        paths.into_iter().map(|path| format!("{} {path}", version["name"].as_str().unwrap()))
    });
    assert_nothing_is_gone("crd-field", fields);
}
