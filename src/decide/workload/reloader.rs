//! Interprets Reloader's annotations, with the same precedence and parsing as Reloader.

use super::pattern::Pattern;
use crate::api::annotations::reloader;
use crate::config::{ReloaderKeys, parse_switch};
use crate::model::{Kind, StringMap};

/// The kinds that Reloader's annotations can select.
pub const RELOADER_KINDS: [Kind; 3] = [Kind::Secret, Kind::ConfigMap, Kind::SecretProviderClass];

/// The annotation keys for objects of `kind`: the auto annotation, the named list and the exclusions.
pub fn keys_for(kind: Kind, keys: &ReloaderKeys) -> [&str; 3] {
    match kind {
        Kind::ConfigMap => [&keys.configmap_auto, &keys.configmap_list, reloader::EXCLUDE_CONFIGMAPS],
        Kind::SecretProviderClass => [reloader::CLASS_AUTO, reloader::CLASS_LIST, reloader::EXCLUDE_CLASSES],
        _ => [&keys.secret_auto, &keys.secret_list, reloader::EXCLUDE_SECRETS],
    }
}

/// Selects the objects of one kind whose changes restart a workload.
#[derive(Debug, Default)]
pub struct Rule<'a> {
    /// Selects every object that the workload refers to.
    pub auto: bool,
    /// Selects the objects that the workload refers to and that have the match annotation.
    pub search: bool,
    /// Selects objects by name, whether or not the workload refers to them.
    pub named: Vec<Pattern<'a>>,
    pub excluded: Vec<&'a str>,
}

impl<'a> Rule<'a> {
    pub fn new(
        kind: Kind,
        workload: &'a StringMap,
        template: &'a StringMap,
        keys: &ReloaderKeys,
        auto_reload_all: bool,
    ) -> Self {
        let [typed_auto, list, exclude] = keys_for(kind, keys);
        // If the workload has any of these annotations, even an empty one, the pod template's annotations are ignored.
        // The two sets are never merged.
        let on_workload = [list, typed_auto, &keys.auto, &keys.search].iter().any(|key| workload.get(key).is_some());
        let chosen = if on_workload { workload } else { template };
        let autos = [&keys.auto, typed_auto].map(|key| chosen.get(key).unwrap_or_default());
        Rule {
            auto: autos.iter().any(|value| parse_switch(value) == Ok(true)) || (auto_reload_all && autos == ["", ""]),
            search: chosen.is_true(&keys.search),
            named: Pattern::parse_list(chosen.list(list)).filter_map(|(_, pattern)| pattern.ok()).collect(),
            excluded: workload.list(exclude).collect(),
        }
    }

    pub fn selects_anything(&self) -> bool {
        self.auto || self.search || !self.named.is_empty()
    }

    pub fn names(&self, name: &str) -> bool {
        self.named.iter().any(|pattern| pattern.matches(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;

    const AUTO: &str = "reloader.stakater.com/auto";
    const SECRET_AUTO: &str = "secret.reloader.stakater.com/auto";
    const SECRET_LIST: &str = "secret.reloader.stakater.com/reload";
    const SEARCH: &str = "reloader.stakater.com/search";

    /// (auto, search, names "db") for Secrets.
    fn rule(workload: &[(&str, &str)], template: &[(&str, &str)], all: bool) -> (bool, bool, bool) {
        let (workload, template) = (workload.iter().copied().collect(), template.iter().copied().collect());
        let rule =
            Rule::new(Kind::Secret, &workload, &template, &Settings::from_flags([]).unwrap().selection.keys, all);
        (rule.auto, rule.search, rule.names("db"))
    }

    #[test]
    fn the_template_counts_only_when_the_workload_has_no_annotation_for_that_kind() {
        assert_eq!(rule(&[], &[(AUTO, "true")], false), (true, false, false));
        assert_eq!(rule(&[(SECRET_LIST, "")], &[(AUTO, "true")], false), (false, false, false));
        assert_eq!(
            rule(&[("configmap.reloader.stakater.com/reload", "x")], &[(AUTO, "T")], false),
            (true, false, false)
        );
    }

    #[test]
    fn auto_false_overrides_only_auto_reload_all() {
        assert_eq!(rule(&[(AUTO, "false"), (SECRET_LIST, "db"), (SEARCH, "true")], &[], true), (false, true, true));
        assert_eq!(rule(&[(AUTO, "true"), (SECRET_AUTO, "false")], &[], false), (true, false, false));
        assert_eq!(rule(&[(AUTO, "false"), (SECRET_AUTO, "1")], &[], false), (true, false, false));
        assert_eq!(rule(&[(AUTO, "yes")], &[], true), (false, false, false));
        assert_eq!(rule(&[(AUTO, ""), (SECRET_LIST, "other")], &[], true), (true, false, false));
    }

    #[test]
    fn search_takes_exactly_true_and_booleans_are_not_trimmed() {
        assert_eq!(rule(&[(SEARCH, "True"), (AUTO, " true")], &[], false), (false, false, false));
    }

    #[test]
    fn an_invalid_entry_leaves_the_others_in_force() {
        assert_eq!(rule(&[(SECRET_LIST, "[bad , d. ,,")], &[], false), (false, false, true));
    }
}
