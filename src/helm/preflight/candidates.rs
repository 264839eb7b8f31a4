//! Picks the values that might stop a chart from generating secrets, by their names and by the templates that use them.
//!
//! No candidate turns TLS, authentication or a component off by its name. One that does so in effect is rejected for
//! the [`Flaw`](super::flaws::Flaw) in its render.

use std::collections::BTreeSet;

use serde_json::Value;

use super::renders::Compared;
use crate::model::Name;
use crate::render::chart::Chart;
use crate::render::overrides::{SetTo, ValueOverride, ValuePath};
use crate::render::templates::literals;
use crate::render::values::each_leaf;

/// A value that names an object is set to a unique name with this prefix, which can then be found in the render.
const TRIAL_PREFIX: &str = "syncproof-trial-";
/// How many switches of each [`Guess`] are tried.
const MAX_GUESSES: usize = 12;

const EXISTING: [&str; 6] = ["existing", "external", "custom", "manual", "provided", "user"];
const CERT_MANAGER: [&str; 3] = ["certmanager", "cert-manager", "cert_manager"];
const CHOICE_ENDINGS: [&str; 7] = ["type", "source", "method", "mode", "provider", "engine", "strategy"];
/// A switch with one of these words turns something off, or lowers security, when it is true.
const TURNS_OFF: [&str; 9] =
    ["disable", "skip", "insecure", "unsafe", "anonymous", "none", "without", "empty", "plain"];

/// The kinds of switches and choices that are tried one by one, in this order.
#[derive(Clone, Copy, PartialEq)]
pub enum Guess {
    /// Such as `useExistingSecret: true` or `certSource: secret`.
    UseExisting,
    /// It comes later, because it does not keep the certificates that are in use.
    CertManager,
    /// Any other switch that is off.
    Other,
}

pub struct Candidates<'a> {
    chart: &'a Chart,
    /// The unset values that appear to name an existing Secret or claim, each set to its trial name.
    pub names: Vec<ValueOverride>,
    /// Values that must not be tried.
    pub excluded: BTreeSet<ValuePath>,
}

impl<'a> Candidates<'a> {
    pub fn of(chart: &'a Chart) -> Self {
        let names = unset_names(&chart.values).into_iter().enumerate();
        let names = names.map(|(index, path)| ValueOverride { path, to: SetTo::Text(trial_name(index)) }).collect();
        Self { chart, names, excluded: BTreeSet::new() }
    }

    /// A global name applies to every subchart, so the others are tried first.
    pub fn names(&self, are_global: bool) -> Vec<ValueOverride> {
        let is_global = |name: &ValueOverride| name.path.0.iter().any(|step| step == "global");
        self.allowed(self.names.iter().filter(|name| is_global(name) == are_global).cloned())
    }

    /// The switches that tell the chart not to generate or create something, after the names that go with them.
    pub fn stop_switches(&self) -> Vec<ValueOverride> {
        let on = leaves(&self.chart.values, |path, value| (value.is_null() || value == true) && is_stop_switch(path));
        let switches = self.allowed(on.into_iter().map(|path| ValueOverride { path, to: SetTo::Bool(false) }));
        let names: BTreeSet<_> = switches.iter().flat_map(|switch| self.names_beside(switch)).collect();
        names.into_iter().chain(switches).collect()
    }

    /// The switches and choices of this kind that the templates with an issue mention.
    pub fn guesses(&self, kind: Guess, current: &Compared) -> Vec<ValueOverride> {
        let (code, mut found) = (Code::with_issues(self.chart, current), Vec::new());
        each_leaf(&self.chart.values, &mut Vec::new(), &mut |path, value| {
            let path = ValuePath(path.into());
            let settings = match value {
                Value::String(now) => self.choices(&path, now, &code),
                Value::Null | Value::Bool(false) => Vec::from_iter(switch(&path, value)),
                _ => Vec::new(),
            };
            let settings = settings.into_iter().filter(|(guess, _)| *guess == kind && code.mentions(&path));
            found.extend(settings.map(|(_, to)| ValueOverride { path: path.clone(), to }));
        });
        found.sort_by_cached_key(|guess| code.using(&guess.path).next().is_none());
        self.allowed(found).into_iter().take(MAX_GUESSES).collect()
    }

    /// The names in the same section of the values as `switch`.
    pub fn names_beside(&self, switch: &ValueOverride) -> Vec<ValueOverride> {
        let section = switch.path.section();
        let is_beside = |name: &&ValueOverride| match section {
            [] => name.path.0.len() == 1,
            section => name.path.0.starts_with(section),
        };
        self.allowed(self.names.iter().filter(is_beside).cloned())
    }

    fn allowed(&self, settings: impl IntoIterator<Item = ValueOverride>) -> Vec<ValueOverride> {
        settings.into_iter().filter(|setting| !self.excluded.contains(&setting.path)).collect()
    }

    /// The other words that the templates compare the value with, or else those that its documentation lists.
    fn choices(&self, path: &ValuePath, now: &str, code: &Code) -> Vec<(Guess, SetTo)> {
        if !CHOICE_ENDINGS.iter().any(|ending| path.step_from_end(0).ends_with(ending)) {
            return Vec::new();
        }
        let compared = code.using(path).filter(|action| action.contains("eq ") || action.contains("ne "));
        let documented = self.chart.documented.get(path).into_iter().flatten().map(Name::as_str);
        let mut seen = BTreeSet::from([now]);
        let words = compared.flat_map(literals).chain(documented).chain((now == "auto").then_some("secret"));
        let choice = |word: &str| Some((meaning(&word.to_lowercase(), &["secret"])?, SetTo::Text(word.into())));
        words.filter(|word| !word.contains([' ', ',', '.']) && seen.insert(word)).filter_map(choice).collect()
    }
}

/// The actions of the templates that render an object with an issue.
pub struct Code<'a>(Vec<&'a str>);

impl<'a> Code<'a> {
    pub fn with_issues(chart: &'a Chart, current: &Compared) -> Self {
        let objects = current.issues.iter().filter_map(|issue| current.rendered.get(&issue.object));
        let sources: BTreeSet<&Name> = objects.map(|object| &object.template).collect();
        let actions: BTreeSet<&str> = sources.iter().flat_map(|it| chart.templates.reachable_from(it)).collect();
        Self(actions.into_iter().collect())
    }

    /// Whether the last two steps of `path` occur, though perhaps apart, as they do in a `with` block.
    pub fn mentions(&self, path: &ValuePath) -> bool {
        let occurs = |step: &Name| self.0.iter().any(|action| action.contains(&format!(".{step}")));
        path.0.iter().rev().take(2).all(occurs)
    }

    /// The actions that read the value by its last two steps, or through a variable of its name.
    fn using(&self, path: &ValuePath) -> impl Iterator<Item = &'a str> {
        let steps = &path.0[path.0.len().saturating_sub(2)..];
        let forms = [format!(".{}", steps.join(".")), format!("${}", steps.last().map_or("", Name::as_str))];
        self.0.iter().copied().filter(move |action| forms.iter().any(|form| action.contains(form)))
    }
}

pub fn trial_name(index: usize) -> Name {
    format!("{TRIAL_PREFIX}{index:03}").into()
}

impl ValueOverride {
    /// `None` for a switch or a choice.
    pub fn trial_name(&self) -> Option<&Name> {
        if let SetTo::Text(name) = &self.to { name.starts_with(TRIAL_PREFIX).then_some(name) } else { None }
    }
}

/// The unset values that appear to name an existing Secret or claim.
pub fn unset_names(values: &Value) -> Vec<ValuePath> {
    let is_boolean = |path: &ValuePath, value: &Value| value.is_null() && is_switch(&path.step_from_end(0));
    leaves(values, |path, value| is_unset(value) && names_an_object(path) && !is_boolean(path, value))
}

pub fn leaves(values: &Value, is_wanted: impl Fn(&ValuePath, &Value) -> bool) -> Vec<ValuePath> {
    let mut found = Vec::new();
    each_leaf(values, &mut Vec::new(), &mut |path, value| {
        found.extend(Some(ValuePath(path.into())).filter(|path| is_wanted(path, value)));
    });
    found.sort();
    found
}

pub fn is_unset(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_object().is_some_and(serde_json::Map::is_empty)
}

pub fn has_any(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.contains(word))
}

fn names_an_object(path: &ValuePath) -> bool {
    let (name, parent) = (path.step_from_end(0), path.step_from_end(1));
    let is_existing = name.contains("existing") && has_any(&name, &["secret", "claim"]);
    let is_name = ["secret", "secretname", "secretref", "claimname"].iter().any(|ending| name.ends_with(ending));
    (is_existing || is_name || (name == "name" && has_any(&parent, &["secret", "claim"])))
        && !name.contains("pullsecret")
}

fn is_switch(name: &str) -> bool {
    ["use", "enable", "create", "generate"].iter().any(|verb| name.starts_with(verb)) && !name.starts_with("user")
}

fn is_stop_switch(path: &ValuePath) -> bool {
    let (name, parent) = (path.step_from_end(0), path.step_from_end(1));
    let subject = if ["create", "enabled"].contains(&name.as_str()) { &parent } else { &name };
    let is_object = has_any(subject, &["secret", "claim", "pvc", "cert", "password", "tls"]);
    let is_secret_section = name == "enabled" && parent.trim_end_matches('s').ends_with("secret");
    subject.contains("generat") || (name.starts_with("create") && is_object) || is_secret_section
}

/// What turning on a switch that is false or null may do.
fn switch(path: &ValuePath, value: &Value) -> Option<(Guess, SetTo)> {
    let name = path.step_from_end(0);
    let subject = if name.starts_with("enable") { path.step_from_end(1) + &name } else { name.clone() };
    let is_safe = !has_any(&subject, &TURNS_OFF) && !name.starts_with("no") && !is_stop_switch(path);
    let is_boolean = value.is_boolean() || is_switch(&name);
    (is_safe && is_boolean).then(|| (meaning(&subject, &[]).unwrap_or(Guess::Other), SetTo::Bool(true)))
}

fn meaning(word: &str, also_existing: &[&str]) -> Option<Guess> {
    match has_any(word, &CERT_MANAGER) {
        true => Some(Guess::CertManager),
        false => (has_any(word, &EXISTING) || has_any(word, also_existing)).then_some(Guess::UseExisting),
    }
}
