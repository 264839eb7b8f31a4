//! What `check` must never do, whatever the repository holds.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

fn script(repository: &Repository, name: &str, commands: &str) -> String {
    let path = repository.write(name, format!("#!/bin/sh\n{commands}\n")).path().join(name);
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path.display().to_string()
}

#[test]
fn plugins_and_functions_are_named_and_never_run() {
    let repository = Repository::new();
    let ran = repository.path().join("ran");
    let program = script(&repository, "function/run.sh", &format!("touch {}", ran.display()));
    let function = json!({"exec": {"path": program}}).to_string();
    let generator = json!({"apiVersion": "example.test/v1", "kind": "Run", "metadata": {"name": "run"}});
    repository.write("function/run.yaml", generator.annotation("config.kubernetes.io/function", &function));
    repository.write("function/kustomization.yaml", "generators: [run.yaml]");
    repository.write("a.yaml", app("function", repository.source("function")));
    repository.write("b.yaml", app("plugin", repository.source("function").with("/plugin/name", "vault")));
    repository.write("c.yaml", app("transport", json!({"repoURL": format!("ext::{program}"), "path": "absent"})));
    let output = check(&repository, &[]).ok();
    assert_says(
        &output,
        &["function was not rendered: it uses a Kustomize plugin", "the plugin vault", "transport was not"],
    );
    assert!(!ran.exists());
}

#[test]
fn the_repository_and_the_temporary_folder_are_left_as_they_were() {
    let repository = Repository::new();
    let dependency = json!({"name": "demo", "version": "1.0.0", "repository": "file://../demo"});
    repository.write(
        "cart/Chart.yaml",
        json!({"apiVersion": "v2", "name": "cart", "version": "1.0.0", "dependencies": [dependency]}),
    );
    repository.chart("demo", SWITCHED).write("cart.yaml", app("cart", repository.source("cart")));
    repository.manifest(&web()).write("app/kustomization.yaml", "resources: [deployment-web.yaml]");
    repository.write("shop.yaml", app("shop", repository.source("app").with("/kustomize/namePrefix", "a-"))).commit();
    let listing = || Command::new("find").arg(repository.path()).args(["-printf", "%p %s %T@\n"]).run().ok();
    let (before, home, temporary) = (listing(), tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let run = |args| command(&repository, args).env("HOME", home.path()).env("TMPDIR", temporary.path()).run().ok();
    assert_says(&run(&[]), &["Rendered 2 apps"]);
    run(&["--base=HEAD"]);
    assert_eq!(listing(), before);
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn no_path_or_symlink_leads_outside_the_repository() {
    let (repository, outside) = (Repository::new(), Repository::new());
    let values = outside.write("values.yaml", "generate: true").path().join("values.yaml");
    repository
        .chart("linked", SWITCHED)
        .chart("named", SWITCHED)
        .write("a.yaml", app("linked", repository.source("linked")));
    symlink(&values, repository.path().join("linked/values.yaml")).unwrap();
    let files = json!([format!("../../../../../..{}", values.display())]);
    repository.write("b.yaml", app("named", repository.source("named").with("/helm/valueFiles", files)));
    assert_eq!(check(&repository, &[]).exits(2).stdout.matches("leads outside the repository").count(), 2);
}

#[test]
fn an_error_repeats_no_value() {
    let repository = Repository::new();
    repository.chart("chart", "{{ fail .Values.password }}");
    repository.write("a.yaml", app("chart", repository.source("chart").with("/helm/values", "password: hunter2")));
    repository
        .write("plain/db.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {a: hunter2: [}");
    repository.write(
        "built/db.yaml",
        object("Secret", "db").with("/stringData/a", "hunter2").with("/metadata/name", json!([])),
    );
    repository.write("built/kustomization.yaml", "resources: [db.yaml]");
    repository
        .write("b.yaml", app("plain", repository.source("plain")))
        .write("c.yaml", app("built", repository.source("built")));
    repository.write("literal/kustomization.yaml", "secretGenerator: [{name: db, literals: ['token:hunter2']}]");
    repository.write("d.yaml", app("literal", repository.source("literal")));
    let output = check(&repository, &[]).exits(2);
    assert_says(&output.stdout, &["plain/db.yaml", "a generator has a literal", "Rendered 0 of 4 apps"]);
    assert!(!format!("{output:?}").contains("hunter2"), "{output:?}");
}

#[test]
fn a_program_that_is_missing_hangs_or_prints_too_much_is_named() {
    let repository = Repository::new();
    repository.chart(".", SWITCHED);
    let failure = |args: &[&str]| check(&repository, args).exits(2).stdout;
    assert_says(&failure(&["--helm=absent-helm"]), &["cannot run absent-helm", "Install Helm"]);
    assert_says(
        &failure(&["--helm", &script(&repository, ".git/slow", "exec sleep 600"), "--render-timeout=1s"]),
        &["did not end"],
    );
    assert_says(&failure(&["--helm", &script(&repository, ".git/loud", "exec yes")]), &["beyond the limit of 64 MiB"]);
    assert_says(&command(&repository, &[]).env("PATH", "/absent").run().exits(2).stderr, &["Install Git"]);
}
