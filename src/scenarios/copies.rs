//! The findings about Reflector's copies.

use super::support::*;
use crate::api::annotations::reflector::*;

const SOURCE: &str = "Secret/kafka/client";
const COPY: &str = "Secret/client";

fn reflected(change: impl FnOnce(Value) -> Value) -> World {
    let data = secret("client", &[("password", "a")]);
    let source = data
        .clone()
        .annotation(ALLOWED, "true")
        .merged(json!({ "metadata": { "namespace": "kafka", "resourceVersion": "1" } }));
    let copy = data.annotation(REFLECTS, "kafka/client").annotation(REFLECTED_VERSION, "1");
    let namespace = object("Namespace", NAMESPACE).label("team", "data");
    World::settled(&[], [change(source), copy, namespace, deployment("web").env_from(COPY)])
}

fn rotate(world: &mut World) {
    world.put(world.get(SOURCE).key("password", "b").with("/metadata/resourceVersion", "2"));
}

#[test]
fn a_copy_that_stays_behind_is_reported_until_it_has_the_data() {
    let mut world = reflected(|source| source);
    rotate(&mut world);
    world.skip(299);
    world.assert_silent();
    world.wait(1);
    let finding = world.finding(COPY, Code::VaultSyncStale);
    assert!(finding.fix.starts_with("Restart Reflector") && finding.fix.ends_with("restart Deployment/web."));
    world.set(COPY, "password", "b");
    world.assert_silent();
}

#[test]
fn a_new_version_with_the_same_data_is_no_fault() {
    let mut world = reflected(|source| source.with("/metadata/resourceVersion", "2"));
    world.skip(600);
    world.assert_silent();
}

#[test]
fn an_edited_copy_is_not_blamed_on_reflector() {
    let mut world = reflected(|source| source);
    world.set(COPY, "password", "by hand");
    world.skip(300);
    assert!(world.finding(COPY, Code::VaultSyncStale).message.contains("was edited"));
}

#[test]
fn the_source_decides_which_namespaces_may_have_a_copy() {
    for (key, value, is_allowed) in [
        (ALLOWED_NAMESPACES, "other, n.*", true),
        (ALLOWED_NAMESPACES, "n|other", false),
        (ALLOWED_SELECTOR, "team in (data)", true),
        (ALLOWED_SELECTOR, "team=web", false),
    ] {
        let mut world = reflected(|source| source.annotation(key, value));
        world.skip(600);
        assert_eq!(world.codes(COPY).is_empty(), is_allowed, "{value}");
    }
}

#[test]
fn a_tenant_learns_nothing_about_a_secret_that_does_not_allow_its_copy() {
    let mut world = reflected(|source| source.annotation(ALLOWED, "false"));
    world.skip(600);
    let with_equal_data = world.findings(COPY).to_vec();
    rotate(&mut world);
    assert_eq!(world.findings(COPY), with_equal_data);
    world.delete(SOURCE);
    assert_eq!(world.findings(COPY), with_equal_data);
    assert!(with_equal_data[0].message.contains("does not exist or does not allow"));
}

#[test]
fn a_reader_that_could_not_start_again_is_not_to_be_restarted() {
    let mut world = reflected(|source| source);
    world.put(deployment("web").env_from(COPY).env_from("Secret/absent"));
    rotate(&mut world);
    world.skip(300);
    assert!(!world.finding(COPY, Code::VaultSyncStale).fix.contains("Deployment/web"));
}
