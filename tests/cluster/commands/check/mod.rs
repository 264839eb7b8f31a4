//! Tests of `syncproof check`, with the real Git, Helm and Kustomize. No cluster is needed.

mod apps;
mod base;
mod findings;
mod output;
mod safety;
mod sources;

use std::process::Command;

use crate::support::*;

/// A template whose Secret differs in each render if the value `generate` is set.
const SWITCHED: &str = "{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }} }, \
                        stringData: {key: {{ if .Values.generate }}{{ randAlpha 20 }}{{ else }}fixed{{ end }} } }";

fn command(repository: &Repository, args: &[&str]) -> Command {
    let mut command = syncproof();
    command.current_dir(repository.path()).env("PATH", &*RENDER_PATH).env("HOME", repository.path().join(".git"));
    command.arg("check").args(args);
    command
}

fn check(repository: &Repository, args: &[&str]) -> Output {
    command(repository, args).run()
}

/// Each finding above info, as `Code name`.
#[track_caller]
fn warnings(repository: &Repository, args: &[&str]) -> Vec<String> {
    let output = command(repository, args).arg("-ojson").run();
    let list = output.json();
    let findings = list.items("/items").iter().flat_map(|report| report.items("/status/findings"));
    let findings = findings.filter(|finding| finding["severity"] != "info" && finding["inherited"] != true);
    let mut all: Vec<_> = findings.map(|it| format!("{} {}", it.text("/code"), it.text("/object/name"))).collect();
    all.sort();
    output.exits(i32::from(!all.is_empty()));
    all
}

const NONE: [&str; 0] = [];

fn app(name: &str, source: Value) -> Value {
    let destination = json!({"name": "in-cluster", "namespace": name});
    object("Application", name)
        .with("/spec", json!({"project": "default", "source": source, "destination": destination}))
}

/// A repository with these manifests in the folder `app`, and an Application for it.
fn with_manifests(manifests: &[Value], edit: impl FnOnce(Value) -> Value) -> Repository {
    let repository = Repository::new();
    manifests.iter().for_each(|manifest| _ = repository.manifest(manifest));
    repository.write("shop.yaml", edit(app("shop", repository.source("app"))));
    repository
}

/// A Deployment that gets `AnnotationInvalid`, to show that a file was checked.
fn faulty(name: &str) -> Value {
    deployment(name).annotation("reloader.stakater.com/auto", "yes")
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in:\n{text}"));
}
