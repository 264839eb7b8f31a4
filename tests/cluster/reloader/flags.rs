//! Reloader's flags, spelled as its chart passes them.

use super::table::Change::*;
use super::table::*;
use super::*;
use crate::support::*;

fn reads_both() -> Value {
    app().env_from(ITS_SECRET).env_from(ITS_CONFIG)
}

#[test]
fn auto_reload_all_and_reloading_on_create_and_delete() {
    let named = || app().annotation(SECRETS, SELF).annotation(CONFIGS, SELF);
    Table::default()
        .restarts("unannotated", reads_both(), Data(ITS_CONFIG))
        .ignores("opted-out", reads_both().annotation(AUTO, "false"), Data(ITS_CONFIG))
        .ignores("cron-job", cron_job(SELF).env_from(ITS_CONFIG), Data(ITS_CONFIG))
        .restarts("created-config", named(), Create(ITS_CONFIG))
        .restarts("created-secret", named(), Create(ITS_SECRET))
        .restarts("deleted-config", named(), Delete(ITS_CONFIG))
        .restarts("deleted-secret", named(), Delete(ITS_SECRET))
        .ignores("deleted-but-required", reads_both(), Delete(ITS_SECRET))
        .run(&[
            "--auto-reload-all=true",
            "--reload-on-create=true",
            "--reload-on-delete=true",
            "--sync-after-restart=true",
        ]);
}

#[test]
fn ignoring_secrets_or_config_maps_keeps_changes_and_creations_of_the_other_kind() {
    for (flag, kept, ignored) in [
        ("--resources-to-ignore=secrets", ITS_CONFIG, ITS_SECRET),
        ("--resources-to-ignore=configMaps", ITS_SECRET, ITS_CONFIG),
    ] {
        Table::default()
            .restarts("kept", reads_both().annotation(AUTO, "true"), Data(kept))
            .ignores("ignored", reads_both().annotation(AUTO, "true"), Data(ignored))
            .restarts("created", app().annotation(SECRETS, SELF).annotation(CONFIGS, SELF), Create(kept))
            .run(&[flag, "--reload-on-create=true"]);
    }
}

#[test]
fn a_resource_label_selector_and_renamed_annotations() {
    Table::default()
        .restarts("labelled", reads_both().annotation("acme.test/auto", "true"), Data(ITS_CONFIG))
        .where_config_has("labels", "reload", "yes")
        .restarts("renamed-list", app().annotation("acme.test/secrets", SELF), Data(ITS_SECRET))
        .where_config_has("labels", "reload", "also")
        .ignores("old-key", reads_both().annotation(AUTO, "true"), Data(ITS_CONFIG))
        .where_config_has("labels", "reload", "yes")
        .ignores("unlabelled", reads_both().annotation("acme.test/auto", "true"), Data(ITS_CONFIG))
        .run(&[
            "--resource-label-selector=reload in (yes,also)",
            "--auto-annotation",
            "acme.test/auto",
            "--secret-annotation",
            "acme.test/secrets",
        ]);
}

#[test]
fn reloaders_probe_events_and_metrics_work_and_flags_without_effect_are_logged() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.deploy(web().annotation(AUTO, "true"));
    let mut command =
        ns.operator_command(&["--enable-ha=true", "--enable-pprof", "--pprof-addr=:6060", "--log-level=info"]);
    let operator = Operator::spawn(
        &ns.cluster,
        command.env("METRICS_COUNT_BY_NAMESPACE", "enabled").env("RELOADER_NAMESPACE", "x"),
    )
    .ready();
    for setting in ["--enable-ha", "--enable-pprof", "--pprof-addr", "RELOADER_NAMESPACE"] {
        operator.wait_log(&format!("{setting} has no effect"));
    }
    assert_eq!(operator.http("/live"), (200, "alive".into()));
    assert_eq!(operator.metric("reloader_reload_executed_total", &[("success", "false")]), Some(0.0));

    ns.wait_baseline(WEB);
    ns.set_key(DB, "password", "second");
    assert!(ns.wait_event(WEB, "Reloaded").text("/message").contains("key password of Secret/db"));
    operator.wait_metric("reloader_reload_executed_total", &[("success", "true")], Some(1.0));
    operator.wait_metric("reloader_reload_executed_total_by_namespace", &[("namespace", &ns.name)], Some(1.0));
}

#[test]
fn a_refused_restart_is_reported_blocks_no_other_and_is_made_once_allowed() {
    let ns = Namespace::new();
    let policy = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": ns.name}, "spec": spec});
    let rule = json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["deployments"], "resourceNames": ["web"]});
    let frozen = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false", "message": "change freeze"}]});
    let here = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}}});
    let operator = ns.operate(web().annotation(AUTO, "true"), &[]);
    ns.kubectl_apply(policy("ValidatingAdmissionPolicy", frozen)).ok();
    ns.kubectl_apply(policy(
        "ValidatingAdmissionPolicyBinding",
        json!({"policyName": ns.name, "validationActions": ["Deny"], "matchResources": here}),
    ))
    .ok();
    eventually("the policy to take effect", || {
        match ns.cluster.api.merge(&format!("{}?dryRun=All", ns.path(WEB)), &json!({"spec": {"replicas": 2}})) {
            Ok(_) => Err("the write was allowed".into()),
            Err(_) => Ok(()),
        }
    });

    ns.set_key(DB, "password", "second");
    ns.wait_event(WEB, "ReloadFail");
    assert_eq!(ns.wait_finding(WEB, "RestartHeld")["severity"], "warning");
    assert_eq!(operator.metric("reloader_reload_executed_total", &[("success", "false")]), Some(1.0));
    ns.barrier();

    ns.kubectl(&["delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", &ns.name]).ok();
    ns.wait_restarted(WEB, 1);
}

#[test]
fn a_bad_flag_value_is_refused_with_its_cause() {
    for (flag, cause) in [
        ("--reload-strategy=both", "env-vars"),
        ("--resources-to-ignore=pods", "neither secrets nor configmaps"),
        ("--ignored-workload-types=jobs,pods", "neither jobs nor cronjobs"),
        ("--namespace-selector=a in (b", "key in (a,b)"),
        ("--quiet-period=5", "30s"),
    ] {
        let output = syncproof().args(["run", flag]).run().exits(2);
        assert!(output.stderr.contains(cause), "{}", output.stderr);
    }
}
