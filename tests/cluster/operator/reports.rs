//! When a DriftReport is written, and what it contains.

use crate::support::*;

#[test]
fn a_report_belongs_to_its_subject_and_copies_none_of_its_labels() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in().label("app.kubernetes.io/instance", "shop"), &[]);
    let (report, uid) = (ns.wait_ready(WEB), ns.get(WEB).uid().to_owned());

    assert_eq!(
        report["spec"]["subject"],
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": uid})
    );
    assert_eq!(report.text("/metadata/ownerReferences/0/uid"), uid);
    assert_eq!(report.text("/metadata/labels/app.kubernetes.io~1instance"), "");
    for condition in ["SyncBlocked", "SyncUnsafe", "SecretDrifted", "PodsStale", "RolloutUnproven"] {
        assert_eq!(report.condition(condition).0, "False", "{condition}");
    }

    ns.delete(WEB);
    ns.wait_gone(&report.id());
}

#[test]
fn healthy_objects_that_have_not_opted_in_get_no_report() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.deploy(web());
    let _operator = ns.operator();
    ns.barrier();
    assert!(ns.reports().is_empty(), "{:#?}", ns.reports());
}

#[test]
fn an_unchanged_status_is_never_written_again() {
    let ns = Namespace::new();
    let git = ns.vault_secret_from_git("token", "shop");
    ns.export_and_apply(&git.id());
    let app = ns.apply(application("shop", &ns).manages(&git)).id();
    let mut operator = ns.operate(web().opted_in(), &[]);
    ns.wait_finding(&app, "LastAppliedPoisoned");
    ns.barrier();
    let settled = ns.writes();
    assert!(settled.iter().any(|write| write.contains("driftreports/deployment-web")), "{settled:?}");

    ns.annotate(DB, "note", "edited");
    ns.patch(&app, json!({"status": {"reconciledAt": now()}}));
    ns.patch(&format!("{}/status", git.id()), json!({"status": {"lastAzureUpdate": now()}}));
    ns.barrier();
    assert_eq!(ns.writes(), settled);

    operator.kill();
    let _operator = ns.operator();
    ns.barrier();
    assert_eq!(ns.writes(), settled);
}

#[test]
fn kubectl_get_drift_shows_what_is_wrong() {
    let ns = Namespace::new();
    ns.app_with_hook_secret("scanner");
    let _operator = ns.operator();
    ns.wait_finding("application/scanner", "HookSecretRecreated");

    let table = ns.kubectl(&["get", "drift", "application-scanner"]).ok();
    assert!(["READY", "False", "HookSecretRecreated"].iter().all(|word| table.contains(word)), "{table}");
}

#[test]
fn a_subject_with_the_longest_name_gets_a_report() {
    let ns = Namespace::new();
    let names = ["a", "b"].map(|last| "x".repeat(252) + last);
    for name in &names {
        ns.apply(application(name, &ns));
    }
    let _operator = ns.operator();
    eventually("a report for each", || {
        let mut subjects: Vec<_> = ns.reports().iter().map(|it| it.text("/spec/subject/name").to_owned()).collect();
        subjects.sort();
        if subjects == names { Ok(()) } else { Err(format!("{subjects:?}")) }
    });
}

#[test]
fn the_restart_phase_is_stored_and_has_a_printer_column() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in().annotation("syncproof.dev/pause", "true"), &[]);
    ns.set_key(DB, "password", "second");
    let held = ns.wait_report(WEB, "to be held", |report| report.text("/status/restart/phase") == "Held");
    assert_eq!(held.text("/status/restart/reason"), "Paused");
    let table = ns.kubectl(&["get", "drift", "deployment-web"]).ok();
    assert!(table.contains(" RESTART ") && table.contains(" Held "), "{table}");

    ns.patch(WEB, json!({"metadata": {"annotations": {"syncproof.dev/pause": null}}}));
    ns.wait_restarted(WEB, 1);
    ns.wait_report(WEB, "to be in sync", |report| report.text("/status/restart/phase") == "InSync");
}
