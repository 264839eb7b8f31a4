//! On bad input, `pin` names the cause, and no Secret value is shown or lost.

use super::*;

#[track_caller]
fn assert_refused(output: Output, words: &str) {
    let output = output.exits(2);
    assert!(output.stdout.is_empty() && output.stderr.contains(words), "{output:?}");
}

#[test]
fn a_damaged_release_record_is_a_gap_and_the_others_still_count() {
    let stage = Stage::new();
    stage.helm("install", &[]);
    stage.sync(json!({}));
    let record = secret("sh.helm.release.v1.scanner.v2", &[("release", &base64("hunter2"))]);
    stage.ns.apply(record.label("owner", "helm").label("name", "scanner"));

    let plan = stage.pin(&[]).exits(1).stdout;
    assert!(plan.contains("sh.helm.release.v1.scanner.v2 cannot be read: it is not valid JSON"), "{plan}");
    assert!(plan.contains("Helm release scanner, revision 1") && !plan.contains("hunter2"), "{plan}");
}

#[test]
fn mistakes_exit_2_with_their_cause() {
    let stage = Stage::new();
    stage.sync(json!({}));

    let failed = stage.pin(&["--pipe-to", "cat >&2; exit 7"]);
    assert_shows_none(&failed.stderr, &stage.values());
    assert_refused(failed, "scanner-db-password, after 0 values stored: exit status: 7");
    assert_refused(stage.pin(&["--live", "scanner-db/pasword"]), "scanner-db/pasword");
    assert_refused(stage.pin(&["--secret", "nothing"]), "Secret/nothing");
    assert_refused(stage.pin(&["--release", "other"]), "Helm release \"other\"");
    assert_refused(stage.pin(&["--release-revision", "9"]), "no revision 9");
    assert_refused(stage.pin(&["--set", "a=b"]), "--chart");
    assert_refused(stage.pin(&["--key-vault", "a", "--secret-store", "b"]), "cannot be used with");
    assert_refused(stage.ns.syncproof(&["pin", "scaner"]), "/scanner?");

    let mine = stage.home.path().join("pinned-secrets.yaml");
    std::fs::write(&mine, "mine").unwrap();
    assert_refused(stage.pin(&["--output-dir", "."]), "already exists with other content");
    assert_eq!(std::fs::read_to_string(mine).unwrap(), "mine");

    stage.ns.patch("application/scanner", json!({"spec": {"destination": {"server": "https://spoke.example.com"}}}));
    assert_refused(stage.pin(&[]), "--destination-context");
}

#[test]
fn no_step_deletes_a_volume_or_a_secret_that_others_read() {
    let stage = Stage::new();
    stage.helm("install", &[]);
    stage.sync(json!({}));
    stage.ns.apply(deployment("backup").env_from("secret/scanner-db"));
    let plan = stage.pin_with_chart(&[]).ok();
    assert!(plan.contains("Keep Secret/scanner-db as long as it is read by Deployment/backup"), "{plan}");
    let delete =
        format!("delete -n {} secret/scanner-htpasswd secret/scanner-tls secret/scanner-token\n", stage.ns.name);
    assert!(plan.contains(&delete), "{plan}");

    let claim = "persistentvolumeclaim/scanner-db";
    stage.ns.annotate(claim, "helm.sh/hook", "pre-install");
    stage.reserve_volume(&stage.ns.get(claim));
    stage.ns.patch(&format!("{claim}/status"), json!({"status": {"phase": "Bound"}}));
    let plan = stage.pin(&[]).exits(1).stdout;
    assert!(plan.contains("deletes PersistentVolumeClaim/scanner-db") && !plan.contains("--allow-unsafe"), "{plan}");
}

#[test]
fn a_regenerated_value_does_not_replace_the_original_in_the_vault() {
    let stage = Stage::new();
    stage.sync(json!({}));
    let pipe = ["--secret-store", "vault", "--output-dir", "out", "--pipe-to", STORE];
    stage.follow(&stage.pin(&pipe).ok(), "apply");
    stage.run_vault_controllers();
    let original = stage.in_vault("scanner-db-password");

    stage.sync(json!({}));
    assert_refused(stage.pin(&pipe), "--live scanner-db/password");
    assert!(stage.in_vault("scanner-db-password") == original);
}
