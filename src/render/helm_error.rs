//! Helm's errors can quote any value, given or generated. Only words that are known to be none get through.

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
    /// The user's values, which may happen to be made of such words.
    given: Vec<String>,
}

impl AllowedWords {
    pub fn new(chart: &ChartFiles, all_values: &Value, given: &Value) -> Self {
        let mut known = Self { words: BTreeSet::new(), given: Vec::new() };
        known.learn(HELM_WORDS);
        known.learn_chart(chart);
        each_leaf(all_values, &mut Vec::new(), &mut |path, _| path.iter().for_each(|step| known.learn(step)));
        known.distrust(given);
        known.given.sort_by_key(|value| std::cmp::Reverse(value.len()));
        known
    }

    fn learn(&mut self, text: &str) {
        self.words.extend(runs(text).map(str::to_lowercase));
    }

    fn learn_chart(&mut self, chart: &ChartFiles) {
        self.learn(&chart.metadata);
        for (path, text) in &chart.templates {
            self.learn(path);
            // Only the code, with the messages of `fail` and `required`: the text around it may hold a fixed password.
            text.split("{{").skip(1).for_each(|action| self.learn(action.split("}}").next().unwrap_or_default()));
        }
        chart.subcharts.values().for_each(|subchart| self.learn_chart(subchart));
    }

    fn distrust(&mut self, value: &Value) {
        match value {
            Value::String(text) if text.len() > 3 => self.given.push(text.clone()),
            Value::Array(items) => items.iter().for_each(|item| self.distrust(item)),
            Value::Object(fields) => fields.values().for_each(|value| self.distrust(value)),
            _ => {}
        }
    }

    /// What Helm wrote to standard error, on one line.
    pub fn redact(&self, stderr: &str) -> String {
        // Warnings come before the error, and a hint about --debug, which would print the manifest, after it.
        let message = stderr.split_once("Error: ").map_or(stderr, |(_, message)| message);
        let message = message.split("Use --debug flag").next().unwrap_or_default();
        let message = self.given.iter().fold(message.to_owned(), |message, value| message.replace(value, GAP));
        let position = Regex::new(r"\.(yaml|yml|tpl|txt)(:\d+){1,2}").expect("the pattern is valid");

        let (mut kept, mut previous) = (Vec::new(), "");
        for word in message.split_whitespace().take(MAX_LENGTH) {
            let is_line = previous == "line" && word.trim_end_matches(':').parse::<u32>().is_ok();
            let bare = position.replace(word, "");
            let is_known = runs(&bare).all(|run| self.words.contains(&run.to_lowercase()))
                && (runs(&bare).next().is_some() || word.chars().count() <= 3);
            if is_line || is_known {
                kept.push(word);
            } else if kept.last() != Some(&GAP) {
                kept.push(GAP);
            }
            previous = word;
        }
        text::clip(&kept.join(" "), MAX_LENGTH)
    }
}

fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty())
}
