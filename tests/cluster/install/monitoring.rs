//! A real Prometheus, with the chart's rules, scrapes two replicas.

use std::net::TcpListener;
use std::process::{Child, Stdio};

use tempfile::TempDir;

use super::{helm, read, tool};
use crate::support::*;

struct Prometheus {
    child: Child,
    url: String,
    _folder: TempDir,
}

impl Prometheus {
    /// Starts Prometheus with the ServiceMonitor's settings and the target labels that the Prometheus Operator adds.
    fn start(cluster: &Cluster, replicas: &[Operator]) -> Self {
        let mut values =
            json!({"serviceMonitor": {"enabled": true}, "prometheusRule": {"enabled": true, "lookBack": "5s"}});
        for alert in helm::rendered("PrometheusRule", &values).items("/spec/groups/0/rules") {
            values["prometheusRule"]["alerts"][alert.text("/alert")] = json!({"for": "1s"});
        }
        let scrape = json!({
            "job_name": helm::rendered("Service", &values).name(),
            "honor_labels": helm::rendered("ServiceMonitor", &values)["spec"]["endpoints"][0]["honorLabels"] == true,
            "static_configs": [{
                "targets": replicas.iter().map(Operator::address).collect::<Value>(),
                "labels": {"namespace": "syncproof"},
            }],
        });
        let every_second = json!({"scrape_interval": "1s", "evaluation_interval": "1s"});
        let config = json!({"global": every_second, "rule_files": ["rules.json"], "scrape_configs": [scrape]});
        let folder = cluster.scratch();
        std::fs::write(folder.path().join("prometheus.json"), config.to_string()).unwrap();
        let rules = helm::rendered("PrometheusRule", &values)["spec"].to_string();
        std::fs::write(folder.path().join("rules.json"), rules).unwrap();

        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = tool("prometheus");
        command.current_dir(&folder).args(["--config.file=prometheus.json", "--storage.tsdb.path=data"]);
        command.args(["--log.level=error", &format!("--web.listen-address={address}")]);
        let child = command.stdin(Stdio::null()).spawn().unwrap();
        cluster.adopt(child.id());
        Self { child, url: format!("http://{address}"), _folder: folder }
    }

    fn query(&self, expr: &str) -> Result<Value, String> {
        let output = tool("promtool").args(["query", "--format=json", "instant", &self.url, expr]).run();
        if output.code == 0 { Ok(output.json()) } else { Err(output.stderr) }
    }

    /// Waits until exactly the `expected` alerts fire. Each is `alert namespace/kind/name`, with absent labels omitted.
    #[track_caller]
    fn wait_firing(&self, expected: &[String]) {
        let describe = |alert: &Value| {
            let subject = ["/metric/namespace", "/metric/kind", "/metric/name"].map(|label| alert.text(label));
            format!("{} {}", alert.text("/metric/alertname"), subject.join("/").trim_matches('/')).trim().to_owned()
        };
        eventually(&format!("the alerts {expected:#?}"), || {
            let alerts = self.query(r#"ALERTS{alertstate="firing"}"#)?;
            let mut firing: Vec<_> = alerts.items("").iter().map(describe).collect();
            firing.sort();
            if firing == expected { Ok(()) } else { Err(format!("{firing:#?}")) }
        });
    }

    #[track_caller]
    fn assert_each_dashboard_query_has_data(&self) {
        let dashboard: Value = serde_json::from_str(&read("charts/syncproof/files/dashboard.json")).unwrap();
        let panels = dashboard.items("/panels").iter().flat_map(|panel| panel.items("/targets"));
        let variables = dashboard.items("/templating/list").iter().filter_map(|variable| {
            let (series, label) = variable.text("/query").strip_prefix("label_values(")?.rsplit_once(", ")?;
            let label = label.trim_end_matches(')');
            Some(format!("count by ({label}) ({series}) unless on ({label}) vector(0)"))
        });
        let queries: Vec<_> = panels.map(|target| target.text("/expr").to_owned()).chain(variables).collect();
        assert!(queries.len() > 10);
        for query in queries {
            let query =
                query.replace("$job", "syncproof").replace("$namespace", ".*").replace("$__rate_interval", "10m");
            eventually(
                &query,
                || if self.query(&query)?.items("").is_empty() { Err("no data".into()) } else { Ok(()) },
            );
        }
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        Cluster::shared().release(self.child.id());
    }
}

#[test]
fn staged_incidents_fire_their_alerts_and_resolve_after_the_fix() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.deploy(web().annotation("syncproof.dev/restart", "report"));
    let git = ns.vault_secret_from_git("token", "shop");
    let flags = ["--leader-elect=true", "--vault-poll-period=10m"];
    let mut replicas = [ns.operator_with(&flags), ns.operator_with(&flags)];
    let prometheus = Prometheus::start(&ns.cluster, &replicas);
    eventually("both replicas to be scraped", || match prometheus.query("syncproof_leader")? {
        found if found.items("").len() == 2 => Ok(()),
        found => Err(found.to_string()),
    });
    ns.barrier();
    prometheus.wait_firing(&[]);

    ns.export_and_apply(&git.id());
    ns.app_with_hook_secret("scanner");
    ns.set_key(DB, "password", "second");
    let poll_the_vault = |at: &str| {
        for name in (0..8).map(|n| format!("vault-{n}")) {
            let status = polled_status(&name, "key", "value").with("/lastAzureUpdate", at);
            let vault_secret = ns.apply(azure_key_vault_secret(&name, "key").with("/status", status));
            ns.apply(secret(&name, &[("key", "value")]).owned_by(&vault_secret));
        }
    };
    poll_the_vault(&seconds_ago(86_400));
    ns.simulate("deployment/broken", Pods::Unready);
    ns.apply(deployment("broken").with("/spec/progressDeadlineSeconds", 1));
    let here = &ns.name;
    prometheus.wait_firing(&[
        format!("SyncproofPodsStale {here}/Deployment/web"),
        format!("SyncproofRolloutUnproven {here}/Deployment/broken"),
        "SyncproofSecretDrifted AzureKeyVaultSecret".into(),
        format!("SyncproofSyncBlocked {here}/AzureKeyVaultSecret/token"),
        format!("SyncproofSyncUnsafe {here}/Secret/scanner-admin"),
    ]);
    prometheus.assert_each_dashboard_query_has_data();

    ns.annotate(&git.id(), LAST_APPLIED, Value::Null);
    ns.delete("deployment/scanner");
    ns.kubectl(&["rollout", "restart", WEB]).ok();
    poll_the_vault(&now());
    ns.delete("deployment/broken");
    prometheus.wait_firing(&[]);

    let taken = json!({"spec": {"holderIdentity": "nobody", "leaseDurationSeconds": 3600}});
    ns.patch("lease/syncproof", taken);
    prometheus.wait_firing(&["SyncproofNoLeader".into()]);
    replicas.iter_mut().for_each(Operator::kill);
    prometheus.wait_firing(&["SyncproofDown".into()]);
}
