//! Argo CD's patterns: `*`, `?`, `[a-z]`, `[!a-z]` and `{one,other}`.

use regex_lite::Regex;

/// A malformed pattern matches nothing, as in Argo CD.
pub fn matches_glob(pattern: &str, text: &str) -> bool {
    if pattern == "*" || !pattern.contains(['*', '?', '[', '{']) {
        return pattern == "*" || pattern == text;
    }
    let (mut regex, mut depth, mut in_class) = (String::new(), 0_usize, false);
    for c in pattern.chars() {
        match c {
            '!' if in_class && regex.ends_with('[') => regex.push('^'),
            '-' if in_class => regex.push(c),
            '[' | ']' => {
                in_class = c == '[';
                regex.push(c);
            }
            '*' if !in_class => regex.push_str(".*"),
            '?' if !in_class => regex.push('.'),
            '{' if !in_class => {
                depth += 1;
                regex.push('(');
            }
            '}' if depth > 0 => {
                depth -= 1;
                regex.push(')');
            }
            ',' if depth > 0 => regex.push('|'),
            _ => regex.push_str(&regex_lite::escape(c.encode_utf8(&mut [0; 4]))),
        }
    }
    Regex::new(&format!("^{regex}$")).is_ok_and(|regex| regex.is_match(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_matches_the_whole_text() {
        for pattern in ["*", "shop-1", "*op*", "shop-?", "shop-[0-9]", "shop-[!a-z]", "{cart,shop}-*"] {
            assert!(matches_glob(pattern, "shop-1"), "{pattern}");
        }
        for pattern in ["", "shop", "*op", "shop.?", "shop-[!0-9]", "{cart,till}-*", "{shop-1", "shop-[1"] {
            assert!(!matches_glob(pattern, "shop-1"), "{pattern}");
        }
    }
}
