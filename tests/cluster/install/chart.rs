//! What the chart renders, and what Helm does with it.

use super::helm::{self, OPERATOR, arguments, render, rendered, template};
use super::{in_repository, read, read_yaml};
use crate::support::*;

fn everything() -> Value {
    read_yaml("tests/cluster/install/every-value.yaml")
}

#[test]
fn the_chart_refuses_a_kubernetes_older_than_the_documented_minimum() {
    let render_for = |version: &str| {
        let mut helm = super::tool("helm");
        helm.args(["template", "--set=image.repository=syncproof", "--kube-version", version]);
        helm.arg(in_repository("charts/syncproof")).run()
    };
    assert!(render_for("1.26.15").exits(1).stderr.contains("kubeVersion"));
    // Managed clusters add a suffix, which counts as a pre-release.
    render_for("v1.27.0-eks-4f4795d").ok();
    assert!(read("docs/installation.md").contains("Kubernetes 1.27 or later"));
}

#[test]
fn the_image_builds_without_buildkit() {
    let buildkit_only = regex_lite::Regex::new(r"--mount|--link|--chmod|<<|# *syntax").unwrap();
    assert_eq!(buildkit_only.find(&read("Dockerfile")).map(|found| found.as_str()), None);
}

#[test]
fn the_chart_renders_the_same_bytes_every_time() {
    assert_eq!(template(&everything()).ok(), template(&everything()).ok());
    let unstable = regex_lite::Regex::new(r"\b(lookup|rand[A-Z]\w*|uuidv4|now|gen[A-Z]\w*|APIVersions|Revision)\b");
    let (actions, unstable) = (regex_lite::Regex::new(r"(?s)\{\{.*?\}\}").unwrap(), unstable.unwrap());
    for file in in_repository("charts/syncproof/templates").read_dir().unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        actions.find_iter(&text).for_each(|action| assert!(!unstable.is_match(action.as_str()), "{action:?}"));
    }
}

#[test]
fn bad_values_are_refused_by_name() {
    for (values, named) in [
        (json!({"replicaCount": 2}), "replicaCount"),
        (json!({"repairs": ["everything"]}), "repairs"),
        (json!({"namespaces": ["a,b"]}), "namespaces"),
        (json!({"quietPeriod": "soon"}), "quietPeriod"),
        (json!({"prometheusRule": {"alerts": {"SyncproofDwn": {"enabled": false}}}}), "SyncproofDwn"),
        (json!({"reportOnly": true, "repairs": ["last-applied"]}), "reportOnly"),
        (json!({"reportOnly": true, "webhookUrl": "http://receiver.test"}), "webhookUrl"),
        (json!({"namespaces": ["shop"], "ignoreNamespaces": "shop"}), "ignoreNamespaces"),
        (json!({"argocd": {"server": "https://argocd.test"}}), "tokenSecret"),
        (json!({"argocd": {"server": "https://argocd.test?refresh=hard"}}), "server"),
        (json!({"severities": {"Nope": "info"}}), "Nope"),
    ] {
        let stderr = template(&values).exits(1).stderr;
        assert!(stderr.contains(named), "{stderr}");
    }
}

#[test]
fn every_finding_can_be_given_a_severity() {
    let codes = syncproof().arg("explain").run().ok();
    let severities: Value = codes.lines().filter_map(|line| Some((line.strip_prefix("  ")?, "info"))).collect();
    assert!(severities["ImageSkew"].is_string());
    template(&json!({"severities": severities})).ok();
}

#[test]
fn a_key_left_empty_counts_as_absent() {
    let monitoring = json!({"enabled": true, "labels": null});
    let empty = json!({"podLabels": null, "commonLabels": null, "extraArgs": null, "serviceMonitor": monitoring});
    template(&empty.with("/prometheusRule", monitoring.with("/alertLabels", Value::Null))).ok();
}

#[test]
fn a_probe_has_one_handler() {
    let deployment = rendered("Deployment", &json!({"livenessProbe": {"tcpSocket": {"port": 9090}}}));
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    assert!(container["livenessProbe"]["httpGet"].is_null());
    assert_eq!(container.text("/readinessProbe/httpGet/path"), "/readyz");
}

#[test]
fn the_binary_accepts_every_flag_that_values_can_give() {
    let deployment = rendered("Deployment", &everything());
    let flags = arguments(&deployment);
    for flag in [
        "--evict-fallback=false",
        "--ignored-workload-types=cronjobs",
        "--max-concurrent-rollouts=0",
        "--namespace-selector=team in (a,b)",
        "--pause-deployment-time-annotation=example.com/paused-at",
        "--severity=ImageSkew=info,SyncStuck=critical",
    ] {
        assert!(flags.contains(&flag), "{flag} is not in {flags:#?}");
    }
    // Failing on the kubeconfig shows that all flags were accepted.
    let failure = syncproof().arg("run").args(&flags).arg("--kubeconfig=absent.yaml").run().exits(2).stderr;
    assert!(failure.contains("absent.yaml"), "{failure}");
}

#[test]
fn argo_cds_token_and_ca_are_mounted_where_the_flags_say() {
    let deployment = rendered("Deployment", &everything());
    let pod = &deployment["spec"]["template"]["spec"];
    let folder = pod.text("/containers/0/volumeMounts/1/mountPath");
    for (flag, source) in [("token", "0/secret"), ("ca", "1/configMap")] {
        let file = pod.text(&format!("/volumes/1/projected/sources/{source}/items/0/path"));
        assert!(arguments(&deployment).contains(&&*format!("--argocd-{flag}-file={folder}/{file}")));
    }
    assert!(!rendered("Deployment", &json!({})).to_string().contains("argocd-api"));
}

#[test]
fn only_several_replicas_get_a_budget_and_are_spread() {
    for (replicas, expected) in [(1, (false, 0)), (2, (true, 2))] {
        let objects = render(&json!({"replicas": replicas}));
        let budget = objects.iter().any(|object| object["kind"] == "PodDisruptionBudget");
        let spread = objects.iter().map(|it| it.items("/spec/template/spec/topologySpreadConstraints").len()).sum();
        assert_eq!((budget, spread), expected);
    }
}

#[test]
fn the_service_monitor_finds_the_service_in_any_api_group() {
    let (monitor, service) = (rendered("ServiceMonitor", &everything()), rendered("Service", &everything()));
    assert_eq!(monitor["apiVersion"], "azmonitoring.coreos.com/v1");
    assert_eq!(monitor.text("/metadata/labels/release"), "prometheus");
    assert_eq!(monitor.text("/spec/endpoints/0/port"), service.text("/spec/ports/0/name"));
    for (label, value) in monitor["spec"]["selector"]["matchLabels"].as_object().unwrap() {
        assert_eq!(&service["metadata"]["labels"][label], value);
    }
}

#[test]
fn the_chart_has_the_current_version_and_crd() {
    assert_eq!(read_yaml("charts/syncproof/Chart.yaml")["appVersion"], env!("CARGO_PKG_VERSION"));
    assert!(read("charts/syncproof/files/driftreports.yaml") == read("crds/driftreports.yaml"), "run `make crds`");
}

#[test]
fn the_crd_comes_with_the_chart_is_upgraded_with_it_and_outlives_it() {
    const CRD: &str = "customresourcedefinition/driftreports.syncproof.dev";
    let ns = Namespace::on(&Cluster::bare());
    ns.patch(
        &format!("namespace/{}", ns.name),
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}),
    );
    // Enable everything that needs no other CRD, so that the API server validates each field.
    let values = everything().with("/serviceMonitor/enabled", false).with("/prometheusRule/enabled", false);
    let notes = helm::install(&ns, &values, &[]);
    assert!(notes.contains("kubectl get drift -A"), "{notes}");
    ns.wait_for(OPERATOR, "to have pods that the profile admits", |it| it.number("/status/replicas") == 2);
    let crd = ns.get(CRD);
    assert_eq!(crd.text("/metadata/annotations/argocd.argoproj.io~1sync-options"), "Prune=false,Delete=false");

    let older = json!([{"op": "remove", "path": "/spec/names/shortNames"}]);
    ns.cluster.api.send("PATCH", &ns.path(CRD), "application/json-patch+json", &older).unwrap();
    helm::install(&ns, &values, &[]);
    assert_eq!(ns.get(CRD)["spec"], crd["spec"]);

    helm::uninstall(&ns);
    ns.wait_gone(OPERATOR);
    helm::install(&ns, &values, &[]);
    assert_eq!(ns.get(CRD).uid(), crd.uid());
}
