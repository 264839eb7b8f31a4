//! Starting without a reachable cluster, a kubeconfig, a context or the CRDs.

use crate::support::*;

#[track_caller]
pub fn assert_one_message(output: Output, mentions: &[&str]) {
    let output = output.exits(2);
    assert_eq!(output.stdout, "");
    assert!(!output.stderr.contains("panicked") && output.stderr.lines().count() <= 6, "{}", output.stderr);
    for word in mentions {
        assert!(output.stderr.contains(word), "{word:?} is missing from:\n{}", output.stderr);
    }
}

#[test]
fn an_unreachable_cluster_gives_one_message_with_the_fix() {
    let (_socket, address) = closed_port();
    let address = address.to_string();
    let config = tempfile::NamedTempFile::new().unwrap();
    let content = json!({
        "current-context": "down",
        "contexts": [{"name": "down", "context": {"cluster": "down", "user": "me"}}],
        "clusters": [{"name": "down", "cluster": {"server": format!("https://{address}")}}],
        "users": [{"name": "me", "user": {"token": "unused"}}],
    });
    std::fs::write(&config, content.to_string()).unwrap();

    for args in [&["run", "--listen=127.0.0.1:0"][..], &["scan"]] {
        assert_one_message(
            syncproof().args(args).arg("--kubeconfig").arg(config.path()).run(),
            &[&address, "--context"],
        );
    }
}

#[test]
fn a_kubeconfig_that_does_not_exist_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let output = syncproof().args(["scan", "--kubeconfig"]).arg(folder.path().join("absent.yaml")).run();
    assert_one_message(output, &["absent.yaml"]);
}

#[test]
fn an_unknown_context_is_named() {
    assert_one_message(Namespace::new().syncproof(&["scan", "--context", "nowhere"]), &["nowhere"]);
}

#[test]
fn only_the_report_crd_is_required_and_the_others_are_picked_up_when_they_appear() {
    let cluster = Cluster::bare();
    let ns = Namespace::on(&cluster);
    let failure = ns.operator_command(&["!--log-format"]).run();
    let install = failure.stderr.split('`').nth(1).unwrap_or_default().to_owned();
    assert_one_message(failure, &["DriftReport", "syncproof crd"]);

    ns.paste(&install);
    cluster.wait_for_crds();
    let _operator = ns.operate(web().opted_in(), &["--discovery-interval=1s"]);
    ns.wait_ready(WEB);

    cluster.install_neighbour_crd("azurekeyvaultsecret");
    let git = ns.vault_secret_from_git("token", "shop");
    ns.export_and_apply(&git.id());
    ns.wait_finding(&git.id(), "LastAppliedPoisoned");

    cluster.install_neighbour_crd("application");
    ns.apply(application("shop", &ns).manages(&git));
    ns.wait_finding("application/shop", "LastAppliedPoisoned");
}
