//! The flags that select namespaces, workloads, Secrets and ConfigMaps. They have the same names as in Reloader.

use clap::ArgAction::Set;

use super::values::{LabelSelector, List, parse_switch};
use crate::api::annotations::{PREFIX, RESTART, SETTINGS, reloader};
use crate::model::{Kind, StringMap};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Selection (as in Reloader)")]
pub struct Selection {
    /// Watch only these namespaces, which needs only Roles [default: $KUBERNETES_NAMESPACE, or all]
    #[arg(long, value_name = "LIST")]
    pub namespaces: Vec<List>,

    /// Ignore these namespaces
    #[arg(long, value_name = "LIST")]
    pub namespaces_to_ignore: Vec<List>,

    /// Ignore namespaces whose labels do not match
    #[arg(long, value_name = "SELECTOR")]
    pub namespace_selector: Vec<LabelSelector>,

    /// Restart only for Secrets and ConfigMaps whose labels match
    #[arg(long, value_name = "SELECTOR")]
    pub resource_label_selector: Vec<LabelSelector>,

    /// Do not watch `secrets`, or `configmaps`
    #[arg(long, value_name = "KIND", value_parser = parse_config_object_kinds)]
    pub resources_to_ignore: Vec<KindList>,

    /// Do not watch `jobs`, `cronjobs` or both
    #[arg(long, value_name = "LIST", value_parser = parse_batch_kinds)]
    pub ignored_workload_types: Vec<KindList>,

    /// Opt in every workload that does not opt out, except Jobs and CronJobs
    #[arg(long, value_name = "BOOL", default_value = "false", action = Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = parse_switch)]
    pub auto_reload_all: bool,

    /// Restart when a missing Secret or ConfigMap is created
    #[arg(long, value_name = "BOOL", default_value = "false", action = Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = parse_switch)]
    pub reload_on_create: bool,

    /// Restart when a Secret or ConfigMap is deleted, if the pods can start without it
    #[arg(long, value_name = "BOOL", default_value = "false", action = Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = parse_switch)]
    pub reload_on_delete: bool,

    /// Honour Reloader's annotations on Argo Rollouts
    #[arg(long = "is-Argo-Rollouts", alias = "is-argo-rollouts", value_name = "BOOL", default_value = "false")]
    #[arg(action = Set, num_args = 0..=1, default_missing_value = "true", value_parser = parse_switch)]
    pub argo_rollouts: bool,

    /// Restart when the Secrets Store CSI driver rotates a mounted file
    #[arg(long, value_name = "BOOL", default_value = "false", action = Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = parse_switch)]
    pub enable_csi_integration: bool,

    #[command(flatten)]
    pub keys: ReloaderKeys,
}

/// The annotation keys that can be renamed. A new key replaces the old one.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Renamed annotations (as in Reloader)")]
pub struct ReloaderKeys {
    #[arg(long = "auto-annotation", value_name = "KEY", default_value = "reloader.stakater.com/auto")]
    pub auto: String,
    #[arg(
        long = "configmap-auto-annotation",
        value_name = "KEY",
        default_value = "configmap.reloader.stakater.com/auto"
    )]
    pub configmap_auto: String,
    #[arg(long = "secret-auto-annotation", value_name = "KEY", default_value = "secret.reloader.stakater.com/auto")]
    pub secret_auto: String,
    #[arg(long = "configmap-annotation", value_name = "KEY", default_value = "configmap.reloader.stakater.com/reload")]
    pub configmap_list: String,
    #[arg(long = "secret-annotation", value_name = "KEY", default_value = "secret.reloader.stakater.com/reload")]
    pub secret_list: String,
    #[arg(long = "auto-search-annotation", value_name = "KEY", default_value = "reloader.stakater.com/search")]
    pub search: String,
    #[arg(long = "search-match-annotation", value_name = "KEY", default_value = "reloader.stakater.com/match")]
    pub search_match: String,
    #[arg(long = "ignore-annotation", value_name = "KEY", default_value = "reloader.stakater.com/ignore")]
    pub ignore: String,
    #[arg(long = "pause-deployment-annotation", value_name = "KEY")]
    #[arg(default_value = "deployment.reloader.stakater.com/pause-period")]
    pub pause_period: String,
    #[arg(long = "pause-deployment-time-annotation", value_name = "KEY")]
    #[arg(default_value = "deployment.reloader.stakater.com/paused-at")]
    pub paused_at: String,
}

impl ReloaderKeys {
    pub fn all(&self) -> [&str; 10] {
        [
            &self.auto,
            &self.configmap_auto,
            &self.secret_auto,
            &self.configmap_list,
            &self.secret_list,
            &self.search,
            &self.search_match,
            &self.ignore,
            &self.pause_period,
            &self.paused_at,
        ]
    }

    /// The first of `annotations` that would opt a workload in to restarts.
    pub fn opt_in<'a>(&self, annotations: &'a StringMap) -> Option<&'a str> {
        let keys = [
            RESTART,
            &self.auto,
            &self.configmap_auto,
            &self.secret_auto,
            &self.configmap_list,
            &self.secret_list,
            &self.search,
        ];
        let opts_in =
            |(key, value): &(&str, &str)| keys.contains(key) && !value.is_empty() && parse_switch(value) != Ok(false);
        annotations.iter().find(opts_in).map(|(key, _)| key)
    }

    /// The annotation of syncproof or Reloader that `key` is a misspelling of.
    pub fn intended_by(&self, key: &str) -> Option<&str> {
        // This runs for every annotation of every object. Two typos leave one of these parts whole.
        if key.len() > 80 || !["reload", "stakater", "syncp", "proof"].iter().any(|part| key.contains(part)) {
            return None;
        }
        let known = self.all().into_iter().chain(reloader::FIXED_KEYS).chain(SETTINGS);
        if known.clone().any(|known| known == key) {
            return None;
        }
        let distance = |known: &str| match key.strip_prefix("syncproof.").and_then(|rest| rest.split_once('/')) {
            Some((domain, name)) if domain != "dev" && known.strip_prefix(PREFIX) == Some(name) => 1,
            _ => strsim::damerau_levenshtein(key, known),
        };
        let (edits, nearest) = known.map(|known| (distance(known), known)).min()?;
        (edits <= 2).then_some(nearest)
    }
}

#[derive(Clone, Debug)]
pub struct KindList(Vec<Kind>);

fn parse_kinds(text: &str, allowed: [Kind; 2]) -> Result<KindList, String> {
    let [first, second] = allowed.map(|kind| kind.endpoint().plural);
    let kind = |word: &str| {
        let kind = allowed.into_iter().find(|kind| kind.endpoint().plural.eq_ignore_ascii_case(word));
        kind.ok_or_else(|| format!("{word:?} is neither {first} nor {second}"))
    };
    List::from(text.to_owned()).iter().map(kind).collect::<Result<_, _>>().map(KindList)
}

fn parse_config_object_kinds(text: &str) -> Result<KindList, String> {
    parse_kinds(text, [Kind::Secret, Kind::ConfigMap])
}

fn parse_batch_kinds(text: &str) -> Result<KindList, String> {
    parse_kinds(text, [Kind::Job, Kind::CronJob])
}

impl Selection {
    pub fn ignores(&self, kind: Kind) -> bool {
        self.resources_to_ignore.iter().chain(&self.ignored_workload_types).any(|list| list.0.contains(&kind))
    }

    /// The watched namespaces, sorted. Empty means all namespaces.
    pub fn watched_namespaces(&self) -> Vec<&str> {
        let names: std::collections::BTreeSet<&str> = self.namespaces.iter().flat_map(List::iter).collect();
        names.into_iter().collect()
    }
}
