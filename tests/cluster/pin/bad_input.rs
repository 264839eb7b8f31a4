//! What goes wrong is named, and no value is shown or lost.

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
    assert_refused(stage.pin(&["--output-dir", "."]), "holds something else");
    assert_eq!(std::fs::read_to_string(mine).unwrap(), "mine");

    stage.ns.patch("application/scanner", json!({"spec": {"destination": {"server": "https://spoke.example.com"}}}));
    assert_refused(stage.pin(&[]), "--destination-context");
}
