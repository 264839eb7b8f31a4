//! Other controllers' messages can quote a manifest or a value. This keeps their wording and drops the rest.

use crate::api::text;

const MAX_LENGTH: usize = 400;
const GAP: &str = "…";

/// `message` without structured data, quotations and opaque tokens. Those for which `is_name` holds are kept.
pub fn redact(message: &str, is_name: impl Fn(&str) -> bool) -> Box<str> {
    let message = &message[..message.floor_char_boundary(8 * MAX_LENGTH)];
    // A dumped object has no reliable end, and what follows these words is the offending value itself. After an exit
    // status comes whatever Helm or a plugin printed.
    let marks = ["{", "map[", "[]byte", "-----BEGIN", "\n", "value:", "got:", "data:", "exit status"];
    let cut = marks.iter().filter_map(|mark| {
        let at = message.find(mark)?;
        Some(if mark.ends_with(':') { at + mark.len() } else { at })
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
            // The quotation may itself hold quotes, so only the last one surely ends it.
            kept.extend([quote, GAP, quote]);
            rest = after.rsplit_once(quote).map_or("", |(_, tail)| tail);
        }
    }
    kept.push_str(&without_tokens(rest, &is_name));
    if was_cut {
        kept = format!("{} {GAP}", kept.trim_end());
    }
    text::clip(kept.trim(), MAX_LENGTH).into()
}

/// Drops words that look like base64, a hash, an assignment or a URL with credentials.
fn without_tokens(plain: &str, is_name: &impl Fn(&str) -> bool) -> String {
    let is_opaque = |word: &str| {
        let mixed = |run: &str| run.len() >= 16 && run.contains(|c: char| c.is_ascii_digit());
        let assigns = word.contains('=') && !word.starts_with("StatusCode=") && !word.starts_with("Status=");
        let shuffled = word.len() >= 24 && word.chars().filter(char::is_ascii_uppercase).count() * 4 > word.len();
        assigns || shuffled || word.contains('@') || word.split(|c: char| !c.is_ascii_alphanumeric()).any(mixed)
    };
    let words = plain.split(' ').map(|word| if is_opaque(word) && !is_name(word) { GAP } else { word });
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
