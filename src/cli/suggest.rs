//! What someone may have meant.

use crate::api::text;

/// " Did you mean a or b?", or nothing. Of a name with a slash, the last part is compared.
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
    let near: Vec<_> = near.iter().take(3).map(|(_, name)| text::printable(name)).collect();
    if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_near_names_are_offered_and_the_nearest_first() {
        let names = ["argocd/billing", "argocd/shop-prod", "argocd/shop"];
        assert_eq!(did_you_mean("shpo", names), " Did you mean argocd/shop?");
        assert_eq!(did_you_mean("Shop", names), " Did you mean argocd/shop or argocd/shop-prod?");
        assert_eq!(did_you_mean("harbor", names), "");
    }
}
