//! However large the objects, a report stays far below the API server's size limit.

use super::support::*;
use crate::api::MAX_FINDINGS;

const MAX_REPORT_BYTES: usize = 128 * 1024;

#[track_caller]
fn assert_bounded(world: &World) {
    for (subject, status) in &world.reports {
        let bytes = json!(status).to_string().len();
        assert!(bytes <= MAX_REPORT_BYTES, "the report of {subject} has {bytes} bytes");
    }
}

fn long_name(number: usize) -> String {
    format!("{number:x>200}")
}

fn deployment_with_env(field: &str, items: impl Iterator<Item = Value>) -> Value {
    let mut web = deployment("web").opted_in();
    web["spec"]["template"]["spec"]["containers"][0][field] = items.collect();
    web
}

/// A cluster without pods, because the pods of such large workloads would only slow the test.
fn world_without_pods(objects: impl IntoIterator<Item = Value>) -> World {
    let mut world = World::new(&["--quiet-period=0s"]);
    world.controllers_run = false;
    objects.into_iter().for_each(|object| world.apply(object));
    world.skip(600);
    world
}

fn five_thousand_variables() -> Value {
    let variable =
        |key| json!({ "name": "V", "valueFrom": { "secretKeyRef": { "name": "db", "key": long_name(key) } } });
    deployment_with_env("env", (0..5000).map(variable))
}

#[test]
fn a_change_to_the_last_of_five_thousand_keys_restarts() {
    let keys: Value = (0..5000).map(|key| (long_name(key), base64("first"))).collect();
    let mut world = world_without_pods([secret("db", &[]).merged(json!({ "data": keys })), five_thousand_variables()]);
    world.set("Secret/db", &long_name(4999), "second");
    assert_eq!(world.restarts("Deployment/web"), 1);
    assert_bounded(&world);
}

#[test]
fn five_thousand_missing_keys_are_summarized() {
    let mut world = world_without_pods([secret("db", &[]), five_thousand_variables()]);
    world.skip(600);
    world.finding("Deployment/web", Code::SourceMissing);
    assert_bounded(&world);
}

#[test]
fn a_change_to_the_last_of_five_thousand_secrets_restarts() {
    let web = deployment_with_env(
        "envFrom",
        (0..5000).map(|n| json!({ "secretRef": { "name": long_name(n), "optional": true } })),
    );
    let mut world = world_without_pods([secret(&long_name(4999), &[("password", "first")]), web]);
    world.set(&format!("Secret/{}", long_name(4999)), "password", "second");
    assert_eq!(world.restarts("Deployment/web"), 1);
    assert_bounded(&world);
}

#[test]
fn five_thousand_missing_secrets_are_summarized() {
    let mut world = world_without_pods([deployment_with_env(
        "envFrom",
        (0..5000).map(|n| json!({ "secretRef": { "name": long_name(n) } })),
    )]);
    world.skip(600);
    world.finding("Deployment/web", Code::SourceMissing);
    assert_bounded(&world);
}

#[test]
fn values_and_annotations_at_the_size_limit_are_not_copied() {
    let (value, annotation) = ("v".repeat(1 << 20), "(".repeat(1 << 16));
    let keys = [
        "syncproof.dev/quiet-period",
        "syncproof.dev/restart-window",
        "syncproof.dev/mute",
        "secret.reloader.stakater.com/reload",
    ];
    let web = keys
        .iter()
        .fold(deployment("web").env_from("Secret/db").opted_in(), |web, key| web.annotation(key, &annotation));
    let tracked =
        web.annotation("argocd.argoproj.io/tracking-id", &format!("{}:apps/Deployment:ns/web", "a".repeat(200_000)));
    let world = world_without_pods([secret("db", &[("password", &value)]), tracked]);
    world.finding("Deployment/web", Code::AnnotationInvalid);
    assert_bounded(&world);
}

#[test]
fn an_app_with_ten_thousand_findings_lists_the_maximum_and_counts_the_rest() {
    let names: Vec<String> = (0..10_000).map(|number| format!("resource-{number}")).collect();
    let paths: Vec<String> = names.iter().map(|name| format!("/Secret/{name}")).collect();
    let app = application("shop", &paths.iter().map(String::as_str).collect::<Vec<_>>());
    let secrets =
        names.iter().map(|name| secret(name, &[("password", "first")]).annotation("syncproof.dev/mute", "Typo"));
    let world = world_without_pods(secrets.chain([app]));
    let report = &world.reports[&id("Application/shop")];
    assert_eq!((report.findings.len(), report.omitted_findings), (MAX_FINDINGS, 10_000 - MAX_FINDINGS));
    assert_bounded(&world);
}
