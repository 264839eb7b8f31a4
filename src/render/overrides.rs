//! Paths into a chart's values, and the values that a trial render sets.

use std::fmt;

use serde_json::{Value, json};

use crate::model::Name;

/// The path to one of a chart's values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValuePath(pub Vec<Name>);

/// Formats the path as `--set` expects it.
impl fmt::Display for ValuePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "." })?;
            for c in step.chars() {
                write!(f, "{}{c}", if matches!(c, '.' | ',' | '=' | '[' | '\\') { "\\" } else { "" })?;
            }
        }
        Ok(())
    }
}

impl ValuePath {
    /// A step in lower case, counted from the end. Empty if the path is too short.
    pub fn step_from_end(&self, back: usize) -> String {
        self.0.iter().rev().nth(back).map(|step| step.to_lowercase().into()).unwrap_or_default()
    }

    /// The path of the map that holds this value.
    pub fn section(&self) -> &[Name] {
        self.0.split_last().map_or(&[], |(_, section)| section)
    }
}

/// A chart value and what to set it to. The new value is never a secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValueOverride {
    pub path: ValuePath,
    pub to: SetTo,
}

/// Formats it as `--set` expects it.
impl fmt::Display for ValueOverride {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.to {
            SetTo::Text(text) => write!(f, "{}={text}", self.path),
            SetTo::Bool(on) => write!(f, "{}={on}", self.path),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SetTo {
    Text(Name),
    Bool(bool),
}

/// The Helm values that set these overrides.
pub fn values_json(overrides: &[ValueOverride]) -> Value {
    let mut all = json!({});
    for ValueOverride { path, to } in overrides {
        let slot = path.0.iter().fold(&mut all, |parent, step| {
            if !parent.is_object() {
                *parent = json!({});
            }
            &mut parent[step.as_str()]
        });
        *slot = match to {
            SetTo::Text(text) => text.as_str().into(),
            SetTo::Bool(on) => (*on).into(),
        };
    }
    all
}

/// A values file with these overrides.
pub fn values_yaml(overrides: &[ValueOverride]) -> String {
    let values = values_json(overrides);
    // Fall back to JSON, which is valid YAML.
    serde_saphyr::to_string(&values).unwrap_or_else(|_| values.to_string())
}
