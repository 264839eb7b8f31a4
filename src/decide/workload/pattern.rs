//! The entries of Reloader's named lists, which are regular expressions.

use regex_lite::{Regex, RegexBuilder};

use crate::model::name_list::{is_name, literal_prefix, may_match};
use crate::model::{Kind, Store};

/// The limits on one list bound the time and memory that its author can cost the operator.
const MOST_REGEXES: usize = 32;
/// The compiled size of all regular expressions of a list, in bytes. Each gets an equal share.
const SIZE_LIMIT: usize = 64 * 1024;
const SMALL: usize = 1024;
const SIZE_LIMIT_OF_ONE: usize = 16 * 1024;
/// Limits the size of each expression times the length of the names that it is run on. It is about half a second's
/// work.
const WORK_LIMIT: usize = 2_000_000_000;

#[derive(Debug)]
pub struct Pattern<'a> {
    pub text: &'a str,
    /// `None` for a name.
    regex: Option<Regex>,
    /// The compiled size, rounded up. 0 for a name.
    size: usize,
}

/// Completes "the entry … ".
#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("is not a regular expression, or is too complex ({0})")]
    Invalid(#[from] regex_lite::Error),
    #[error("is past the limit of {MOST_REGEXES} regular expressions in one list")]
    TooMany,
}

impl<'a> Pattern<'a> {
    /// Each entry of a list, with its pattern.
    pub fn parse_list(
        entries: impl Iterator<Item = &'a str> + Clone,
    ) -> impl Iterator<Item = (&'a str, Result<Self, PatternError>)> {
        let regexes = entries.clone().filter(|text| !is_name(text)).take(MOST_REGEXES).count();
        let (size_limit, mut seen) = ((SIZE_LIMIT / regexes.max(1)).min(SIZE_LIMIT_OF_ONE), 0);
        let mut parse = move |text: &'a str| {
            if is_name(text) {
                return Ok(Self { text, regex: None, size: 0 });
            }
            seen += 1;
            if seen > MOST_REGEXES {
                return Err(PatternError::TooMany);
            }
            // Reloader anchors without grouping, so `a|b` is "starts with a, or ends with b".
            let compile = |size: usize| {
                let regex = RegexBuilder::new(&format!("^{text}$")).size_limit(size).build()?;
                Ok(Self { text, regex: Some(regex), size })
            };
            // regex-lite does not tell the size, so a small limit is tried first.
            compile(SMALL).or_else(|_: PatternError| compile(size_limit))
        };
        entries.map(move |text| (text, parse(text)))
    }

    pub fn matches(&self, name: &str) -> bool {
        may_match(self.text, name) && self.regex.as_ref().is_none_or(|regex| regex.is_match(name))
    }

    pub fn is_regex(&self) -> bool {
        self.regex.is_some()
    }

    /// The names of the existing objects that the entry may match.
    pub fn candidates<'s>(
        &self,
        store: &'s Store,
        kind: Kind,
        namespace: &str,
    ) -> impl Iterator<Item = &'s str> + use<'a, 's>
    where
        'a: 's,
    {
        let text = self.text;
        let names = store.with_prefix(kind, namespace, literal_prefix(text)).map(|object| object.meta.id.name.as_str());
        names.filter(move |name| may_match(text, name))
    }

    /// Whether running a list's regular expressions on the namespace's names could block the operator.
    pub fn are_too_costly(list: &[Self], store: &Store, kind: Kind, namespace: &str) -> bool {
        let work = |it: &Self| it.size.saturating_mul(it.candidates(store, kind, namespace).map(str::len).sum());
        list.iter().filter(|it| it.is_regex()).map(work).fold(0, usize::saturating_add) > WORK_LIMIT
    }

    /// Whether the entry matches only the name that it spells.
    pub fn is_plain(&self) -> bool {
        self.regex.is_none() && !self.text.contains('.')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<Pattern<'_>> {
        Pattern::parse_list([text].into_iter()).next()?.1.ok()
    }

    #[test]
    fn patterns_match_as_in_reloader() {
        let matches = |pattern: &str, name: &str| parse(pattern).unwrap().matches(name);
        assert!(matches("db.pw", "db-pw") && matches("a|b", "a-x") && matches("a|b", "x-b") && matches("*", "any"));
        assert!(!matches("db", "db-2") && !matches("ns/db", "db") && !matches("DB", "db") && !matches("a|b", "x-a"));
    }

    #[test]
    fn the_shortcuts_agree_with_the_regular_expression() {
        let parts = ["", "a", "B", ".", "*", "?", "+", "{0}", "|", "(?i)", "(a)", "[ab]", r"\x61", r"\d", "$", "^"];
        for text in parts.iter().flat_map(|a| parts.iter().flat_map(move |b| parts.map(|c| format!("{a}{b}{c}")))) {
            let (Some(pattern), Ok(regex)) = (parse(&text), Regex::new(&format!("^{text}$"))) else { continue };
            for name in ["a", "b", "aa", "ab", "ba", "aab", "a1", "a.b", "x"] {
                assert_eq!(pattern.matches(name), regex.is_match(name), "{text} on {name}");
            }
        }
    }
}
