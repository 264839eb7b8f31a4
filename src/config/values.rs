//! Parsers for the values of flags and annotations.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use jiff::SignedDuration;

/// The longest accepted duration. The limit ensures that adding a duration to a time cannot overflow.
const LONGEST: SignedDuration = SignedDuration::from_hours(24 * 365);

/// Parses a Go duration, such as `1h30m`. A negative duration counts as zero.
pub fn parse_duration(text: &str) -> Result<SignedDuration, String> {
    let expected = || "expected a duration such as 30s, 5m or 1h30m".to_owned();
    // kube's parser accepts an empty string, and panics on a number that is too large for a duration.
    if !(1..=32).contains(&text.len()) || text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() > 12) {
        return Err(expected());
    }
    let parsed: kube::core::Duration = text.parse().map_err(|_| expected())?;
    if parsed.is_negative() {
        return Ok(SignedDuration::ZERO);
    }
    let duration = SignedDuration::try_from(std::time::Duration::from(parsed)).ok();
    duration.filter(|duration| *duration <= LONGEST).ok_or_else(|| "it is longer than a year".to_owned())
}

pub fn at_least_a_second(text: &str) -> Result<SignedDuration, String> {
    parse_duration(text)
        .and_then(|duration| if duration.as_secs() >= 1 { Ok(duration) } else { Err("expected 1s or more".into()) })
}

/// Parses a boolean as Go's `strconv.ParseBool` does.
pub fn parse_switch(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err("expected true or false".to_owned()),
    }
}

/// A comma-separated list. Double quotes are removed, because Reloader's chart wraps some lists in literal quotes.
#[derive(Clone, Debug)]
pub struct List(String);

impl From<String> for List {
    fn from(text: String) -> Self {
        Self(text.replace('"', ""))
    }
}

impl List {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split(',').map(str::trim).filter(|word| !word.is_empty())
    }
}

/// A URL that may hold a token, and so is never shown.
#[derive(Clone)]
pub struct PrivateUrl(pub String);

impl From<String> for PrivateUrl {
    fn from(text: String) -> Self {
        Self(text.trim().to_owned())
    }
}

impl fmt::Debug for PrivateUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<url>")
    }
}

/// A Kubernetes label selector. Also accepts Reloader's older `key:value`, and `key:*` or `key=*` for "exists".
#[derive(Clone, Debug)]
pub struct LabelSelector(Vec<SelectorTerm>);

#[derive(Clone, Debug)]
struct SelectorTerm {
    key: String,
    /// `None` matches any value.
    values: Option<BTreeSet<String>>,
    negated: bool,
}

impl LabelSelector {
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|wanted| {
            let allowed = |value: &str| wanted.values.as_ref().is_none_or(|values| values.contains(value));
            label(&wanted.key).is_some_and(allowed) != wanted.negated
        })
    }
}

impl FromStr for LabelSelector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut in_set = false;
        let text = text.replace('"', "");
        let terms = text.split(|c| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        });
        let requirement = |term: &str| {
            parse_requirement(term).ok_or_else(|| format!("{term:?} is not like key, !key, key=value or key in (a,b)"))
        };
        terms.map(str::trim).filter(|term| !term.is_empty()).map(requirement).collect::<Result<_, _>>().map(Self)
    }
}

fn parse_requirement(term: &str) -> Option<SelectorTerm> {
    let (key, values, negated) = if let Some((head, set)) = term.split_once('(') {
        let (key, operator) = head.trim().rsplit_once(' ')?;
        let negated = [("in", false), ("notin", true)].into_iter().find(|(word, _)| *word == operator)?.1;
        (key, Some(set.strip_suffix(')')?), negated)
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, Some(value), true)
    } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once(['=', ':'])) {
        (key, Some(value).filter(|value| value.trim() != "*"), false)
    } else {
        (term.strip_prefix('!').unwrap_or(term), None, term.starts_with('!'))
    };
    let key = key.trim().to_owned();
    let values: Option<BTreeSet<String>> = values.map(|set| set.split(',').map(|value| value.trim().into()).collect());
    let is_word = |word: &String| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    let valid = !key.is_empty() && is_word(&key) && values.iter().flatten().all(is_word);
    valid.then_some(SelectorTerm { key, values, negated })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_use_go_syntax() {
        assert_eq!(parse_duration("1h30m"), Ok(SignedDuration::from_mins(90)));
        assert_eq!(parse_duration("0"), Ok(SignedDuration::ZERO));
        assert_eq!(parse_duration("-5s"), Ok(SignedDuration::ZERO));
        for bad in ["", "5", "1d", "soon", "99999999999999999999999h", "999999999999h", "1e30h", "9000h"] {
            assert!(parse_duration(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn selectors_take_every_spelling() {
        let labels =
            |key: &str| [("team", "a"), ("tier", "web")].into_iter().find(|pair| pair.0 == key).map(|pair| pair.1);
        let matches = |text: &str| text.parse::<LabelSelector>().unwrap().matches(labels);
        for yes in
            ["", "team", "team=a", "team==a", "team:a", "team:*", "team=*", "!x", "x!=1", "\"team in (b, a),tier\""]
        {
            assert!(matches(yes), "{yes}");
        }
        for no in ["x", "!team", "team=b", "team!=a", "team notin (a,b)", "team=a,tier=db", "x:*"] {
            assert!(!matches(no), "{no}");
        }
        for bad in ["team in (a", "=a", "team near (a)", "a b"] {
            assert!(bad.parse::<LabelSelector>().is_err(), "{bad}");
        }
    }
}
