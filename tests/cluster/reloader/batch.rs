//! Running CronJobs and Jobs again after a change.

use super::*;
use crate::support::*;

const JOB: &str = "job/migrate";

fn jobs_of(ns: &Namespace, cron_job: &str) -> Vec<Value> {
    ns.list("job").into_iter().filter(|job| job.text("/metadata/ownerReferences/0/name") == cron_job).collect()
}

#[test]
fn a_cron_job_gets_one_job_and_only_on_its_own_annotation() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.apply(config_map("app", &[("k", "1")]));
    let inherited = json!({"annotations": {AUTO: "true"}});
    let opted_in = [
        cron_job("by-secret").annotation(SECRETS, "db").with("/spec/suspend", true),
        cron_job("by-config").annotation(CONFIGS, "app"),
        cron_job("by-template").env_from(DB).with("/spec/jobTemplate/spec/template/metadata", inherited),
    ]
    .map(|cron_job| ns.apply(cron_job));
    ns.apply(cron_job("blanket").env_from(DB));
    let blanket_job = ns.apply(job("blanket").env_from(DB));
    let _operator = ns.operator_with(&["--auto-reload-all"]);
    opted_in.iter().for_each(|cron_job| drop(ns.wait_baseline(&cron_job.id())));

    for (count, value) in [(1, "second"), (2, "third")] {
        ns.set_key(DB, "password", value);
        ns.set_key("configmap/app", "k", value);
        for cron_job in &opted_in {
            eventually("a Job", || {
                if jobs_of(&ns, cron_job.name()).len() >= count { Ok(()) } else { Err("too few".into()) }
            });
        }
    }
    ns.barrier();
    for cron_job in &opted_in {
        let jobs = jobs_of(&ns, cron_job.name());
        assert_eq!((jobs.len(), ns.get(&cron_job.id()).number("/metadata/generation")), (2, 1));
        assert_eq!(jobs[0]["metadata"]["annotations"]["cronjob.kubernetes.io/instantiate"], "manual");
    }
    assert!(jobs_of(&ns, "blanket").is_empty() && ns.get("job/blanket").uid() == blanket_job.uid());
}

#[test]
fn ignored_workload_types_are_left_alone() {
    let ns = Namespace::new();
    ns.apply(cron_job("nightly").annotation(SECRETS, "db"));
    let job = ns.apply(job("migrate").annotation(SECRETS, "db"));
    let _operator = ns.operate(web().annotation(AUTO, "true"), &["--ignored-workload-types=jobs,cronjobs"]);
    ns.set_key(DB, "password", "second");
    ns.wait_restarted(WEB, 1);
    assert_eq!(ns.list("job").iter().map(Value::uid).collect::<Vec<_>>(), [job.uid()]);
}

fn wait_recreated(ns: &Namespace, old: &Value) -> Value {
    let new = ns.wait_for(JOB, "to be re-created and to finish", |job| {
        job.uid() != old.uid() && job["status"]["succeeded"] == 1
    });
    eventually("the backup Job to be deleted", || {
        if ns.list("job").len() == 1 { Ok(()) } else { Err("it is there".into()) }
    });
    new
}

#[test]
fn a_job_is_recreated_with_all_its_fields_once_for_each_change() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.apply(config_map("app", &[("k", "1")]));
    let manifest = job("migrate")
        .annotation(AUTO, "true")
        .annotation(CONFIGS, "app")
        .label("team", "a")
        .env_key("PASSWORD", DB, "password");
    let mut job = ns.apply(manifest.with("/spec/backoffLimit", 3));
    let _operator = ns.operator();
    for (config, key) in [(DB, "password"), ("configmap/app", "k")] {
        ns.wait_report(JOB, "to be about this Job", |report| {
            report["spec"]["subject"]["uid"] == job.uid() && report["status"].is_object()
        });
        ns.set_key(config, key, "second");
        job = wait_recreated(&ns, &job);
    }
    ns.barrier();
    assert_eq!(ns.get(JOB).uid(), job.uid());
    assert_eq!(job["metadata"]["annotations"], json!({AUTO: "true", CONFIGS: "app"}));
    assert_eq!((job.text("/metadata/labels/team"), job.number("/spec/backoffLimit")), ("a", 3));
}

#[test]
fn a_crash_between_deleting_a_job_and_creating_it_does_not_lose_it() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    // The finalizer keeps the operator waiting between the delete and the create.
    let old = ns.apply(
        job("migrate")
            .annotation(AUTO, "true")
            .label("team", "a")
            .env_from(DB)
            .with("/metadata/finalizers", json!(["example.test/hold"])),
    );
    let mut operator = ns.operator();
    ns.wait_baseline(JOB);
    ns.set_key(DB, "password", "second");
    ns.wait_for(JOB, "to be deleted", |job| job["metadata"]["deletionTimestamp"].is_string());
    operator.kill();
    ns.patch(JOB, json!({"metadata": {"finalizers": null}}));
    ns.wait_gone(JOB);
    ns.wait_gone(&ns.report_id(JOB));
    // An admission policy that requires the label must accept the backup too.
    let backup = ns.list("job").remove(0);
    assert_eq!((backup.text("/metadata/labels/team"), &backup["metadata"]["annotations"][AUTO]), ("a", &Value::Null));

    let _operator = ns.operator();
    assert_eq!(wait_recreated(&ns, &old)["metadata"]["annotations"][AUTO], "true");
}
