//! Tests of `syncproof scan` on a live cluster.

use crate::support::*;

/// No akv2k8s polls in these tests, so a long period keeps a slow machine from causing `VaultSyncStale`.
const LONG_POLL: &str = "--vault-poll-period=1h";

fn stage_two_incidents(ns: &Namespace) {
    let git = ns.vault_secret_from_git("token", "shop");
    ns.export_and_apply(&git.id());
    ns.apply(application("shop", ns).manages(&git));
    ns.app_with_hook_secret("scanner");
}

fn warnings_by_report(reports: &[Value]) -> Vec<(&str, Vec<&str>)> {
    let mut all: Vec<_> = reports.iter().map(|report| (report.name(), report.warnings())).collect();
    all.retain(|(_, warnings)| !warnings.is_empty());
    all.sort();
    all
}

#[test]
fn a_healthy_namespace_exits_0() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let workload = ns.deploy(web().opted_in().tracked_by("shop", &ns));
    ns.apply(application("shop", &ns).manages(&workload).manages(&ns.vault_secret_from_git("token", "shop")));

    ns.syncproof(&["scan"]).exits(0);
    let list = ns.syncproof(&["scan", "-o", "json"]).exits(0).json();
    assert!(!list.items("/items").is_empty());
    assert_eq!(warnings_by_report(list.items("/items")), []);
}

#[test]
fn the_table_names_each_finding_and_nothing_is_written() {
    let ns = Namespace::new();
    stage_two_incidents(&ns);

    let table = ns.syncproof(&["scan"]).exits(1).stdout;
    for word in ["LastAppliedPoisoned", "token", "HookSecretRecreated", "scanner-admin"] {
        assert!(table.contains(word), "{word} is missing from:\n{table}");
    }
    assert!(!table.contains('\x1b'), "colour without a terminal: {table:?}");
    assert!(ns.writes().is_empty(), "{:?}", ns.writes());
}

#[test]
fn json_is_a_list_of_the_reports_that_the_operator_would_write() {
    let ns = Namespace::new();
    stage_two_incidents(&ns);

    let list = ns.syncproof(&["scan", "-o", "json"]).exits(1).json();
    assert_eq!(list["kind"], "List");
    assert!(list.items("/items").iter().all(|item| item["kind"] == "DriftReport"));
    let scanned = warnings_by_report(list.items("/items"));
    assert!(scanned.contains(&("application-scanner", vec!["HookSecretRecreated"])), "{scanned:?}");
    assert!(scanned.contains(&("application-shop", vec!["LastAppliedPoisoned"])), "{scanned:?}");

    let _operator = ns.operator();
    ns.barrier();
    assert_eq!(warnings_by_report(&ns.reports()), scanned);
}

#[test]
fn fail_on_sets_the_severity_that_exits_1() {
    let ns = Namespace::new();
    let git = ns.vault_secret_from_git("token", "shop");
    ns.export_and_apply(&git.id());
    ns.syncproof(&["scan", "--fail-on", "warning"]).exits(1);
    ns.syncproof(&["scan", "--fail-on", "critical"]).exits(0);

    ns.apply(application("shop", &ns).failed_on(&git, POISONED_SYNC));
    ns.syncproof(&["scan", "--fail-on", "critical"]).exits(1);
}

#[test]
fn all_namespaces_are_read_only_on_request_and_nothing_need_be_installed() {
    let cluster = Cluster::bare();
    let (healthy, broken) = (Namespace::on(&cluster), Namespace::on(&cluster));
    healthy.syncproof(&["scan", "-A"]).exits(0);

    cluster.install_neighbour_crd("azurekeyvaultsecret");
    broken.export_and_apply(&broken.vault_secret_from_git("token", "shop").id());
    healthy.syncproof(&["scan"]).exits(0);
    let table = healthy.syncproof(&["scan", "-A"]).exits(1).stdout;
    assert!(table.contains(&broken.name), "{table}");
}

#[test]
fn an_unknown_format_exits_2() {
    let output = syncproof().args(["scan", "-o", "xml"]).run().exits(2);
    assert!(output.stdout.is_empty() && output.stderr.contains("xml"), "{output:?}");
}

#[test]
fn the_table_and_markdown_show_cause_evidence_and_fix() {
    let ns = Namespace::new();
    let git = ns.vault_secret_from_git("token", "shop");
    ns.export_and_apply(&git.id());
    ns.apply(application("shop", &ns).failed_on(&git, POISONED_SYNC));
    ns.app_with_hook_secret("scanner");
    insta::assert_snapshot!("table", ns.steady(&ns.syncproof(&["scan", LONG_POLL]).exits(1).stdout));
    insta::assert_snapshot!(
        "markdown",
        ns.steady(&ns.syncproof(&["scan", LONG_POLL, "-o", "markdown"]).exits(1).stdout)
    );

    let yaml: Value =
        serde_saphyr::from_str(&ns.syncproof(&["scan", LONG_POLL, "-o", "yaml"]).exits(1).stdout).unwrap();
    let json = ns.syncproof(&["scan", LONG_POLL, "-o", "json"]).exits(1).json();
    assert_eq!(ns.steady(&yaml.to_string()), ns.steady(&json.to_string()));
}

#[test]
fn forty_apps_broken_by_one_export_are_one_problem() {
    let ns = Namespace::new();
    for app in (0..40).map(|number| format!("app-{number:02}")) {
        let git = azure_key_vault_secret(&app, "token").with("/spec/output", json!({})).tracked_by(&app, &ns);
        let export = git.clone().with("/metadata/resourceVersion", "1").to_string();
        ns.apply(git.clone().annotation(LAST_APPLIED, &export));
        ns.apply(application(&app, &ns).with("/spec/syncPolicy/automated", json!({})).failed_on(&git, POISONED_SYNC));
    }
    let table = ns.syncproof(&["scan"]).exits(1).stdout;
    assert!(table.starts_with("CRITICAL LastAppliedPoisoned: 40 objects in 40 apps\n"), "{table}");
    assert!(
        table.contains("1 problem (1 critical)") && table.lines().count() < 45 && !table.contains("app-39"),
        "{table}"
    );
    assert!(ns.syncproof(&["scan", "-o", "wide"]).exits(1).stdout.contains("app-39"));
}

#[test]
fn a_dump_and_its_cluster_agree() {
    let ns = Namespace::new();
    stage_two_incidents(&ns);
    ns.apply(db_secret());
    ns.deploy(web().image("registry.test/busybox:latest").annotation("syncproof.dev/restart", "yes"));
    ns.deploy(deployment("orphan").volume("secret/absent"));
    let flags = ["scan", LONG_POLL, "--missing-grace=0s", "-o", "json"];
    let findings = |output: Output| {
        let list = output.exits(1).json();
        let reports =
            list.items("/items").iter().map(|report| (report.name().to_owned(), report["status"]["findings"].clone()));
        ns.steady(&format!("{:#}", reports.collect::<Value>()))
    };
    let live = findings(ns.syncproof(&flags));
    for code in ["LastAppliedPoisoned", "HookSecretRecreated", "AnnotationInvalid", "SourceMissing"] {
        assert!(live.contains(code), "{code} is missing from {live}");
    }
    for format in ["yaml", "json"] {
        let mut offline = syncproof();
        offline.args(flags).args(["-f", "-", "--argocd-namespaces", &ns.name]);
        assert_eq!(findings(offline.run_with_input(ns.dump(format).as_bytes())), live, "{format}");
    }
}

#[test]
fn limited_permissions_check_the_readable_kinds_and_name_the_rest() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.deploy(web());
    let folder = ns.cluster.scratch();
    let reader = ns.reader_of(&["deployments", "replicasets", "pods"], folder.path());
    let output = ns.syncproof_as(&reader, &["scan", "--missing-grace=0s"]).exits(0);
    assert!(output.stderr.contains("could not check secrets"), "{output:?}");
    insta::assert_snapshot!("narrow_rights", ns.steady(&output.stdout));
}

#[test]
fn a_finding_that_needs_history_comes_from_the_operators_report() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().annotation("syncproof.dev/restart", "report"), &[]);
    ns.set_key(DB, "password", "second");
    ns.wait_finding(WEB, "PodsRunOldConfig");
    let table = ns.syncproof(&["scan"]).exits(1).stdout;
    assert!(table.contains("WARNING PodsRunOldConfig") && table.contains("from the operator's report"), "{table}");
}

#[test]
fn a_namespace_comes_with_the_apps_that_deploy_to_it() {
    let (home, ns) = (Namespace::new(), Namespace::new());
    let git = ns.vault_secret_from_git("token", "shop");
    ns.export_and_apply(&git.id());
    home.apply(application("shop", &ns).failed_on(&git, POISONED_SYNC));
    home.apply(application("other", &home));
    let trust = format!("--argocd-namespaces={}", home.name);
    for from in [&home, &ns] {
        let list = from.syncproof(&["scan", &trust, "-o", "json"]).exits(1).json();
        let names: Vec<_> = list.items("/items").iter().map(JsonExt::name).collect();
        assert!(names.contains(&"application-shop") && names.contains(&"azurekeyvaultsecret-token"), "{names:?}");
        assert_eq!(names.contains(&"application-other"), from.name == home.name);
    }
}

#[test]
fn a_kind_that_the_server_fails_to_list_is_an_error() {
    let ns = Namespace::on(&Cluster::bare());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |name: &str| json!({"name": name, "served": true, "storage": name == "v0", "schema": schema});
    let absent = json!({"service": {"namespace": ns.name, "name": "absent"}});
    let spec = json!({
        "group": "external-secrets.io", "scope": "Namespaced",
        "names": {"kind": "ExternalSecret", "plural": "externalsecrets"},
        "versions": [version("v0"), version("v1")],
        "conversion": {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": absent}},
    });
    let crd = object("CustomResourceDefinition", "externalsecrets.external-secrets.io").with("/spec", spec);
    ns.cluster.install_crd(crd.to_string().as_bytes());
    let stored = json!({"apiVersion": "external-secrets.io/v0", "kind": "ExternalSecret", "metadata": {"name": "db"}});
    let path = ns.path("externalsecret").replace("/v1/", "/v0/");
    ns.cluster.api.send("POST", &path, "application/json", &stored).unwrap();
    assert!(ns.syncproof(&["scan"]).exits(2).stderr.contains("not complete"));
}
