//! Runs `promtool test rules` on the plain rule file. Samples are one minute apart.

use std::process::Command;

use super::{helm, in_repository, read, read_yaml, tool};
use crate::support::*;

const RULES: &str = "deploy/prometheus/rules.yaml";
const DRIFT: [(&str, u32); 5] =
    [("SyncBlocked", 5), ("SyncUnsafe", 5), ("SecretDrifted", 5), ("PodsStale", 15), ("RolloutUnproven", 15)];
const WEB_IN_SHOP: &str = r#"namespace="shop", kind="Deployment", name="web", app="shop""#;

#[derive(Default)]
struct Case(Value);

impl Case {
    fn series(self, metric: &str, replica: &str, labels: &str, values: &str) -> Self {
        let series = format!(r#"{metric}{{job="syncproof", instance="{replica}", {labels}}}"#);
        Self(self.0.with_item("/input_series", json!({"series": series, "values": values})))
    }

    fn condition(self, replica: &str, subject: &str, [kind, reason, severity]: [&str; 3], values: &str) -> Self {
        let labels = format!(r#"{subject}, type="{kind}", reason="{reason}", severity="{severity}""#);
        self.series("syncproof_condition", replica, &labels, values)
    }

    /// A leader and a follower, both up throughout.
    fn healthy() -> Self {
        let case = Self::default().series("up", "a", "", "1x60").series("up", "b", "", "1x60");
        case.series("syncproof_leader", "a", "", "1x60").series("syncproof_leader", "b", "", "0x60")
    }

    /// Expects exactly `alerts` to fire at `minute`. Each is a name without the `Syncproof` prefix, and its labels.
    fn fires(self, minute: u32, alerts: &[(&str, &str)]) -> Self {
        let sample = |(name, labels): &(&str, &str)| json!({"labels": format!(r#"{{alertname="Syncproof{name}", {labels}}}"#), "value": 1});
        let expr = r#"sum without (alertstate, severity) (ALERTS{alertstate="firing"})"#;
        let samples: Value = alerts.iter().map(sample).collect();
        let test = json!({"expr": expr, "eval_time": format!("{minute}m"), "exp_samples": samples});
        Self(self.0.with_item("/promql_expr_test", test))
    }

    /// Expects exactly one alert called `name` to fire at `minute`, with the given labels and texts.
    fn has_text(self, minute: u32, name: &str, labels: Value, summary: &str, description: &str) -> Self {
        let runbook = format!("docs/metrics-and-alerts.md#syncproof{}", name.to_lowercase());
        let annotations = json!({"summary": summary, "description": description, "runbook": runbook});
        let alert = json!({"exp_labels": labels.with("/severity", "warning"), "exp_annotations": annotations});
        let test =
            json!({"alertname": format!("Syncproof{name}"), "eval_time": format!("{minute}m"), "exp_alerts": [alert]});
        Self(self.0.with_item("/alert_rule_test", test))
    }

    #[track_caller]
    fn check(self) {
        self.check_rules(&in_repository(RULES));
    }

    #[track_caller]
    fn check_rules(self, rules: &std::path::Path) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let suite = json!({"rule_files": [rules], "tests": [self.0.with("/interval", "1m")]});
        std::fs::write(&file, suite.to_string()).unwrap();
        tool("promtool").args(["test", "rules"]).arg(file.path()).run().ok();
    }
}

#[test]
fn the_plain_file_is_what_the_chart_renders() {
    assert!(Command::new(in_repository("hack/alert-rules")).run().ok() == read(RULES), "run `make manifests`");
}

#[test]
fn values_set_each_alerts_switch_severity_and_wait() {
    let rule = helm::rendered("PrometheusRule", &read_yaml("tests/cluster/install/every-value.yaml"));
    let find = |name: &str| rule.items("/spec/groups/0/rules").iter().find(|rule| rule["alert"] == name);
    assert_eq!(find("SyncproofPodsStale"), None);
    let blocked = find("SyncproofSyncBlocked").unwrap();
    assert_eq!((&blocked["labels"], blocked.text("/for")), (&json!({"severity": "page", "team": "platform"}), "1m"));
    assert!(blocked.text("/expr").contains(r#"severity=~"critical""#));
    assert_eq!(blocked.text("/annotations/runbook_url"), "https://wiki.example.com/syncproof#syncproofsyncblocked");
}

#[test]
fn each_condition_fires_after_its_wait_and_resolves() {
    for (condition, wait) in DRIFT {
        Case::healthy()
            .condition("a", WEB_IN_SHOP, [condition, "Cause", "warning"], "1x20 stale")
            .condition(
                "a",
                r#"namespace="shop", kind="Application", name="far""#,
                [condition, "RemoteCluster", "unknown"],
                "1x60",
            )
            .fires(wait - 1, &[])
            .fires(wait, &[(condition, WEB_IN_SHOP)])
            .fires(23, &[])
            .check();
    }
}

#[test]
fn the_text_names_the_object() {
    let labels = json!({"namespace": "shop", "kind": "Deployment", "name": "web", "app": "shop"});
    let (summary, description) = (
        "Deployment shop/web: pods run with old values",
        "For the cause and the fix: syncproof explain Deployment/web -n shop",
    );
    let case = Case::healthy().condition("a", WEB_IN_SHOP, ["PodsStale", "RestartHeld", "warning"], "1x20");
    case.has_text(15, "PodsStale", labels, summary, description).check();
}

#[test]
fn a_change_of_reason_severity_or_leader_neither_resets_the_wait_nor_alerts_twice() {
    Case::healthy()
        .condition("a", WEB_IN_SHOP, ["PodsStale", "RestartHeld", "warning"], "1x4 stale")
        .condition("a", WEB_IN_SHOP, ["PodsStale", "RestartStuck", "critical"], "_x5 1x4 stale _x4 1x5")
        // Neither replica exports the series in minute 10, and from minute 15 both do.
        .condition("b", WEB_IN_SHOP, ["PodsStale", "RestartStuck", "critical"], "_x11 1x20")
        .fires(15, &[("PodsStale", WEB_IN_SHOP)])
        .fires(18, &[("PodsStale", WEB_IN_SHOP)])
        .check();
}

#[test]
fn three_hundred_stale_vault_secrets_are_one_alert_that_hides_no_other() {
    let vault_secret = |n: u32| format!(r#"namespace="team-{}", kind="AzureKeyVaultSecret", name="s{n}""#, n % 40);
    let stale = |case: Case, n: u32| {
        // They become overdue over three minutes.
        let values = format!("{}1x15 stale", "_ ".repeat(n as usize % 3));
        case.condition("a", &vault_secret(n), ["SecretDrifted", "VaultSyncStale", "critical"], &values)
    };
    let (group, single) = (r#"kind="AzureKeyVaultSecret""#, vault_secret(300));
    let (summary, description) = (
        "300 AzureKeyVaultSecret objects at once: a Secret is missing, is out of date, or has the wrong content",
        "They share a reason, so look for one cause: kubectl get drift -A -o wide",
    );
    (0..300)
        .fold(Case::healthy(), stale)
        .condition("a", &single, ["SecretDrifted", "VaultSecretMismatch", "warning"], "_x6 1x30")
        .has_text(8, "SecretDrifted", json!({"kind": "AzureKeyVaultSecret"}), summary, description)
        .fires(12, &[("SecretDrifted", group), ("SecretDrifted", &single)])
        .fires(25, &[("SecretDrifted", &single)])
        .check();
}

fn held(case: Case, namespace: &str, names: std::ops::Range<u32>, values: &str) -> Case {
    names.fold(case, |case, n| {
        let subject = format!(r#"namespace="{namespace}", kind="Deployment", name="d{n}""#);
        case.condition("a", &subject, ["PodsStale", "RestartHeld", "warning"], values)
    })
}

#[test]
fn a_grouped_alert_neither_resolves_nor_delays_the_alert_of_an_earlier_object() {
    let first = ("PodsStale", r#"namespace="shop", kind="Deployment", name="d0""#);
    held(held(Case::healthy(), "shop", 0..1, "1x50"), "shop", 1..7, "_x10 1x40")
        .fires(15, &[first])
        .fires(30, &[first, ("PodsStale", r#"namespace="shop", kind="Deployment""#)])
        .check();
}

#[test]
fn a_grouped_alert_in_one_namespace_hides_nothing_in_another() {
    let group = ("PodsStale", r#"namespace="dev", kind="Deployment""#);
    let case = held(held(Case::healthy(), "dev", 0..1, "1x50"), "dev", 1..7, "_ 1x50");
    held(case, "prod", 0..1, "_x20 1x30")
        .fires(30, &[group])
        .fires(35, &[group, ("PodsStale", r#"namespace="prod", kind="Deployment", name="d0""#)])
        .check();
}

#[test]
fn down_needs_every_replica_to_be_down_or_gone() {
    let case = Case::default().series("up", "a", "", "0x14 stale").series("up", "b", "", "1x9 0x4 stale _x9 1x9");
    case.fires(9, &[]).fires(14, &[]).fires(15, &[("Down", "")]).fires(26, &[]).check();
}

#[test]
fn an_api_server_outage_fires_only_no_leader() {
    Case::default()
        .series("up", "a", "", "1x30")
        .series("syncproof_leader", "a", "", "1x4 0x19 1x9")
        .series("syncproof_leader", "b", "", "0x30")
        .series("syncproof_watch_failing", "a", r#"resource="secrets""#, "_x5 1x19 stale")
        .fires(9, &[])
        .fires(20, &[("NoLeader", r#"job="syncproof""#)])
        .fires(25, &[])
        .check();
}

#[test]
fn a_failing_watch_alerts_once_and_so_do_many() {
    let failing = |case: Case, resource: &str, values: &str| {
        let labels = format!(r#"resource="{resource}", scope="shop""#);
        ["a", "b"].iter().fold(case, |case, replica| case.series("syncproof_watch_failing", replica, &labels, values))
    };
    let case = failing(Case::healthy(), "secrets", "1x40 stale");
    (0..9)
        .fold(case, |case, n| failing(case, &format!("kind{n}"), "_x20 1x20 stale"))
        .fires(9, &[])
        .fires(10, &[("WatchFailing", r#"resource="secrets", scope="shop""#)])
        .fires(35, &[("WatchFailing", "")])
        .fires(42, &[])
        .check();
}

#[test]
fn reports_failing_fires_only_if_no_report_write_succeeds() {
    Case::healthy()
        .series("syncproof_writes_total", "a", r#"object="report", result="failure""#, "0+2x50")
        .series("syncproof_writes_total", "a", r#"object="report", result="success""#, "0+1x19 20x19 21+1x10")
        .fires(19, &[])
        .fires(38, &[("ReportsFailing", r#"job="syncproof""#)])
        .fires(42, &[])
        .check();
}

#[test]
fn a_release_that_keeps_standing_back_alerts_and_a_short_overlap_does_not() {
    Case::healthy()
        .series("syncproof_standing_back", "a", r#"namespace="shop""#, "3x5 stale _x9 3x20")
        .fires(12, &[])
        .fires(30, &[("ReleasesOverlap", r#"job="syncproof""#)])
        .check();
}

#[test]
fn a_condition_alerts_only_while_no_alert_for_its_cause_does() {
    let app = r#"namespace="argocd", kind="Application", name="shop", app="shop""#;
    let covered = r#"namespace="shop", kind="Deployment", name="web", type="PodsStale", role="effect", cause="SyncUnsafe/critical""#;
    Case::healthy()
        .condition("a", app, ["SyncUnsafe", "Cause", "critical"], "1x20 stale")
        .condition("a", WEB_IN_SHOP, ["PodsStale", "Effect", "warning"], "1x60")
        .series("syncproof_condition_covered", "a", covered, "1x20 stale")
        .fires(18, &[("SyncUnsafe", app)])
        .fires(55, &[("PodsStale", WEB_IN_SHOP)])
        .check();
}

#[test]
fn only_the_leaders_link_to_the_hub_alerts() {
    Case::healthy()
        .series("syncproof_hub_up", "a", "", "1x10 0x10 1x40")
        .series("syncproof_hub_up", "b", "", "0x60")
        .series("syncproof_hub_applications", "a", "", "3x30 0x30")
        .fires(10, &[])
        .fires(18, &[("HubLinkDown", r#"job="syncproof""#)])
        .fires(30, &[])
        .fires(50, &[("HubHasNoApps", r#"job="syncproof""#)])
        .check();
}

#[test]
fn silent_spokes_are_one_alert_on_the_hub() {
    let app = |name: &str| format!(r#"namespace="argocd", kind="Application", name="{name}", app="{name}""#);
    Case::healthy()
        .condition("a", &app("shop"), ["SyncUnsafe", "SpokeSilent", "unknown"], "1x20 stale")
        .condition("a", &app("billing"), ["PodsStale", "SpokeSilent", "unknown"], "1x20 stale")
        .fires(4, &[])
        .fires(10, &[("SpokeSilent", r#"job="syncproof""#)])
        .fires(25, &[])
        .check();
}

#[test]
fn in_a_spoke_only_the_command_for_an_app_needs_the_hub() {
    let values =
        json!({"hub": {"secretName": "hub"}, "argocd": {"localCluster": ["a"]}, "prometheusRule": {"enabled": true}});
    let rules = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&rules, helm::rendered("PrometheusRule", &values)["spec"].to_string()).unwrap();
    for (kind, contexts) in
        [("Deployment", ""), ("Application", " --context ARGOCD_CLUSTER --destination-context THIS_CLUSTER")]
    {
        let labels = json!({"namespace": "shop", "kind": kind, "name": "web", "app": "shop"});
        let summary = format!("{kind} shop/web: pods run with old values");
        let description = format!("For the cause and the fix: syncproof explain {kind}/web -n shop{contexts}");
        let subject = WEB_IN_SHOP.replace("Deployment", kind);
        let case = Case::healthy().condition("a", &subject, ["PodsStale", "RestartHeld", "warning"], "1x20");
        case.has_text(15, "PodsStale", labels, &summary, &description).check_rules(rules.path());
    }
}
