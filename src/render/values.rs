//! Reads and merges a chart's values.

use regex_lite::Regex;
use serde_json::{Map, Value};

use super::chart_files::ChartFiles;
use crate::model::Name;
use crate::observe::yaml::parse_lenient;

/// Longer paths are truncated. No real chart nests its values this deep.
const MAX_STEPS: usize = 32;

/// The defaults of a chart and its subcharts, with the `given` values on top. A value that only a template mentions is
/// null.
pub fn merged(chart: &ChartFiles, given: &[Value]) -> Value {
    let mut all = Value::Object(Map::new());
    let mentions = Regex::new(r"^\w+(?:\.\w+)*").expect("the pattern is valid");
    for member in chart.members().iter().rev().filter(|member| !member.is_library) {
        let mut own = Value::Object(Map::new());
        let uses = member.files.templates.values().flat_map(|text| text.split(".Values.").skip(1));
        for path in uses.filter_map(|rest| mentions.find(rest)) {
            merge(&mut own, nest(path.as_str().split('.'), Value::Null), false);
        }
        merge(&mut own, parse_lenient(&member.files.defaults), false);
        merge(&mut all, nest(member.aliases.iter().map(Name::as_str), own), false);
    }
    given.iter().for_each(|layer| merge(&mut all, layer.clone(), true));
    all
}

/// Parses the argument of a `--set` flag. List syntax is not understood, as lists are not searched for candidate
/// values.
pub fn assignments(flag: &str) -> impl Iterator<Item = Value> {
    flag.split(',').filter_map(|pair| pair.split_once('=')).map(|(path, value)| {
        let value = value.parse::<bool>().map_or_else(|_| value.into(), Value::Bool);
        nest(path.split('.'), value)
    })
}

pub fn nest<'a>(path: impl IntoIterator<Item = &'a str>, leaf: Value) -> Value {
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

/// Calls `each` with the path and value of every leaf. Lists and empty maps count as leaves.
pub fn each_leaf(values: &Value, path: &mut Vec<Name>, each: &mut impl FnMut(&[Name], &Value)) {
    let Some(fields) = values.as_object().filter(|fields| !fields.is_empty()) else { return each(path, values) };
    for (key, value) in fields {
        path.push(key.into());
        each_leaf(value, path, each);
        path.pop();
    }
}
