//! Tests of `syncproof explain`.

use super::pin::stage::Stage;
use crate::support::*;

/// No akv2k8s polls in these tests, so a long period keeps a slow machine from causing `VaultSyncStale`.
const LONG_POLL: &str = "--vault-poll-period=1h";

fn stage_shop(ns: &Namespace) -> (Value, Value) {
    let git = ns.vault_secret_from_git("token", "shop");
    let workload = ns.deploy(deployment("web").env_key("TOKEN", "secret/token", "token").tracked_by("shop", ns));
    ns.apply(application("shop", ns).manages(&git).manages(&workload));
    (git, workload)
}

#[test]
fn the_tree_runs_from_git_to_the_pods_and_marks_the_broken_link() {
    let ns = Namespace::new();
    let (git, workload) = stage_shop(&ns);
    let healthy = ns.syncproof(&["explain", "app/shop", LONG_POLL]).ok();
    insta::assert_snapshot!("healthy_app", ns.steady(&healthy));

    ns.export_and_apply(&git.id());
    ns.apply(application("shop", &ns).failed_on(&git, POISONED_SYNC).manages(&workload));
    let broken = ns.syncproof(&["explain", "app/shop", LONG_POLL]).exits(1).stdout;
    insta::assert_snapshot!("poisoned_app", ns.steady(&broken));

    let pod = ns.pods(WEB)[0].id();
    for link in [&["akvs/token"][..], &["deploy", "web"], &["deployments.apps/web"], &[&pod]] {
        assert_eq!(ns.syncproof(&[&["explain", LONG_POLL], link].concat()).exits(1).stdout, broken, "{link:?}");
    }
    let mut offline = syncproof();
    offline.args(["explain", "app/shop", LONG_POLL, "-f", "-", "--argocd-namespaces", &ns.name]);
    let offline = offline.run_with_input(ns.dump("yaml").as_bytes()).exits(1).stdout;
    assert!(offline.starts_with(broken.trim_end()), "{offline}");
    assert!(ns.writes().is_empty(), "{:?}", ns.writes());
}

#[test]
fn a_secret_shows_its_writers_its_readers_and_what_would_restart() {
    let ns = Namespace::new();
    ns.apply_as("helm", secret("db", &[("password", "hunter2")]));
    ns.apply_as("rotator", secret("db", &[("user", "hunter2")]));
    ns.deploy(web().opted_in());
    ns.deploy(deployment("legacy").env_from(DB));
    ns.deploy(deployment("files").volume(DB));
    ns.apply(cron_job("backup").env_key("USER", DB, "user"));
    insta::assert_snapshot!("secret", ns.steady(&ns.syncproof(&["explain", DB]).ok()));
}

#[test]
fn json_has_the_same_chain_and_exit_code_and_no_value() {
    let ns = Namespace::new();
    ns.app_with_hook_secret("shop");
    let output = ns.syncproof(&["explain", "secret/shop-admin", "-o", "json"]).exits(1);
    let view = output.json();
    let kinds = ["", "/children/0", "/children/0/children/0", "/children/0/children/0/children/0"]
        .map(|path| view.text(&format!("/chain/0{path}/object/kind")));
    assert_eq!(kinds, ["Application", "Secret", "Deployment", "Pod"], "{view:#}");
    assert_eq!(view.text("/chain/0/children/0/findings/0/code"), "HookSecretRecreated");
    assert_eq!(view.text("/findings/0/code"), "HookSecretRecreated");
    assert!(view.text("/usage/readBy/0").contains("key password"), "{view:#}");
    assert!(!output.stdout.contains(&base64("generated")));

    let entry = syncproof().args(["explain", "ImageSkew", "-o", "json"]).run().exits(0).json();
    assert!(entry["code"] == "ImageSkew" && !entry.text("/fix").is_empty(), "{entry:#}");
}

#[test]
fn a_missing_secret_is_shown_in_the_chain() {
    let ns = Namespace::new();
    ns.deploy(deployment("web").volume(DB));
    let tree = ns.syncproof(&["explain", DB, "--missing-grace=0s"]).exits(1).stdout;
    assert!(tree.contains("/db  absent") && tree.contains("✗ SourceMissing"), "{tree}");
}

#[test]
fn an_unknown_name_gets_suggestions() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.apply(application("storefront", &ns));
    let error = |target| ns.syncproof(&["explain", target]).exits(2).stderr;
    assert!(error("app/storfront").contains(&format!("{}/storefront", ns.name)));
    assert!(error("secret/dbs").contains("Did you mean db?"));
    assert!(error("secert/db").contains("Did you mean secret?"));
    assert!(error("ImageSkw").contains("Did you mean ImageSkew?"));
}

#[test]
fn a_code_needs_no_cluster() {
    insta::assert_snapshot!(
        "code",
        syncproof().args(["explain", "lastappliedpoisoned"]).env("COLUMNS", "100").run().ok()
    );
    let index = syncproof().arg("explain").run().ok();
    let codes: Vec<&str> = index.lines().filter_map(|line| line.strip_prefix("  ")).collect();
    assert!(codes.contains(&"RevisionUnconfirmed"), "{index}");
    for code in codes {
        assert!(syncproof().args(["explain", code]).run().ok().contains("Fix: "), "{code}");
    }
}

#[test]
fn kubectl_runs_syncproof_as_a_plugin() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let folder = ns.cluster.scratch();
    std::os::unix::fs::symlink(syncproof().get_program(), folder.path().join("kubectl-syncproof")).unwrap();
    let plugin = |arguments: &str| {
        let line = format!("PATH=\"$PATH:{}\" kubectl syncproof {arguments}", folder.path().display());
        ns.paste(&line)
    };
    assert!(plugin("scan --help").contains("Usage: kubectl syncproof scan"));
    assert!(plugin(&format!("explain {DB} -n {}", ns.name)).contains("2 keys"));
}

#[test]
fn a_regenerated_chart_is_one_cause_on_one_screen_and_no_restart_is_advised() {
    let stage = Stage::new();
    stage.sync(json!({}));
    let ns = &stage.ns;
    ns.list("deployment").iter().chain(&ns.list("statefulset")).for_each(|it| drop(ns.wait_rolled_out(&it.id())));
    let _operator = ns.operator();
    ns.wait_baseline("application/scanner");
    ns.barrier();
    ns.simulate("", Pods::CrashLooping);
    stage.sync(json!({}));
    ns.wait_finding("application/scanner", "CredentialNewerThanVolume");
    ns.list("deployment")
        .iter()
        .filter(|it| it.name().starts_with("scanner"))
        .for_each(|it| ns.delete(&ns.pods(&it.id())[0].id()));
    ns.wait_report("application/scanner", "to see the crash", |it| it.to_string().contains("crash"));

    let explained = ns
        .syncproof_command(&["explain", "app/scanner", "--stuck-after=1s"])
        .env("COLUMNS", "120")
        .run()
        .exits(1)
        .stdout;
    assert!(explained.lines().count() <= 40 && !explained.contains("rollout restart"), "{explained}");
    let scan = ns.syncproof(&["scan", "--stuck-after=1s", "-o", "json"]).json();
    let problems = scan.items("/problems").iter().filter(|problem| problem["severity"] != "info");
    assert_eq!(problems.count(), 1, "{explained}");
}
