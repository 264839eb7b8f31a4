//! Matches Argo CD's glob patterns: `*`, `?`, `[a-z]`, `[!a-z]` and `{one,other}`.

use globset::{Glob, GlobSet};

/// A malformed pattern matches nothing, as in Argo CD.
pub fn matches_glob(pattern: &str, text: &str) -> bool {
    // Nearly all patterns are `*` or a plain name, and compiling a glob costs far more than comparing.
    if pattern == "*" || !pattern.contains(['*', '?', '[', '{']) {
        return pattern == "*" || pattern == text;
    }
    let globs = Glob::new(pattern).and_then(|glob| GlobSet::new([glob]));
    globs.is_ok_and(|globs| globs.is_match(text))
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
