//! The tests on an entry of Reloader's named lists that need no regular expression.

/// Whether the entry could be an object's name. Its dots still match any character.
pub fn is_name(entry: &str) -> bool {
    entry.chars().all(|c| is_literal(c) || c == '.')
}

fn is_literal(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-'
}

/// The text with which every name that matches the entry starts.
pub fn literal_prefix(entry: &str) -> &str {
    match entry.find(|c| !is_literal(c)) {
        _ if entry.contains('|') => "",
        Some(end) if entry[end..].starts_with(['*', '?', '{']) => &entry[..end.saturating_sub(1)],
        Some(end) => &entry[..end],
        None => entry,
    }
}

/// False only if the entry cannot match `name`. The result is exact for an entry that [`is_name`].
pub fn may_match(entry: &str, name: &str) -> bool {
    if is_name(entry) {
        return entry.len() == name.len()
            && entry.bytes().zip(name.bytes()).all(|(ours, its)| ours == its || ours == b'.');
    }
    // An alternative, a flag or an escape can change what the last characters mean.
    let has_suffix = !entry.contains(['|', '(', '\\']);
    let suffix = entry.rsplit(|c| !is_literal(c)).next().filter(|_| has_suffix).unwrap_or_default();
    name.starts_with(literal_prefix(entry)) && name.ends_with(suffix)
}
