//! The code of a chart's templates, as text. It shows which values and functions a template may use.

use std::collections::{BTreeMap, BTreeSet};

use super::chart_files::ChartFiles;
use super::rendered::RenderedChart;

/// The actions of each template: what stands between `{{` and `}}`, without comments.
#[derive(Default)]
pub struct Templates {
    /// By path, from the top chart's folder.
    files: BTreeMap<String, Vec<String>>,
    /// By the name in `define`.
    named: BTreeMap<String, Vec<String>>,
}

impl Templates {
    pub fn of(chart: &ChartFiles) -> Self {
        let mut all = Self::default();
        for member in chart.members() {
            let folder: String = member.aliases.iter().map(|alias| format!("charts/{alias}/")).collect();
            for (path, text) in &member.files.templates {
                let actions = actions(text);
                for block in actions.chunk_by(|_, next| !next.starts_with("define ")) {
                    if let Some(name) = block[0].strip_prefix("define ").and_then(|rest| literals(rest).next()) {
                        all.named.entry(name.into()).or_insert_with(|| block.into());
                    }
                }
                if !path.rsplit('/').next().is_some_and(|name| name.starts_with('_') || name == "NOTES.txt") {
                    all.files.insert(format!("{folder}{path}"), actions);
                }
            }
        }
        all
    }

    /// The actions of a file and of the named templates that it includes. `source` is the file as a render names it.
    pub fn reachable_from(&self, source: &str) -> Vec<&str> {
        let mut found: Vec<&str> = self.files.get(in_chart(source)).into_iter().flatten().map(String::as_str).collect();
        let (mut seen, mut next) = (BTreeSet::new(), 0);
        while let Some(&action) = found.get(next) {
            let included = literals(action).filter(|name| seen.insert(*name)).filter_map(|name| self.named.get(name));
            found.extend(included.flatten().map(String::as_str));
            next += 1;
        }
        found
    }

    /// The files that call `lookup` and either have a part in `rendered`, or may be empty because of that call.
    pub fn lookups(&self, rendered: &RenderedChart) -> Vec<&str> {
        let sources: BTreeMap<&str, &str> =
            rendered.values().map(|object| (in_chart(&object.template), object.template.as_str())).collect();
        let chart_of = |path: &str| path.rsplit_once("templates/").map_or(0, |(folder, _)| folder.len());
        let is_enabled = |path: &str| sources.keys().any(|source| source.starts_with(&path[..chart_of(path)]));
        let files = self.files.iter().filter(|(path, own)| match sources.get(path.as_str()) {
            Some(source) => self.reachable_from(source).into_iter().any(calls_lookup),
            None => (chart_of(path) == 0 || is_enabled(path)) && own.iter().any(|action| calls_lookup(action)),
        });
        files.map(|(path, _)| path.as_str()).collect()
    }
}

/// Helm starts the name of a template with the name of the top chart.
fn in_chart(source: &str) -> &str {
    source.split_once('/').map_or(source, |(_, path)| path)
}

fn actions(text: &str) -> Vec<String> {
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some((_, after)) = rest.split_once("{{") {
        let after = after.trim_start_matches('-').trim_start();
        let is_comment = after.starts_with("/*");
        let (action, after) = after.split_once(if is_comment { "*/" } else { "}}" }).unwrap_or((after, ""));
        found.extend((!is_comment).then(|| action.to_owned()));
        rest = after;
    }
    found
}

/// The quoted strings of an action.
pub fn literals(action: &str) -> impl Iterator<Item = &str> {
    action.split('"').skip(1).step_by(2)
}

fn calls_lookup(action: &str) -> bool {
    let code = action.split('"').step_by(2);
    code.flat_map(|code| code.split(|c: char| c.is_whitespace() || "()|=".contains(c))).any(|word| word == "lookup")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ObjectKey;
    use crate::render::rendered::RenderedObject;

    #[test]
    fn only_a_call_of_lookup_that_the_render_can_reach_counts() {
        let templates = [
            (
                "_helpers.tpl",
                r#"{{ define "kept" }}{{ (lookup "v1" "Secret" "a" "b").data }}{{ end }}{{ define "x" }}{{ end }}"#,
            ),
            ("included.yaml", r#"{{ include "kept" . }}"#),
            ("off.yaml", r#"{{ if .Values.on }}{{ include "kept" . }}{{ end }}"#),
            ("empty.yaml", r#"{{- with lookup "v1" "Secret" "a" "b" }}{{ end }}"#),
            (
                "prose.yaml",
                r#"# lookup {{/* {{ lookup }} */}}{{ .Values.lookup }}{{ fail "no lookup here" }}{{ include "x" . }}"#,
            ),
        ];
        let templates = templates.map(|(name, text)| (format!("templates/{name}"), text.into())).into();
        let rendered = ["included", "prose"].map(|name| {
            let template = format!("shop/templates/{name}.yaml").into();
            (ObjectKey::new("Secret", "", name), RenderedObject { template, ..RenderedObject::default() })
        });
        let templates = Templates::of(&ChartFiles { templates, ..ChartFiles::default() });
        assert_eq!(templates.lookups(&rendered.into()), ["templates/empty.yaml", "templates/included.yaml"]);
    }
}
