//! Formats text for messages. Text that comes from the cluster is sanitized and limited in length.

use std::borrow::Cow;
use std::fmt::Display;

use jiff::{SignedDuration, Timestamp};

/// Returns `text` on one line, without control characters, in at most `max` bytes.
pub fn clip(text: &str, max: usize) -> String {
    let mut clipped = printable(&text[..text.floor_char_boundary(max + 4)]).into_owned();
    if clipped.len() > max {
        clipped.truncate(clipped.floor_char_boundary(max.saturating_sub('…'.len_utf8())));
        clipped.push('…');
    }
    clipped
}

/// Replaces control characters, Unicode line separators, and the bidirectional marks that reorder text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let replacement = |c: char| if c.is_whitespace() { ' ' } else { char::REPLACEMENT_CHARACTER };
    text.chars().map(|c| if is_unsafe(c) { replacement(c) } else { c }).collect()
}

/// Makes text from the cluster safe to use in a fix, where backticks mark a command.
pub fn without_backticks(text: &str) -> String {
    text.replace('`', "\u{fffd}")
}

/// Quotes `word` as one argument of a suggested shell command.
pub fn shell(word: &str) -> String {
    let word = printable(word);
    // Quoting fails only on NUL, which `printable` has replaced.
    shlex::try_quote(&word).map_or_else(|_| "''".to_owned(), Cow::into_owned)
}

/// Formats "a, b and c". Items after the fifth are replaced with their count.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(5).map(|item| item.to_string()).collect();
    let rest = items.count();
    if rest > 0 {
        shown.push(format!("{rest} more"));
    }
    match shown.split_last() {
        Some((last, first)) if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => shown.concat(),
    }
}

/// "1 pod", "2 pods".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Formats a time to the second, as Kubernetes does.
pub fn time(at: Timestamp) -> String {
    format!("{at:.0}")
}

/// Formats a duration in the syntax of the flags, such as `1h30m`.
pub fn duration(duration: SignedDuration) -> String {
    format!("{duration:#}").replace(' ', "")
}

/// Returns " Did you mean a or b?", or an empty string if no name is similar to `typed`. If a name contains a slash,
/// only its last part is compared.
pub fn did_you_mean<T: AsRef<str>>(typed: &str, names: impl IntoIterator<Item = T>) -> String {
    let typed = typed.to_lowercase();
    let distance = |name: &str| {
        let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let edits = strsim::damerau_levenshtein(&typed, &name);
        let contained = typed.len().min(name.len()) >= 3 && (name.contains(&typed) || typed.contains(&name));
        (edits <= typed.len().div_ceil(4) || contained).then_some(edits)
    };
    let mut near: Vec<(usize, String)> =
        names.into_iter().filter_map(|name| Some((distance(name.as_ref())?, name.as_ref().to_owned()))).collect();
    near.sort();
    near.dedup();
    let near: Vec<_> = near.iter().take(3).map(|(_, name)| printable(name)).collect();
    if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_respects_characters_and_removes_escapes() {
        assert_eq!(clip("ååååå", 8), "åå…");
        assert_eq!(clip("a\n\x1b[2Jb", 80), "a \u{fffd}[2Jb");
        assert_eq!(clip("fits", 4), "fits");
    }

    #[test]
    fn a_hostile_name_stays_one_word() {
        assert_eq!(shlex::split(&shell("x; rm -rf $HOME 'y'")).unwrap(), ["x; rm -rf $HOME 'y'"]);
        assert_eq!(shell("db-password"), "db-password");
    }

    #[test]
    fn lists_read_as_prose() {
        assert_eq!(list(["a"]), "a");
        assert_eq!(list(["a", "b", "c"]), "a, b and c");
        assert_eq!(list(1..=7), "1, 2, 3, 4, 5 and 2 more");
    }

    #[test]
    fn only_near_names_are_offered_and_the_nearest_first() {
        let names = ["argocd/billing", "argocd/shop-prod", "argocd/shop"];
        assert_eq!(did_you_mean("shpo", names), " Did you mean argocd/shop?");
        assert_eq!(did_you_mean("Shop", names), " Did you mean argocd/shop or argocd/shop-prod?");
        assert_eq!(did_you_mean("harbor", names), "");
    }
}
