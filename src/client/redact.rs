//! Redacts other controllers' messages, which can quote a manifest or a Secret's value.

use crate::api::text;

const MAX_LENGTH: usize = 400;
const ELLIPSIS: &str = "…";

/// Returns `message` without structured data, quoted text and opaque tokens. Quoted text or a token is kept if
/// `is_name` returns true for it.
pub fn redact(message: &str, is_name: impl Fn(&str) -> bool) -> Box<str> {
    let message = &message[..message.floor_char_boundary(8 * MAX_LENGTH)];
    // Cut the message at the first of these strings. A dumped object has no reliable end, the words with a colon
    // precede the offending value, and "exit status" precedes whatever Helm or a plugin printed.
    let cut_points = ["{", "map[", "[]byte", "-----BEGIN", "\n", "value:", "got:", "data:", "exit status"];
    let cut = cut_points.iter().filter_map(|cut_point| {
        let at = message.find(cut_point)?;
        Some(if cut_point.ends_with(':') { at + cut_point.len() } else { at })
    });
    let (mut rest, was_cut) = cut.min().map_or((message, false), |at| (&message[..at], true));

    let mut kept = String::new();
    while let Some(open) = rest.find(['"', '\'', '`']) {
        let (before, quote, after) = (&rest[..open], &rest[open..=open], &rest[open + 1..]);
        kept.push_str(&without_tokens(before, &is_name));
        if quote == "'" && before.ends_with(|c: char| c.is_alphabetic()) {
            kept.push_str(quote);
            rest = after;
        } else if let Some((name, tail)) = after.split_once(quote).filter(|(quoted, _)| is_name(quoted)) {
            kept.extend([quote, name, quote]);
            rest = tail;
        } else {
            // Drop everything up to the last quote, because the quoted text may itself contain quotes.
            kept.extend([quote, ELLIPSIS, quote]);
            rest = after.rsplit_once(quote).map_or("", |(_, tail)| tail);
        }
    }
    kept.push_str(&without_tokens(rest, &is_name));
    if was_cut {
        kept = format!("{} {ELLIPSIS}", kept.trim_end());
    }
    text::clip(kept.trim(), MAX_LENGTH).into()
}

/// Drops words that look like base64, a hash, an assignment or a URL with credentials.
fn without_tokens(plain: &str, is_name: &impl Fn(&str) -> bool) -> String {
    let is_opaque = |word: &str| {
        let is_long_with_digit = |run: &str| run.len() >= 16 && run.contains(|c: char| c.is_ascii_digit());
        let assigns = word.contains('=') && !word.starts_with("StatusCode=") && !word.starts_with("Status=");
        let has_random_case =
            word.len() >= 24 && word.chars().filter(char::is_ascii_uppercase).count() * 4 > word.len();
        assigns
            || has_random_case
            || word.contains('@')
            || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_long_with_digit)
    };
    let words = plain.split(' ').map(|word| if is_opaque(word) && !is_name(word) { ELLIPSIS } else { word });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_way_of_quoting_a_value_gets_through() {
        for message in [
            r#"error when patching "db": {"data":{"password":"hunter2"}}"#,
            r#"Secret "db" is invalid: data[x]: Invalid value: hunter2: bad"#,
            r#"cannot parse "a"hunter2"b" as a number"#,
            "unexpected 'hunter2",
            "from map[password:hunter2]",
            "dial postgres://app:hunter2@db failed",
            "bad option password=hunter2",
            "token hunter2hunter2hunter2 expired",
            "`helm template .` failed exit status 1: warning: Ignoring non-table value (hunter2)",
            "cannot use wJalrXUtnFEMI/K7MDENG/hunter2/EXAMPLEKEY here",
        ] {
            let redacted = redact(message, |word| word == "db");
            assert!(!redacted.contains("hunter2"), "{redacted}");
        }
    }

    #[test]
    fn wording_and_known_names_stay() {
        let message = "Failed to get secret for 'db' from Azure Key Vault 'prod': can't connect, StatusCode=403";
        assert_eq!(&*redact(message, |word| ["db", "prod"].contains(&word)), message);
    }
}
