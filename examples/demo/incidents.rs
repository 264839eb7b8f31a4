//! One function per incident. Each checks the outcome that it describes, so the demo fails if its text becomes untrue.

use crate::show;
use crate::support::*;

pub fn poisoned_last_applied(ns: &Namespace) {
    show::heading("1. Every app with a Key Vault secret stops syncing");
    let git = ns.vault_secret_from_git("api-token", "shop");
    let id = git.id();
    let web = ns.deploy(deployment("web").env_key("TOKEN", "secret/api-token", "token").tracked_by("shop", ns));
    ns.apply(application("shop", ns).manages(&git).manages(&web));

    show::say("Someone exports a live AzureKeyVaultSecret and applies the export. Argo CD still says Synced, but:");
    ns.export_and_apply(&id);
    assert!(show::syncproof(ns, &["explain", "app/shop"], 1).stdout.contains("LastAppliedPoisoned"));

    show::say("The next sync would fail. A sync does the same as this command:");
    show::command("kubectl apply -f manifest-from-git.yaml", &ns.kubectl_apply(&git).exits(1));

    show::say("The operator starts with --repair=last-applied.");
    let uid = ns.get(&id).uid().to_owned();
    let _operator = ns.operator_with(&["--repair=last-applied"]);
    show::event(ns, &id, "Repaired");
    show::command("kubectl apply -f manifest-from-git.yaml", &ns.kubectl_apply(&git).exits(0));
    assert_eq!(ns.get(&id).uid(), uid);
    ns.wait_ready(&id);
    ns.wait_ready("application/shop");
    show::say("The object has the same UID as before, so its Secret was never deleted.");
}

pub fn hook_secret(ns: &Namespace) {
    show::heading("2. A chart that generates its own secrets moves from Helm to Argo CD");
    show::say("The admin password is in a Secret that is a Helm hook. Nobody has pressed Sync again yet.");
    ns.app_with_hook_secret("scanner");
    let _operator = ns.operator();
    ns.wait_finding("application/scanner", "HookSecretRecreated");
    show::findings(ns, &["HookSecretRecreated"]);

    show::say(
        "A forced sync is the usual fix for incident 3. Here it would replace the password, so syncproof refuses:",
    );
    show::syncproof(ns, &["sync", "scanner"], 1);

    show::say(
        "With the chart's value `guard: deny`, the API server refuses the Sync button too. The button does this:",
    );
    ns.install_guard("deny");
    ns.wait_guarded("application/scanner");
    let button = ["patch", "application/scanner", "--type=merge", "-p", r#"{"operation":{"sync":{}}}"#];
    show::command(&format!("kubectl {} '{}'", button[..4].join(" "), button[4]), &ns.kubectl(&button).exits(1));
}

pub fn unproven_release(ns: &Namespace) {
    show::heading("3. Synced is not proof");
    show::say(
        "Argo CD says Synced and Healthy. But a CronJob was pinned apart from its Deployment, a tag moved between\n\
         two pulls, and anti-affinity puts a replica on each of the two nodes.",
    );
    let workloads = [
        spread_deployment("api").image("registry.test/orders:2.4"),
        deployment("worker").replicas(2).image("registry.test/worker:latest"),
        cron_job("prune").image("registry.test/orders:1.9"),
    ]
    .map(|workload| ns.apply_as("argocd-controller", workload.tracked_by("orders", ns)));
    ns.apply(workloads.iter().fold(application("orders", ns), Value::manages));
    for workload in &workloads[..2] {
        ns.wait_rolled_out(&workload.id());
    }
    ns.pull_moved_tag("deployment/worker");
    show::findings(ns, &["ImageSkew", "ReplicaDigestsDiverge", "SurgeUnschedulable"]);

    show::say("So `verify` fails in a pipeline:");
    show::syncproof(ns, &["verify", "orders", "--image=registry.test/orders:2.4", "--timeout=0s"], 1);
}

pub fn rotation(ns: &Namespace) {
    show::heading("4. The vault rotates, the process keeps the old value");
    show::say(
        "The CSI driver syncs Secret db. Deployment web reads it into a variable, and has Reloader's annotation.",
    );
    ns.apply(provider_class("db", &["password"]));
    let web = mounting_class(web(), "db").replicas(2).annotation("reloader.stakater.com/auto", "true");
    let _operator = ns.operate(web, &[]);
    ns.report_mounts(WEB, "db", "1");
    ns.simulate(WEB, Pods::SlowToStop);

    show::say("The password is rotated.");
    ns.report_mounts(WEB, "db", "2");
    ns.set_key(DB, "password", "second");
    show::event(ns, WEB, "Reloaded");
    ns.wait_for(WEB, "to have its new pods", |web| web.number("/status/updatedReplicas") == 2);
    ns.wait_report(WEB, "to follow the restart", |report| report.condition("Ready").1 == "Restarting");
    show::say("While an old pod is left, the restart is not proven:");
    show::kubectl(ns, &["get", "pods,drift"]);

    ns.simulate(WEB, Pods::Healthy);
    ns.wait_restarted(WEB, 1);
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["second", "second"]);
    show::say("After exactly one rollout, the old pods are gone and the new ones have the new password:");
    show::kubectl(ns, &["get", "drift"]);
}
