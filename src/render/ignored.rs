//! Decides whether `ignoreDifferences` rules cover a field.

use regex_lite::Regex;

use super::fields::pointer_to;
use super::manifest::group_of;
use crate::model::{IgnoreRule, Name, ObjectKey};

/// Stands for every item of a list in a JSON pointer. No real pointer has it, because `~` is always escaped.
const ANY: &str = "~";

/// The rules for one object.
#[derive(Default)]
pub struct IgnoredFields {
    /// JSON pointers, each with whether the rule covers it for certain.
    pointers: Vec<(String, bool)>,
    pub managers: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ignored {
    No,
    /// The field is below the path of a jq expression with a filter, which is not evaluated.
    Perhaps,
    Yes,
}

impl IgnoredFields {
    pub fn of(rules: &[IgnoreRule], api_version: &str, name: &ObjectKey) -> Self {
        let mut all = Self::default();
        for rule in rules.iter().filter(|rule| rule.matches(group_of(api_version), name)) {
            all.pointers.extend(rule.json_pointers.iter().map(|pointer| (pointer.to_string(), true)));
            all.pointers.extend(rule.jq_expressions.iter().flat_map(|expression| jq_pointers(expression)));
            all.managers.extend(rule.managers.iter().cloned());
        }
        all
    }

    pub fn covers(&self, pointer: &str) -> Ignored {
        let is_above = |rule: &str| {
            let mut steps = pointer.split('/');
            // A Secret's `stringData` is compared as `data`.
            let rule = rule.split('/').map(|step| if step == "stringData" { "data" } else { step });
            rule.into_iter().all(|step| steps.next().is_some_and(|own| own == step || step == ANY))
        };
        let matching = self.pointers.iter().filter(|(rule, _)| is_above(rule.trim_end_matches('/')));
        let result = |(_, is_certain): &(String, bool)| if *is_certain { Ignored::Yes } else { Ignored::Perhaps };
        matching.map(result).max().unwrap_or(Ignored::No)
    }
}

/// Reads a jq expression as far as it is a plain path. Filters are passed over, and make the result uncertain.
fn jq_pointers(expression: &str) -> Vec<(String, bool)> {
    let pattern = |text: &str| Regex::new(text).expect("the pattern is valid");
    let filter = pattern(r#"select\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"#);
    let step = pattern(r#"^[\s|?]*(?:\.?\["([^"]*)"\]|\."([^"]*)"|\.([\w-]+)|\.?\[(\d*)\]|\.)"#);
    let paths = filter.replace_all(expression, "");
    let pointer = |mut rest: &str| {
        let mut pointer = String::new();
        while let Some(found) = step.captures(rest) {
            match found.iter().skip(1).flatten().next().map(|name| name.as_str()) {
                Some("") => pointer.extend(["/", ANY]),
                Some(name) => pointer = pointer_to(&pointer, name),
                None => {}
            }
            rest = &rest[found[0].len()..];
        }
        (pointer, paths == expression && rest.trim_matches([' ', '?', '\n']).is_empty())
    };
    paths.split(',').map(pointer).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jq_path_is_exact_unless_it_has_a_filter() {
        let image = "/spec/containers/1/image";
        for (expression, pointer, expected) in [
            (".spec.replicas", "/spec/replicas", Ignored::Yes),
            (".spec.replicas", "/spec/replicasets", Ignored::No),
            (".spec.containers[]?.image", image, Ignored::Yes),
            (".spec.containers[0].image", image, Ignored::No),
            (r#".spec.containers[] | select(.name == "a") | .image"#, image, Ignored::Perhaps),
            (r#".spec.containers[] | select(.name == "a") | .env"#, image, Ignored::No),
            (r#".metadata.annotations["a.b/c"]"#, "/metadata/annotations/a.b~1c", Ignored::Yes),
            (r#".data."tls.crt", .data.other"#, "/data/tls.crt", Ignored::Yes),
            (".spec | to_entries", image, Ignored::Perhaps),
        ] {
            let ignored = IgnoredFields { pointers: jq_pointers(expression), managers: Vec::new() };
            assert_eq!(ignored.covers(pointer), expected, "{expression}");
        }
    }
}
