//! `syncproof.dev/render-stable` with chart versions.

use super::argocd::*;
use crate::scenarios::support::*;

#[test]
fn a_version_vouches_only_for_that_version_of_a_chart_from_a_repository() {
    let mut world = World::with_chart(&[], [client()]);
    world.patch(APP, json!({ "spec": { "source": { "path": null, "chart": "shop", "targetRevision": "1.*" } } }));
    world.sync("1.2.0+eu", &[db_secret("1")], Order::SecretFirst);
    assert!(world.interlock().unwrap().contains("render-stable=1.2.0+eu"), "{:?}", world.interlock());
    for value in ["1.2.0+eu", "v1.2.0+eu", "1.1.0, 1.2.0_eu"] {
        world.vouch(value);
        assert_eq!((world.interlock(), world.codes(APP)), (None, vec![]), "{value}");
    }
    world.compare("1.3.0", &[db_secret("1")]);
    let refusal = world.interlock().unwrap();
    assert!(refusal.contains("does not list the version") && refusal.contains("render-stable=1.3.0"), "{refusal}");
    world.vouch("true");
    assert_eq!(world.interlock(), None);
}

#[test]
fn the_version_of_a_chart_in_git_is_read_from_the_labels_of_synced_objects() {
    let secret =
        db_secret("1").merged(json!({ "metadata": { "labels": { "helm.sh/chart": "k8s-shop-2-1.2.0-rc.1" } } }));
    let mut world = World::synced(&[], std::slice::from_ref(&secret), [client()]);
    assert!(world.interlock().unwrap().contains("render-stable=1.2.0-rc.1"));
    world.vouch("1.2.0-rc.1");
    world.compare("b", &[secret]);
    assert_eq!(world.interlock(), None);
    world.compare("c", &[db_secret("2")]);
    assert!(world.interlock().is_some());
}

#[test]
fn a_commit_can_be_vouched_for_and_any_other_word_is_invalid() {
    let mut world = World::synced(&[], &[db_secret("1")], [client()]);
    world.compare(&"0123abcd".repeat(5), &[db_secret("1")]);
    for (value, is_blocked, is_invalid) in [
        ("0123abc", false, false),
        ("0123abd", true, false),
        ("false", true, false),
        ("yes", true, true),
        ("0", true, true),
    ] {
        world.vouch(value);
        assert_eq!(
            (world.interlock().is_some(), world.has(APP, Code::AnnotationInvalid)),
            (is_blocked, is_invalid),
            "{value}"
        );
    }
}
