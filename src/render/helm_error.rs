//! Redacts Helm's error messages, which can quote any given or generated value. Only words on an allowlist are kept.

use std::collections::BTreeSet;

use regex_lite::Regex;
use serde_json::Value;

use super::chart_files::ChartFiles;
use super::values::each_leaf;
use crate::api::text;

/// The wording of Helm's and Go's own messages, in lower case.
const HELM_WORDS: &str = "a additional additionalproperties after against allow allowed an and any are args around \
    array associated at bad be block boolean build but by call calling can cannot chart charts check checking colon \
    context convert converting could data declared defined dependencies dependency did directory document does don \
    end eof error evaluate evaluating exceed executing execution expected failed field file find flag following for \
    found from function given got has have helm in include incompatible index indicator integer interface invalid is \
    json key kubernetes kubeversion length library line list load longer map mapping marshal match may meet metadata \
    missing must name need nil no not null number object occurred of on one open or parse parsing pattern pointer \
    properties property quoted range regex release require required requires run s scalar schema set specifications \
    stream string such t template templates than the this to token tpl type unable unclosed undefined unexpected \
    unknown unmarshal valid validation value values version want which while with wrong yaml you";

const MAX_LENGTH: usize = 600;
const GAP: &str = "…";

pub struct AllowedWords {
    words: BTreeSet<String>,
    /// The user's values, longest first. They are removed even if they consist of allowed words.
    given: Vec<String>,
}

impl AllowedWords {
    pub fn new(chart: &ChartFiles, all_values: &Value, given: &Value) -> Self {
        let mut allowed = Self { words: BTreeSet::new(), given: Vec::new() };
        allowed.allow(HELM_WORDS);
        allowed.allow_chart(chart);
        each_leaf(all_values, &mut Vec::new(), &mut |path, _| path.iter().for_each(|step| allowed.allow(step)));
        allowed.deny_values(given);
        allowed.given.sort_by_key(|value| std::cmp::Reverse(value.len()));
        allowed
    }

    fn allow(&mut self, text: &str) {
        self.words.extend(alphanumeric_runs(text).map(str::to_lowercase));
    }

    fn allow_chart(&mut self, chart: &ChartFiles) {
        self.allow(&chart.metadata);
        for (path, text) in &chart.templates {
            self.allow(path);
            // Allow only the words inside `{{ }}`, which include the messages of `fail` and `required`. The text
            // outside may contain a hard-coded password.
            text.split("{{").skip(1).for_each(|action| self.allow(action.split("}}").next().unwrap_or_default()));
        }
        chart.subcharts.values().for_each(|subchart| self.allow_chart(subchart));
    }

    fn deny_values(&mut self, value: &Value) {
        match value {
            Value::String(text) if text.len() > 3 => self.given.push(text.clone()),
            Value::Array(items) => items.iter().for_each(|item| self.deny_values(item)),
            Value::Object(fields) => fields.values().for_each(|value| self.deny_values(value)),
            _ => {}
        }
    }

    /// Returns Helm's error from `stderr` on one line, with `…` in place of words that are not allowed.
    pub fn redact(&self, stderr: &str) -> String {
        // Drop the warnings before the error, and the hint after it to use --debug, which would print the manifest.
        let message = stderr.split_once("Error: ").map_or(stderr, |(_, message)| message);
        let message = message.split("Use --debug flag").next().unwrap_or_default();
        let message = self.given.iter().fold(message.to_owned(), |message, value| message.replace(value, GAP));
        let position = Regex::new(r"\.(yaml|yml|tpl|txt)(:\d+){1,2}").expect("the pattern is valid");

        let (mut kept, mut previous) = (Vec::new(), "");
        for word in message.split_whitespace().take(MAX_LENGTH) {
            let is_line = previous == "line" && word.trim_end_matches(':').parse::<u32>().is_ok();
            let bare = position.replace(word, "");
            let is_allowed = alphanumeric_runs(&bare).all(|run| self.words.contains(&run.to_lowercase()))
                && (alphanumeric_runs(&bare).next().is_some() || word.chars().count() <= 3);
            if is_line || is_allowed {
                kept.push(word);
            } else if kept.last() != Some(&GAP) {
                kept.push(GAP);
            }
            previous = word;
        }
        text::clip(&kept.join(" "), MAX_LENGTH)
    }
}

fn alphanumeric_runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty())
}
