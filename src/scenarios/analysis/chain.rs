//! The chain that `explain` shows.

use super::*;
use crate::analysis::chain::view::{ChainNode, ChainView};

fn view(world: &World, focus: &str) -> ChainView<'static> {
    ChainView::around(Box::leak(Box::new(world.snapshot())), &id(focus))
}

/// The kinds in a tree, as in `Deployment(Pod Pod)`. A node's findings follow its kind.
fn outline(nodes: &[ChainNode]) -> String {
    let node = |node: &ChainNode| {
        let findings: String = node.findings.iter().map(|finding| format!("!{}", finding.code)).collect();
        let children = if node.children.is_empty() { String::new() } else { format!("({})", outline(&node.children)) };
        format!("{}{findings}{children}", node.object.kind)
    };
    nodes.iter().map(node).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_chain_is_the_same_from_either_end_and_leaves_out_other_workloads() {
    let mut world = shop(web());
    world.put(deployment("other"));
    world.wait(5);
    for focus in [SHOP, DB, WEB] {
        assert_eq!(outline(&view(&world, focus).chain), "Application(Secret(Deployment(Pod Pod)))", "{focus}");
    }
}

#[test]
fn a_finding_is_shown_on_the_object_that_it_is_about() {
    let mut world = shop(web().annotation(RESTART, "report"));
    world.set(DB, "password", "b");
    world.wait(30);
    let view = view(&world, SHOP);
    assert_eq!(outline(&view.chain), "Application(Secret(Deployment!PodsRunOldConfig(Pod Pod)))");
    assert_eq!(view.findings.len(), 1);
}

#[test]
fn a_secret_lists_its_consumers_and_the_effect_of_a_rotation_on_each() {
    let mut world = shop(web().opted_in());
    world.put(deployment("api").env_from(DB));
    world.put(deployment("files").volume(DB));
    let usage = view(&world, DB).usage.unwrap();
    assert_eq!(usage.read_by.len(), 3);
    let effects = ["api keeps the old value", "files gets new files", "web restarts if password changes"];
    assert!(
        usage.on_rotation.iter().zip(effects).all(|(line, effect)| line.contains(effect)),
        "{:?}",
        usage.on_rotation
    );
    assert_eq!(usage.on_rotation.len(), 3);
    assert!(view(&world, WEB).usage.is_none());
}

#[test]
fn pods_without_a_workload_are_readers_too() {
    let mut world = shop(web());
    let owner = object("StrimziPodSet", "kafka").with("/metadata/uid", "kafka");
    world.run_pod(pod("bare").env_from(DB));
    world.run_pod(pod("kafka-0").env_from(DB).controlled_by(&owner).opted_in());
    world.wait(10);
    world.upgrade(DB, "password", "b");
    let usage = view(&world, DB).usage.unwrap();
    assert!(usage.read_by[1].starts_with("Pod/bare: all keys") && usage.read_by[1].ends_with("last write: bare"));
    assert!(usage.on_rotation[1].starts_with("Pod/bare keeps the old value"));
    assert_eq!(usage.on_rotation[2], "StrimziPodSet.core.strimzi.io/kafka restarts if any key changes.");
}

#[test]
fn the_prediction_follows_the_operators_flags_and_not_the_commands() {
    for (flag, workload, effect) in [
        ("--auto-reload-all", web(), "restarts if password changes."),
        ("--dry-run", web().opted_in(), "because the operator runs with --dry-run."),
        ("--resource-label-selector=reload", web().annotation(AUTO, "true"), "the operator's flags leave it out."),
    ] {
        let mut world = shop(workload);
        world.redeploy_operator(&[flag], 7);
        let usage = view(&world, DB).usage.unwrap();
        assert!(usage.on_rotation[0].ends_with(effect), "{:?}", usage.on_rotation);
    }
}
