//! `syncproof scan -f`, and the conventions of all commands. None of this needs a cluster.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::*;

fn saved(object: Value) -> Value {
    object.with("/metadata/namespace", "shop").with("/metadata/creationTimestamp", "2024-01-01T00:00:00Z")
}

fn list(items: impl IntoIterator<Item = Value>) -> String {
    let items: Vec<Value> = items.into_iter().map(saved).collect();
    serde_saphyr::to_string(&json!({"apiVersion": "v1", "items": items, "kind": "List"})).unwrap()
}

fn scan(dump: &str, args: &[&str]) -> Output {
    syncproof().args(["scan", "-f", "-"]).args(args).run_with_input(dump.as_bytes())
}

fn scan_path(path: &Path) -> Output {
    syncproof().args(["scan", "-f"]).arg(path).args(["--now", LATER]).run()
}

const LATER: &str = "2024-01-02T00:00:00Z";

#[test]
fn a_kind_that_is_absent_is_unchecked_and_not_missing() {
    let output = scan(&list([web()]), &["--now", LATER]).exits(0);
    insta::assert_snapshot!("absent_kinds", output.stdout);
    let with_secrets = scan(&list([web(), secret("other", &[])]), &["--now", LATER]).exits(1);
    assert!(with_secrets.stdout.contains("SourceMissing"), "{with_secrets:?}");
}

#[test]
fn the_current_time_is_the_latest_time_in_the_dump() {
    let just_created = [web(), secret("other", &[])];
    assert!(scan(&list(just_created.clone()), &[]).exits(0).stdout.contains("as of 2024-01-01T00:00:00Z"));
    let lease = object("Lease", "node").with("/spec/renewTime", LATER);
    scan(&list(just_created.into_iter().chain([lease])), &[]).exits(1);
}

#[test]
fn a_folder_is_read_recursively_and_each_broken_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    scan_path(folder.path()).exits(2);
    std::fs::create_dir(folder.path().join("deep")).unwrap();
    write("web.yml", &list([web()]));
    write("deep/secrets.JSON", &saved(secret("other", &[])).to_string());
    write("values.yaml", "replicas: 2\n");
    write("notes.txt", "{");
    let output = scan_path(folder.path()).exits(1);
    assert!(output.stdout.contains("SourceMissing") && output.stderr.contains("values.yaml"), "{output:?}");

    for failure in ["", "error: You must be logged in to the server (Unauthorized)\n"] {
        write("a.yaml", failure);
        assert!(scan_path(folder.path()).exits(2).stderr.contains("a.yaml"));
    }
    write("a.yaml", &saved(cron_job("prune").with("/spec/jobTemplate", "oops")).to_string());
    assert!(scan_path(folder.path()).exits(2).stderr.contains("spec.jobTemplate is not an object"));

    write("a.yaml", "kind: Secret\nstringData:\n  password: \"hunter2\n");
    write("b.json", "{\"data\": {\n\"password\": hunter2}}");
    let output = scan_path(folder.path()).exits(2);
    assert!(output.stderr.contains("a.yaml, line 3: ") && output.stderr.contains("b.json, line 2: "), "{output:?}");
    assert!(output.stdout.is_empty() && !output.stderr.contains("hunter2"), "{output:?}");
}

#[test]
fn empty_missing_or_oversized_input_is_an_error() {
    for dump in ["", "No resources found in shop namespace.\n", "NAME READY\nweb 1/1\n"] {
        assert!(scan(dump, &[]).exits(2).stdout.is_empty());
    }
    assert!(scan(&list([web()]), &["-n", "shpo"]).exits(2).stderr.contains("Did you mean shop?"));
    assert!(scan_path(Path::new("absent.yaml")).exits(2).stderr.contains("absent.yaml"));
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(2 << 30).unwrap();
    assert!(scan_path(sparse.path()).exits(2).stderr.contains("limit of 1024 MiB"));
}

#[test]
fn a_malformed_object_fails_the_scan_and_hides_no_other() {
    let broken = object("ConfigMap", "broken").with("/data", "hunter2");
    let output = scan(&list([broken, web(), secret("other", &[])]), &["--now", LATER]).exits(2);
    assert!(output.stderr.contains("line 3: ConfigMap shop/broken is malformed: data is not"), "{output:?}");
    assert!(output.stdout.contains("SourceMissing") && !format!("{output:?}").contains("hunter2"), "{output:?}");
}

#[test]
fn control_characters_from_the_cluster_never_reach_the_terminal() {
    let name = "web\u{1b}[2J\u{9b}\u{7}\u{202e}\r";
    let objects = [web().with("/metadata/name", name), secret("other", &[])].map(|object| saved(object).to_string());
    let formats = ["table", "wide", "json", "yaml", "markdown"].map(|format| vec!["scan", "-o", format]);
    for args in formats.into_iter().chain([vec!["explain", "secret/db", "-n", "shop"]]) {
        let mut command = syncproof();
        // With colours on, nothing strips escape sequences on the way out.
        command.args(&args).args(["-f", "-", "--now", LATER]).env("CLICOLOR_FORCE", "1");
        let output = command.run_with_input(objects.join("\n").as_bytes()).exits(1);
        let all = output.stdout + &output.stderr;
        assert!(
            !all.contains("\u{1b}[2J") && !all.contains(['\u{9b}', '\u{7}', '\u{202e}', '\r']),
            "{args:?}: {all:?}"
        );
    }
}

#[test]
fn colour_is_used_only_on_a_terminal_without_no_color() {
    let on_terminal = |variables: &[(&str, &str)]| {
        let line = format!("'{}' explain SourceMissing", syncproof().get_program().to_str().unwrap());
        let mut script = Command::new("script");
        script.args(["-qec", &line, "/dev/null"]).env_clear().env("TERM", "xterm").envs(variables.iter().copied());
        script.run().ok()
    };
    assert!(on_terminal(&[]).contains('\x1b'));
    assert!(!on_terminal(&[("NO_COLOR", "1")]).contains('\x1b'));
    assert!(!syncproof().args(["explain", "SourceMissing"]).env("TERM", "xterm").run().ok().contains('\x1b'));
}

#[test]
fn a_closed_pipe_is_not_a_failure() {
    for args in [&["completions", "zsh"][..], &["explain"], &["--help"], &["crd"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = syncproof().args(args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
    }
}

#[test]
fn help_has_examples_and_completions_know_the_commands() {
    assert_eq!(syncproof().arg("--version").run().ok(), format!("syncproof {}\n", env!("CARGO_PKG_VERSION")));
    for command in ["scan", "explain", "verify", "repair", "completions"] {
        assert!(syncproof().args([command, "--help"]).run().ok().contains("Examples:"), "{command}");
    }
    let script = syncproof().args(["completions", "bash"]).run().ok()
        + "COMP_WORDS=(syncproof exp); COMP_CWORD=1; _syncproof syncproof exp syncproof; echo $COMPREPLY";
    assert_eq!(Command::new("bash").run_with_input(script.as_bytes()).ok(), "explain\n");
}
