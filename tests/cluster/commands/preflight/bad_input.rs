//! On bad input, preflight exits 2, names the cause and quotes no value.

use super::*;

const VALUE: &str = "hunter2";

#[track_caller]
fn error_message(output: Output) -> String {
    let Output { stdout, stderr, .. } = output.exits(2);
    assert!(stdout.is_empty() && !stderr.contains(VALUE) && !stderr.contains(&base64(VALUE)), "{stdout}{stderr}");
    stderr
}

#[track_caller]
fn assert_contains(message: &str, words: &[&str]) {
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not all in: {message}");
}

#[test]
fn an_application_is_no_values_file() {
    let application = object("Application", "shop").to_string();
    let error = preflight(&SCANNER, &["-f", "-"]).run_with_input(application.as_bytes()).exits(2).stderr;
    assert!(error.contains("holds an Application, not values"), "{error}");
}

#[test]
fn a_missing_chart_file_or_program_is_named() {
    let empty = tempfile::tempdir().unwrap();
    assert_contains(&error_message(preflight(&"./nowhere", &[]).run()), &["./nowhere", "No such file"]);
    assert_contains(&error_message(preflight(&empty, &[]).run()), &["no Chart.yaml"]);
    assert_contains(&error_message(preflight(&format!("{SCANNER}/values.yaml"), &[]).run()), &["values.yaml", "gzip"]);
    assert_contains(
        &error_message(preflight(&SCANNER, &["-f", "absent.yaml"]).run()),
        &["absent.yaml", "No such file"],
    );
    assert_contains(&error_message(preflight(&SCANNER, &["--helm", "./no-helm"]).run()), &["no-helm", "Install Helm"]);
}

#[test]
fn broken_values_are_named_with_their_line() {
    let given = |text: &str| error_message(preflight(&SCANNER, &["-f", "-"]).run_with_input(text.as_bytes()));
    assert_contains(&given(&format!("a: 1\npassword: {VALUE}: b\n")), &["standard input", "line 2", "not valid YAML"]);
    assert_contains(&given(&format!("password: *{VALUE}")), &["line 1", "unknown anchor"]);
    assert_contains(&given(VALUE), &["must be a map"]);
    assert_contains(&given(&format!("a: {}{}", "[".repeat(600), "]".repeat(600))), &["limit of 512 levels"]);
    assert_contains(&given(&"#".repeat(17 << 20)), &["limit of 16 MiB"]);
    let bomb: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    assert_contains(&given(&format!("a0: &a0 x\n{bomb}")), &["aliases expand beyond the limit"]);
}

#[test]
fn helm_errors_keep_their_location_and_wording_but_no_value() {
    let failing = |template: &str, args: &[&str]| {
        let chart = chart(&[("templates/db.yaml", template), ("values.yaml", &format!("password: {VALUE}"))]);
        error_message(preflight(&chart, args).run())
    };
    let required = failing(r#"{{ required "db.host must be given" .Values.host }}"#, &[]);
    assert_contains(&required, &["demo/templates/db.yaml:1:3", "db.host must be given"]);
    let quoted = failing(r#"{{ fail (print "weak password " .Values.password " " (b64enc .Values.password)) }}"#, &[]);
    assert_contains(&quoted, &["weak password …"]);
    let words = failing(r#"{{ fail (print "weak " .Values.password) }}"#, &["--set", "password=the missing key"]);
    assert!(!words.contains("missing key"), "{words}");
    assert_contains(&failing("a: {{ .Values.password }}: b", &[]), &["demo/templates/db.yaml", "mapping values"]);
    assert_contains(&failing("a: *{{ .Values.password }}", &[]), &["demo/templates/db.yaml"]);
    assert_contains(&failing("", &["--set", &format!("password=a,{VALUE}")]), &["--set", "has no value"]);
}

#[test]
fn control_characters_in_names_and_secret_values_are_not_printed() {
    let template = r#"{apiVersion: v1, kind: Secret, metadata: {name: "a\e[2Jb"}, stringData: {"k\a": hunter2{{ randAlpha 20 }} }}"#;
    let chart = chart(&[("templates/all.yaml", template)]);
    for format in ["table", "json"] {
        let shown = preflight(&chart, &["-o", format]).run().exits(1).stdout;
        assert!(shown.contains("[2Jb") && !shown.contains(['\x1b', '\x07']) && !shown.contains(VALUE), "{shown:?}");
    }
}
