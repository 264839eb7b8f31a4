//! Reads and merges a chart's values, to find the candidates that might stop it from generating secrets.

use regex_lite::Regex;
use serde_json::{Map, Value};

use super::chart_files::ChartFiles;
use super::manifest::text_at;
use super::overrides::{CandidateValues, SetTo, ValueOverride, ValuePath};
use crate::model::Name;
use crate::observe::yaml::yaml_documents;

/// Longer paths are truncated. No real chart nests its values this deep.
const MAX_STEPS: usize = 32;

/// The default values of a chart and its subcharts. A value that only a template mentions is null.
fn defaults(chart: &ChartFiles) -> Value {
    let mut all = Value::Object(Map::new());
    let mentions = Regex::new(r"\.Values\.(\w+(?:\.\w+)*)").expect("the pattern is valid");
    for mention in chart.templates.values().flat_map(|text| mentions.captures_iter(text)) {
        merge(&mut all, nest(mention[1].split('.'), Value::Null), false);
    }
    let dependencies = parse_lenient(&chart.metadata)["dependencies"].as_array().cloned().unwrap_or_default();
    for subchart in chart.subcharts.values() {
        let metadata = parse_lenient(&subchart.metadata);
        let name = text_at(&metadata, "name");
        let declared = dependencies.iter().filter(|dependency| dependency["name"] == name);
        let mut aliases: Vec<&str> = declared.map(|dependency| dependency["alias"].as_str().unwrap_or(name)).collect();
        if aliases.is_empty() {
            aliases.push(name);
        }
        // Skip library charts: their templates read the values of the calling chart.
        if metadata["type"] != "library" {
            let values = defaults(subchart);
            aliases.into_iter().for_each(|alias| merge(&mut all, nest([alias], values.clone()), false));
        }
    }
    merge(&mut all, parse_lenient(&chart.defaults), false);
    all
}

/// The chart's defaults, with the `given` values on top.
pub fn merged(chart: &ChartFiles, given: &[Value]) -> Value {
    let mut all = defaults(chart);
    given.iter().for_each(|layer| merge(&mut all, layer.clone(), true));
    all
}

/// Parses the first YAML document. Invalid YAML gives null, because Helm reports a broken chart file itself.
pub fn parse_lenient(text: &str) -> Value {
    yaml_documents(text).ok().and_then(|documents| documents.into_iter().next()).unwrap_or_default()
}

/// Parses the argument of a `--set` flag. List syntax is not understood, as lists are not searched for candidate
/// values.
pub fn assignments(flag: &str) -> impl Iterator<Item = Value> {
    flag.split(',').filter_map(|pair| pair.split_once('=')).map(|(path, value)| {
        let value = value.parse::<bool>().map_or_else(|_| value.into(), Value::Bool);
        nest(path.split('.'), value)
    })
}

fn nest<'a>(path: impl IntoIterator<Item = &'a str>, leaf: Value) -> Value {
    let steps: Vec<&str> = path.into_iter().take(MAX_STEPS).collect();
    steps.into_iter().rfold(leaf, |inner, step| Value::Object(Map::from_iter([(step.into(), inner)])))
}

/// Merges `over` into `base`. With `null_removes`, a null unsets the value in `base`, as a user's null does in Helm.
pub fn merge(base: &mut Value, over: Value, null_removes: bool) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter()
                .for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value, null_removes));
        }
        (_, Value::Null) if !null_removes => {}
        (base, over) => *base = over,
    }
}

pub fn candidate_values(values: &Value) -> CandidateValues {
    let mut candidate_values = CandidateValues::default();
    each_leaf(values, &mut Vec::new(), &mut |path, value| {
        let lower = |back: usize| path.iter().rev().nth(back).map(|step| step.to_lowercase()).unwrap_or_default();
        let (name, parent) = (lower(0), lower(1));
        let is_unset = value.is_null() || value == "" || value.as_object().is_some_and(Map::is_empty);
        let path = ValuePath(path.to_vec());
        if is_unset && names_an_object(&name, &parent) {
            candidate_values.unset.push(path);
        } else if value == true && name.contains("generate") {
            candidate_values.switches.push(ValueOverride { path, to: SetTo::False });
        } else if value == "auto" && name.ends_with("source") {
            candidate_values.switches.push(ValueOverride { path, to: SetTo::Text("secret".into()) });
        }
    });
    candidate_values.unset.sort();
    candidate_values
}

fn names_an_object(name: &str, parent: &str) -> bool {
    let is_existing = name.contains("existing") && (name.contains("secret") || name.contains("claim"));
    let is_name = ["secret", "secretname", "secretref"].iter().any(|ending| name.ends_with(ending));
    (is_existing || is_name || (name == "name" && parent.contains("secret"))) && !name.contains("pullsecret")
}

/// Calls `each` with the path and value of every leaf. Lists and empty maps count as leaves.
pub fn each_leaf(values: &Value, path: &mut Vec<Name>, each: &mut impl FnMut(&[Name], &Value)) {
    let Some(fields) = values.as_object().filter(|fields| !fields.is_empty()) else { return each(path, values) };
    for (key, value) in fields {
        path.push(key.into());
        each_leaf(value, path, each);
        path.pop();
    }
}
