//! Finds the values that a chart documents but may not set: in its schema, in comments, and in example files.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::chart_files::ChartFiles;
use super::manifest::items;
use super::overrides::ValuePath;
use crate::model::Name;

/// Each value, with the words that its schema or its comment offers as choices.
pub type Documented = BTreeMap<ValuePath, BTreeSet<Name>>;

pub fn documented_values(chart: &ChartFiles) -> Documented {
    let mut all = Documented::new();
    for member in chart.members().iter().filter(|member| !member.is_library) {
        let (files, mut own) = (member.files, Documented::new());
        let schema: Value = serde_json::from_str(&files.schema).unwrap_or_default();
        // A schema that allows nothing else is the whole list.
        if schema["additionalProperties"] != false {
            [&files.defaults].into_iter().chain(&files.examples).for_each(|text| scan(text, &mut own));
            // A comment also holds prose and sample manifests, so keep only the keys that a template uses.
            let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
            let words: BTreeSet<&str> = files.templates.values().flat_map(|text| text.split(is_separator)).collect();
            own.retain(|path, _| path.0.last().is_some_and(|key| words.contains(key.as_str())));
        }
        walk_schema(&schema, &mut Vec::new(), &mut own);
        all.extend(own.into_iter().map(|(path, words)| (ValuePath([&member.aliases[..], &path.0].concat()), words)));
    }
    all
}

fn walk_schema(schema: &Value, path: &mut Vec<Name>, found: &mut Documented) {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        path.push(key.into());
        let choices = items(property, "enum").filter_map(Value::as_str).map(Name::from);
        found.entry(ValuePath(path.clone())).or_default().extend(choices);
        walk_schema(property, path, found);
        path.pop();
    }
}

/// The keys of the maps around a line, each with its indentation.
type Parents<'a> = Vec<(usize, &'a str)>;

/// Reads the keys of a values file by their indentation, also those that are commented out.
fn scan(text: &str, found: &mut Documented) {
    // A comment has its own parents, because it must not move the real keys that follow it.
    let (mut parents, mut commented_parents, mut choices) = (Parents::new(), Parents::new(), BTreeSet::new());
    for line in text.lines() {
        let content = line.trim_start();
        let comment = content.strip_prefix('#');
        let entry = comment.map_or(content, str::trim_start);
        // The space in `# key:` is no indentation.
        let indent = line.len() - content.len() + comment.map_or(0, |comment| (comment.len() - entry.len()) / 2 * 2);
        let Some((key, value)) = key_and_value(entry) else {
            choices.extend(comment.into_iter().flat_map(listed_words));
            continue;
        };
        let (value, trailing_comment) = value.split_once(" #").unwrap_or((value, ""));
        choices.extend(listed_words(trailing_comment));
        let mut path = if comment.is_some() { &commented_parents } else { &parents }.clone();
        path.retain(|(outer, _)| *outer < indent);
        path.push((indent, key));
        let steps = path.iter().map(|(_, key)| Name::from(*key));
        found.entry(ValuePath(steps.collect())).or_default().append(&mut choices);

        let is_map = ["", "{}"].contains(&value.trim());
        if comment.is_none() {
            parents = path;
            commented_parents = parents[..parents.len() - usize::from(!is_map)].into();
        } else if is_map {
            commented_parents = path;
        }
    }
}

fn key_and_value(entry: &str) -> Option<(&str, &str)> {
    let (key, value) = entry.split_once(':')?;
    let is_key = key.starts_with(|c: char| c.is_ascii_lowercase()) && is_word(key);
    (is_key && value.chars().next().is_none_or(char::is_whitespace)).then_some((key, value))
}

/// The words of a comment that are quoted, or are the items of a list.
fn listed_words(comment: &str) -> impl Iterator<Item = Name> {
    comment.split(['"', '\'', '`', '|', ',', ':']).map(str::trim).filter(|word| is_word(word)).map(Name::from)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn documented(defaults: &str, schema: &str) -> Vec<String> {
        let templates = [("all.yaml".into(), "existingSecret generate mode name".into())].into();
        let chart = ChartFiles { defaults: defaults.into(), schema: schema.into(), templates, ..ChartFiles::default() };
        let line = |(path, words): (ValuePath, BTreeSet<Name>)| format!("{path} {}", Vec::from_iter(words).join(" "));
        documented_values(&chart).into_iter().map(line).map(|line| line.trim_end().into()).collect()
    }

    #[test]
    fn a_commented_key_belongs_to_the_map_that_its_indentation_shows() {
        let text = "auth:\r\n  user: me\r\n  # existingSecret: mine\r\n#ca:\n#  # note: in the way\n#  generate: null\n\
                    secret: {}\n  # name: mine\n# db:\n#   password:\n#     generate: false\n# existingSecret: x\n";
        assert_eq!(
            documented(text, ""),
            ["auth.existingSecret", "ca.generate", "db.password.generate", "existingSecret", "secret.name"]
        );
    }

    #[test]
    fn a_comment_does_not_move_the_keys_after_it() {
        assert_eq!(
            documented("tls:\n# example:\n  # One of `helm`, `existing`\n  mode: helm", ""),
            ["tls.mode existing helm"]
        );
    }

    #[test]
    fn a_strict_schema_replaces_the_comments() {
        let schema = |rest: &str| format!(r#"{{"properties": {{"type": {{"enum": ["a", "b"]}}}}{rest}}}"#);
        assert_eq!(documented("# name: x", &schema("")), ["name", "type a b"]);
        assert_eq!(documented("# name: x", &schema(r#", "additionalProperties": false"#)), ["type a b"]);
    }
}
