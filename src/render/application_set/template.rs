//! Fills in an ApplicationSet's templates, in either of its two syntaxes.

use regex_lite::{Captures, Regex};
use serde_json::{Map, Value, json};

use crate::render::error::RenderError;
use crate::render::helm::{ChartRequest, HelmTemplate, ValuesSource};
use crate::render::manifest::{items, printed_objects};
use crate::render::programs::Programs;

/// Stands for a parameter of a generator that could not be run. It is valid in a name.
pub const UNKNOWN: &str = "unknown-parameter";

/// Helm evaluates the Go templates, because it has the same Sprig functions. `normalize` is Argo CD's own.
const CHART: &str = r#"
{{- define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}
{{- $texts := list }}
{{- range $job := .Values.jobs }}
  {{- $parameters := set (deepCopy $job.parameters) "Template" $.Template }}
  {{- range $job.texts }}{{ $texts = append $texts (tpl . $parameters) }}{{ end }}
{{- end }}
{{ dict "apiVersion" "v1" "kind" "Texts" "texts" $texts | toJson }}
"#;

/// One set of parameters. For the plain syntax, a nested parameter has a dotted name.
#[derive(Clone, Default)]
pub struct Parameters {
    pub values: Map<String, Value>,
    /// More parameters exist, whose names and values are not known.
    pub is_partial: bool,
}

#[derive(Clone, Copy)]
pub struct Templater<'a> {
    pub programs: &'a Programs,
    pub is_go: bool,
}

impl Templater<'_> {
    /// Fills in each key and each string of `template`, once for each set of parameters.
    pub async fn render(&self, template: &Value, sets: &[Parameters]) -> Result<Vec<Value>, RenderError> {
        let mut texts = Vec::new();
        map_templates(template, &mut |text| {
            texts.push(text.to_owned());
            String::new()
        });
        let action = Regex::new(r"(?s)\{\{(.*?)\}\}").expect("the pattern is valid");
        let filled = if self.is_go && !texts.is_empty() && !sets.is_empty() {
            let job = |set: &Parameters| json!({ "parameters": set.values, "texts": Value::from_iter(texts.iter().map(|it| for_helm(&action, it, set))) });
            self.run_helm(sets.iter().map(job).collect()).await?
        } else {
            sets.iter().flat_map(|set| texts.iter().map(|text| fill_plain(&action, text, set))).collect()
        };
        let mut filled = filled.into_iter();
        Ok(sets.iter().map(|_| map_templates(template, &mut |_| filled.next().unwrap_or_default())).collect())
    }

    async fn run_helm(&self, jobs: Value) -> Result<Vec<String>, RenderError> {
        let chart = self.programs.new_folder()?;
        std::fs::create_dir(chart.join("templates"))
            .and_then(|()| std::fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: set, version: 1.0.0}"))
            .and_then(|()| std::fs::write(chart.join("templates/texts.yaml"), CHART))
            .map_err(RenderError::scratch)?;
        let request = ChartRequest {
            helm: self.programs.flags.helm.clone(),
            release: Some("set".into()),
            values: vec![ValuesSource::Inline(json!({ "jobs": jobs }).to_string().into())],
            ..ChartRequest::default()
        };
        let output =
            HelmTemplate::new(request, chart, "its Go template".into())?.run(&[], self.programs.timeout()).await;
        let output = output.map_err(|error| match error {
            RenderError::RenderFailed(_, cause) if cause.contains("not defined") => {
                RenderError::Unsupported("a template function that Helm lacks, such as slugify".into())
            }
            error => error,
        })?;
        let objects =
            printed_objects(&output).map_err(|cause| RenderError::InvalidOutput("its template".into(), cause))?;
        let texts = objects.iter().flat_map(|(_, object)| items(object, "texts"));
        Ok(texts.map(|text| text.as_str().unwrap_or_default().to_owned()).collect())
    }
}

/// A copy of `value` in which `fill` has replaced each key and string that has a template action.
fn map_templates(value: &Value, fill: &mut dyn FnMut(&str) -> String) -> Value {
    let text =
        |text: &str, fill: &mut dyn FnMut(&str) -> String| if text.contains("{{") { fill(text) } else { text.into() };
    match value {
        Value::String(string) => text(string, fill).into(),
        Value::Array(items) => items.iter().map(|item| map_templates(item, fill)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, it)| (text(key, fill), map_templates(it, fill))).collect(),
        other => other.clone(),
    }
}

fn fill_plain(action: &Regex, text: &str, set: &Parameters) -> String {
    let value = |found: &Captures| match set.values.get(found[1].trim()).and_then(Value::as_str) {
        Some(value) => value.to_owned(),
        None if set.is_partial => UNKNOWN.into(),
        // Argo CD leaves such an action as it is, which suits one that is meant for Helm.
        None => found[0].to_owned(),
    };
    action.replace_all(text, value).into_owned()
}

/// Rewrites a Go template so that Helm can evaluate it.
fn for_helm(action: &Regex, text: &str, set: &Parameters) -> String {
    let is_separator = |c: char| c.is_whitespace() || "()|".contains(c);
    let is_unknown = |action: &str| {
        let fields = action.split(is_separator).filter_map(|word| word.trim_start_matches('$').strip_prefix('.'));
        let mut names = fields.map(|field| field.split('.').next().unwrap_or_default());
        set.is_partial && names.any(|name| !set.values.contains_key(name))
    };
    let is_control = |action: &str| {
        action.contains(":=") || action.split(is_separator).any(|word| ["if", "range", "with"].contains(&word))
    };
    if action.captures_iter(text).any(|found| is_unknown(&found[1]) && is_control(&found[1])) {
        return UNKNOWN.into();
    }
    let rewrite = |found: &Captures| {
        if is_unknown(&found[1]) {
            return UNKNOWN.to_owned();
        }
        let call = |word: &str| match word.strip_prefix("normalize") {
            Some(rest) if rest.chars().all(is_separator) => format!("include \"normalize\"{rest}"),
            _ => word.to_owned(),
        };
        format!("{{{{{}}}}}", found[1].split_inclusive(is_separator).map(call).collect::<String>())
    };
    action.replace_all(text, rewrite).into_owned()
}
