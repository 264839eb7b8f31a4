//! `syncproof scan` on a live cluster.

use crate::support::*;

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
