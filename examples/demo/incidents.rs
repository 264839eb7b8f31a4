//! One function per incident. Each waits for what it narrates, so the demo fails rather than tell a false story.

use crate::show;
use crate::support::*;

pub fn poisoned_last_applied(ns: &Namespace) {
    show::heading("Every app with a Key Vault secret stops syncing");
    let git = ns.vault_secret_from_git("api-token", "shop");
    let id = git.id();
    ns.apply(application("shop", ns).manages(&git));

    show::say("Someone exports a live AzureKeyVaultSecret and applies the export. Argo CD still says Synced, but:");
    ns.export_and_apply(&id);
    show::syncproof(ns, &["scan"], 1);

    show::say("The next sync would indeed fail. It does the same as:");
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
    show::heading("A chart that invents its own secrets moves from Helm to Argo CD");
    show::say("The admin password is in a Secret that is a Helm hook. Nobody has pressed Sync again yet.");
    ns.app_with_hook_secret("scanner");
    let _operator = ns.operator();
    ns.wait_finding("application/scanner", "HookSecretRecreated");
    show::syncproof(ns, &["scan"], 1);
}

pub fn rotation(ns: &Namespace) {
    show::heading("The vault rotates, the process keeps the old value");
    show::say("Deployment web reads one key of Secret db, and has the annotation syncproof.dev/restart: \"true\".");
    let _operator = ns.operate(web().replicas(2).opted_in(), &[]);
    ns.simulate(WEB, Pods::SlowToStop);

    show::say("The password changes.");
    ns.set_key(DB, "password", "second");
    show::event(ns, WEB, "Restarted");
    ns.wait_for(WEB, "to have its new pods", |web| web.number("/status/updatedReplicas") == 2);
    ns.wait_report(WEB, "to follow the restart", |report| report.condition("Ready").1 == "Restarting");
    show::say("While an old pod is left, the restart is not proven:");
    show::kubectl(ns, &["get", "pods,drift"]);

    ns.simulate(WEB, Pods::Healthy);
    ns.wait_restarted(WEB, 1);
    show::say("The old pods are gone, after exactly one rollout:");
    show::kubectl(ns, &["get", "replicasets,drift"]);
}
