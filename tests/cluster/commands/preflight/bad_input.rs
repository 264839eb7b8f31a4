//! Each of these exits 2, names the cause and quotes no value.

use super::*;

const VALUE: &str = "hunter2";

#[track_caller]
fn refusal(output: Output) -> String {
    let Output { stdout, stderr, .. } = output.exits(2);
    assert!(stdout.is_empty() && !stderr.contains(VALUE) && !stderr.contains(&base64(VALUE)), "{stdout}{stderr}");
    stderr
}

#[track_caller]
fn assert_says(message: &str, words: &[&str]) {
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not all in: {message}");
}

#[test]
fn what_is_missing_is_named() {
    let empty = tempfile::tempdir().unwrap();
    assert_says(&refusal(preflight(&"./nowhere", &[]).run()), &["./nowhere", "No such file"]);
    assert_says(&refusal(preflight(&empty, &[]).run()), &["no Chart.yaml"]);
    assert_says(&refusal(preflight(&format!("{SCANNER}/values.yaml"), &[]).run()), &["values.yaml", "gzip"]);
    assert_says(&refusal(preflight(&SCANNER, &["-f", "absent.yaml"]).run()), &["absent.yaml", "No such file"]);
    assert_says(&refusal(preflight(&SCANNER, &["--helm", "./no-helm"]).run()), &["no-helm", "Install Helm"]);
}

#[test]
fn broken_values_are_named_with_their_line() {
    let given = |text: &str| refusal(preflight(&SCANNER, &["-f", "-"]).run_with_input(text.as_bytes()));
    assert_says(&given(&format!("a: 1\npassword: {VALUE}: b\n")), &["standard input", "line 2", "not valid YAML"]);
    assert_says(&given(&format!("password: *{VALUE}")), &["line 1", "unknown anchor"]);
    assert_says(&given(VALUE), &["must be a map"]);
    assert_says(&given(&format!("a: {}{}", "[".repeat(600), "]".repeat(600))), &["limit of 512 levels"]);
    assert_says(&given(&"#".repeat(17 << 20)), &["limit of 16 MiB"]);
    let bomb: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    assert_says(&given(&format!("a0: &a0 x\n{bomb}")), &["aliases expand beyond the limit"]);
}

#[test]
fn helms_errors_keep_their_place_and_wording_but_no_value() {
    let failing = |template: &str, args: &[&str]| {
        let chart = chart(&[("templates/db.yaml", template), ("values.yaml", &format!("password: {VALUE}"))]);
        refusal(preflight(&chart, args).run())
    };
    let required = failing(r#"{{ required "db.host must be given" .Values.host }}"#, &[]);
    assert_says(&required, &["demo/templates/db.yaml:1:3", "db.host must be given"]);
    let quoted = failing(r#"{{ fail (print "weak password " .Values.password " " (b64enc .Values.password)) }}"#, &[]);
    assert_says(&quoted, &["weak password …"]);
    let words = failing(r#"{{ fail (print "weak " .Values.password) }}"#, &["--set", "password=the missing key"]);
    assert!(!words.contains("missing key"), "{words}");
    assert_says(&failing("a: {{ .Values.password }}: b", &[]), &["demo/templates/db.yaml", "mapping values"]);
    assert_says(&failing("a: *{{ .Values.password }}", &[]), &["demo/templates/db.yaml"]);
    assert_says(&failing("", &["--set", &format!("password=a,{VALUE}")]), &["--set", "has no value"]);
}

#[test]
fn names_cannot_drive_the_terminal_and_values_are_not_shown() {
    let template = r#"{apiVersion: v1, kind: Secret, metadata: {name: "a\e[2Jb"}, stringData: {"k\a": hunter2{{ randAlpha 20 }} }}"#;
    let chart = chart(&[("templates/all.yaml", template)]);
    for format in ["table", "json"] {
        let shown = preflight(&chart, &["-o", format]).run().exits(1).stdout;
        assert!(shown.contains("[2Jb") && !shown.contains(['\x1b', '\x07']) && !shown.contains(VALUE), "{shown:?}");
    }
}
