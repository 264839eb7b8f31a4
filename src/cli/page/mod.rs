//! Renders problems and chains as one self-contained HTML page.
//!
//! The template gets the values that `-o json` prints, and escapes each of them. The page is complete without its
//! script, which adds only the filter and the copy buttons.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::exit::Failure;
use super::output;
use crate::analysis::causes::{Occurrence, Problem};
use crate::analysis::chain::overview::ChainSummary;
use crate::analysis::chain::usage::UsageView;
use crate::analysis::chain::view::RestartView;
use crate::api::text;
use crate::decide::command::is_command;
use crate::model::ObjectKey;

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

#[derive(Serialize)]
pub struct Page<'a> {
    pub title: String,
    pub conclusion: &'a str,
    pub problems: &'a [Problem<'a>],
    pub unchecked: &'a [String],
    /// Worst first.
    pub chains: Vec<ChainSummary>,
    pub usage: Option<UsageView>,
    pub history: Vec<RestartView<'a>>,
}

impl<'a> Page<'a> {
    pub fn new(
        title: String,
        conclusion: &'a str,
        problems: &'a [Problem<'a>],
        unchecked: &'a [String],
        mut chains: Vec<ChainSummary>,
    ) -> Self {
        chains.sort_by_key(|chain| Reverse((chain.severity, chain.has_gap)));
        Self { title, conclusion, problems, unchecked, chains, usage: None, history: Vec::new() }
    }

    pub fn show(&self) -> Result<(), Failure> {
        let mut environment = Environment::new();
        environment.add_filter("spans", spans);
        let mut problem_of = BTreeMap::new();
        for (number, problem) in (1..).zip(self.problems) {
            for (index, Occurrence { finding, .. }) in problem.occurrences().enumerate() {
                let ObjectKey { kind, namespace, name } = &finding.object;
                let key = text::printable(&format!("{} {kind}/{namespace}/{name} {}", finding.code, finding.cluster))
                    .into_owned();
                let is_cause = index < problem.cause.occurrences.len();
                problem_of.entry(key).or_insert(json!({ "number": number, "is_cause": is_cause }));
            }
        }
        let of_problems = self.problems.iter().flat_map(Problem::occurrences).map(|it| &it.finding.object.namespace);
        let namespaces: BTreeSet<_> =
            self.chains.iter().flat_map(|chain| &chain.namespaces).chain(of_problems).collect();
        let values = context! {
            page => Serde(output::printable(self)?),
            problem_of => Serde(problem_of),
            namespaces => Serde(output::printable(&namespaces)?),
            version => env!("CARGO_PKG_VERSION"),
            style => Value::from_safe_string(STYLE.into()),
            script => Value::from_safe_string(SCRIPT.into()),
            policy => Value::from_safe_string(security_policy()),
        };
        // The name's extension turns on escaping for HTML.
        let page = environment.render_named_str("page.html", TEMPLATE, values);
        output::result(&page.map_err(|error| format!("cannot render the page: {error}"))?)
    }
}

/// Allows the page's own style and script, and no request.
fn security_policy() -> String {
    let [style, script] = [STYLE, SCRIPT].map(|text| base64::prelude::BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; img-src data:; style-src 'sha256-{style}'; script-src 'sha256-{script}'; base-uri 'none'"
    )
}

/// Splits a fix at its backticks. Commands and JSON can be copied.
fn spans(fix: &str) -> Vec<Value> {
    let span = |(index, text): (usize, &str)| {
        let is_code = index % 2 == 1;
        context! { text, is_code, can_copy => is_code && (is_command(text) || text.starts_with('{') || text.starts_with("argocd app ")) }
    };
    fix.split('`').enumerate().map(span).collect()
}
