//! Fixes for Applications. The tests simulate Argo CD.

use super::*;
use crate::support::*;

const SHOP: &str = "application/shop";

/// Pastes the `syncproof sync` of a finding, and finishes the sync as Argo CD would.
#[track_caller]
fn sync(ns: &Namespace, terminal: &Terminal, finding: &Value) {
    std::thread::scope(|scope| {
        scope.spawn(|| ns.finish_sync(SHOP, "Succeeded"));
        // Only the status has changed when the command ends, because finishing the sync removes `operation`.
        terminal.paste(command_in(finding, "syncproof sync"), &["application/shop/status/operationState/"]);
    });
}

#[test]
fn a_sync_that_argo_cd_gave_up_on_is_started_again() {
    let ns = Namespace::new();
    let app = application("shop", &ns).failed_on(&config_map("settings", &[]), "refused");
    ns.apply(app.with("/spec/syncPolicy/automated/prune", true));
    let terminal = Terminal::new(&ns);
    sync(&ns, &terminal, &terminal.finding(SHOP, "SyncNotRetried"));
    terminal.wait_cleared(SHOP, "SyncNotRetried");
}

#[test]
fn an_unconfirmed_revision_is_refreshed_and_synced() {
    let ns = Namespace::new();
    ns.apply(application("shop", &ns).with("/status/sync/revision", REVISION.replace('4', "5")));
    let terminal = Terminal::new(&ns);
    let finding = terminal.finding(SHOP, "RevisionUnconfirmed");
    let refresh = format!("{} --no-wait", command_in(&finding, "syncproof refresh"));
    terminal.paste(&refresh, &["application/shop/metadata/annotations/argocd.argoproj.io/refresh"]);
    ns.annotate(SHOP, "argocd.argoproj.io/refresh", Value::Null);
    sync(&ns, &terminal, &finding);
    terminal.wait_cleared(SHOP, "RevisionUnconfirmed");
}

#[test]
fn a_hook_that_ran_an_old_image_is_run_again() {
    let ns = Namespace::new();
    let web = ns.deploy(deployment("web").image("registry.test/shop:2").tracked_by("shop", &ns));
    let hook = ns.apply(job("migrate").image("registry.test/shop:1").helm_hook().tracked_by("shop", &ns));
    ns.apply(application("shop", &ns).manages(&web).runs_hook(&hook));
    let terminal = Terminal::new(&ns);
    sync(&ns, &terminal, &terminal.finding("job/migrate", "ImageSkew"));
    ns.delete("job/migrate");
    ns.apply(job("migrate").image("registry.test/shop:2").helm_hook().tracked_by("shop", &ns));
    terminal.wait_cleared("job/migrate", "ImageSkew");
}

#[test]
fn hooks_that_a_self_heal_skipped_are_run() {
    let ns = Namespace::new();
    let web = ns.deploy(deployment("web").tracked_by("shop", &ns));
    ns.wait_rolled_out(&ns.apply(deployment("web").tracked_by("shop", &ns).template_annotation("schema", "2")).id());
    let hook = json!({"group": "batch", "version": "v1", "kind": "Job", "namespace": ns.name, "name": "migrate", "hook": true});
    let app = application("shop", &ns).manages(&web).with_item("/status/resources", hook);
    let healed =
        json!({"finishedAt": now(), "operation": {"sync": {"resources": [{"kind": "Deployment", "name": "web"}]}}});
    ns.apply(app.merged(json!({"status": {"operationState": healed}})));
    let terminal = Terminal::new(&ns);
    sync(&ns, &terminal, &terminal.finding(SHOP, "HookPending"));
    terminal.wait_cleared(SHOP, "HookPending");
}

#[test]
fn the_message_of_a_failing_hydrator_is_shown() {
    let ns = Namespace::new();
    let dry = json!({"repoURL": "https://git.example.com/apps.git", "path": "dry", "targetRevision": "main"});
    let hydrator = json!({"drySource": dry, "syncSource": {"path": "shop", "targetBranch": "main"}});
    let failure = json!({"phase": "Failed", "message": "the whole message", "finishedAt": seconds_ago(7200)});
    let app = application("shop", &ns).merged(json!({"spec": {"source": null, "sourceHydrator": hydrator}}));
    ns.apply(app.with("/status/sourceHydrator/currentOperation", failure));
    let terminal = Terminal::new(&ns);
    assert_eq!(terminal.run(command_in(&terminal.finding(SHOP, "RefreshOverdue"), "kubectl get")), "the whole message");
}

#[test]
fn a_stuck_sync_is_terminated() {
    let ns = Namespace::new();
    let running = application("shop", &ns).with("/status/operationState/phase", "Running");
    ns.apply(running.with("/status/operationState/startedAt", seconds_ago(7200)));
    let terminal = Terminal::new(&ns);
    let finding = terminal.finding(SHOP, "SyncStuck");
    terminal.paste(command_in(&finding, "kubectl patch"), &["application/shop/status/operationState/phase"]);
    assert_eq!(ns.get(SHOP).text("/status/operationState/phase"), "Terminating");
    ns.patch(SHOP, json!({"status": {"operationState": {"phase": "Failed"}}}));
    terminal.wait_cleared(SHOP, "SyncStuck");
}

#[test]
fn auto_sync_is_turned_off() {
    let ns = Namespace::new();
    let regenerated = ns.apply_as("argocd-controller", db_secret().tracked_by("shop", &ns));
    let app = application("shop", &ns).manages(&regenerated).with("/status/sourceType", "Helm");
    let policy = json!({"automated": {"selfHeal": true}, "syncOptions": ["CreateNamespace=true"]});
    ns.apply(
        app.with("/status/resources/0/status", "OutOfSync")
            .with("/status/sync/status", "OutOfSync")
            .with("/spec/syncPolicy", policy),
    );
    Terminal::new(&ns).apply_fix(
        SHOP,
        "SelfHealRotatesSecrets",
        "kubectl patch",
        &["application/shop/spec/syncPolicy/automated"],
    );
}

#[test]
fn pin_finds_the_app_and_a_render_is_marked_stable() {
    let ns = Namespace::new();
    ns.app_with_hook_secret("shop");
    ns.annotate(SHOP, "syncproof.dev/render-stable", "false");
    let terminal = Terminal::new(&ns);
    let finding = terminal.finding(SHOP, "HookSecretRecreated");
    assert!(terminal.run(command_in(&finding, "syncproof pin")).contains("shop-admin"));
    let annotation = "application/shop/metadata/annotations/syncproof.dev/render-stable";
    terminal.paste(command_in(&finding, "kubectl annotate"), &[annotation]);
    assert_eq!(terminal.finding(SHOP, "HookSecretRecreated")["severity"], "info");
}

#[test]
fn a_claim_stops_being_a_hook() {
    let ns = Namespace::new();
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let volume =
        json!({"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}});
    ns.apply(object("PersistentVolume", &ns.name).with("/spec", volume));
    let claim = object("PersistentVolumeClaim", "data").with("/spec", spec.with("/volumeName", ns.name.as_str()));
    let claim = claim.helm_hook().annotation("helm.sh/hook-weight", "1").tracked_by("shop", &ns);
    let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}});
    let user = ns.apply(deployment("db").pod_spec_item("/volumes", volume).tracked_by("shop", &ns));
    ns.apply(application("shop", &ns).runs_hook(&ns.apply(claim)).manages(&user));
    ns.wait_for("persistentvolumeclaim/data", "to be bound", |claim| claim["status"]["phase"] == "Bound");
    let annotation = "persistentvolumeclaim/data/metadata/annotations/helm.sh/hook";
    Terminal::new(&ns).apply_fix(SHOP, "HookVolumeRecreated", "kubectl annotate", &[annotation]);
}

#[test]
fn each_command_goes_to_the_cluster_that_holds_its_object() {
    let hub = Namespace::new();
    let spoke = Namespace::named(&Cluster::bare(), &hub.name);
    hub.deploy(spread_deployment("web"));
    let web = spoke.deploy(spread_deployment("web").tracked_by("shop", &spoke));
    let running = application("shop", &hub).manages(&web).with("/status/operationState/phase", "Running");
    let running = running.with("/status/operationState/startedAt", seconds_ago(7200));
    hub.apply(running.with("/spec/destination", json!({"name": "spoke", "namespace": spoke.name})));
    let terminal = Terminal::with_clusters(&hub, &[("hub", &hub.cluster), ("spoke", &spoke.cluster)]);

    assert_changes(&spoke, &["deployment/web/spec/strategy/rollingUpdate/"], || {
        terminal.apply_fix(WEB, "SurgeUnschedulable", "kubectl patch", &[]);
    });
    assert_changes(&spoke, &[], || {
        let finding = terminal.finding(SHOP, "SyncStuck");
        terminal.paste(command_in(&finding, "kubectl patch"), &["application/shop/status/operationState/phase"]);
    });
}
