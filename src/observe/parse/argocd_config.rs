//! Parses the ConfigMap `argocd-cm`.

use super::argocd::ignore_rule;
use super::placement::requirements;
use crate::client::json::Json;
use crate::model::{ArgoCdConfig, GlobalProject, IgnoreRule, Name};
use crate::observe::yaml::parse_lenient;

pub fn argocd_config(config_map: &Json) -> ArgoCdConfig {
    let data = &config_map["data"];
    let global_projects = parse_lenient(data["globalProjects"].str());
    let global_project = |json: &Json| GlobalProject {
        name: json["projectName"].name(),
        selector: requirements(&json["labelSelector"]).collect(),
    };
    ArgoCdConfig {
        ignore_rules: ignore_rules(data),
        instance_label: data["application.instanceLabelKey"].non_empty().map(Name::from),
        installation_id: data["installationID"].name(),
        global_projects: Json::from(&global_projects).items().iter().map(global_project).collect(),
    }
}

/// Each rule has a key of its own, or is in the older map `resource.customizations`.
fn ignore_rules(data: &Json) -> Box<[IgnoreRule]> {
    let rule = |target: &str, text: &str| {
        let (group, kind) =
            if target == "all" { ("*", "*") } else { target.rsplit_once(['_', '/']).unwrap_or(("", target)) };
        IgnoreRule { group: group.into(), kind: kind.into(), ..ignore_rule(&Json::from(&parse_lenient(text))) }
    };
    let by_key = data.entries().filter_map(|(key, text)| {
        Some(rule(key.strip_prefix("resource.customizations.ignoreDifferences.")?, text.str()))
    });
    let in_one_map = parse_lenient(data["resource.customizations"].str());
    let in_one_map = in_one_map.as_object().into_iter().flatten();
    by_key
        .chain(in_one_map.filter_map(|(target, settings)| Some(rule(target, settings["ignoreDifferences"].as_str()?))))
        .collect()
}
