//! Replays the objects that the real Argo CD wrote in `make e2e-argocd`, both as recorded and as Argo CD 2.x would
//! have written them.

use std::collections::BTreeSet;

use super::support::*;
use crate::api::Finding;
use crate::model::{INSTANCE_LABEL, TRACKING_ID};

#[derive(Clone, Copy, Debug)]
enum Shape {
    Recorded,
    Version2,
}

const SHAPES: [Shape; 2] = [Shape::Recorded, Shape::Version2];
const VERSION_2_REPLACEMENTS: [(&str, &str); 3] = [
    ("Invalid value: 0:", "Invalid value: 0x0:"),
    ("Failed last sync attempt", "Failed sync attempt"),
    ("manager: argocd-controller", "manager: argocd-application-controller"),
];

fn tracked_by_label(object: Value) -> Value {
    let app_name = object["metadata"]["annotations"][TRACKING_ID].as_str().and_then(|id| id.split(':').next());
    let Some(instance) = app_name.map(str::to_owned) else { return object };
    object
        .merged(json!({ "metadata": { "annotations": { TRACKING_ID: null }, "labels": { INSTANCE_LABEL: instance } } }))
}

/// Sets the clock to the time of the recording, stores its objects, and waits for the reports to settle.
fn replay(world: &mut World, name: &str, shape: Shape) {
    let mut text =
        std::fs::read_to_string(format!("{}/tests/recorded/{name}.yaml", env!("CARGO_MANIFEST_DIR"))).unwrap();
    if let Shape::Version2 = shape {
        text = VERSION_2_REPLACEMENTS.iter().fold(text, |text, (new, old)| text.replace(new, old));
    }
    let recording: Value = serde_saphyr::from_str(&text).unwrap();
    world.now = recording["at"].as_str().unwrap().parse().unwrap();
    for object in recording["objects"].as_array().unwrap().iter().cloned() {
        world.apply(if let Shape::Version2 = shape { tracked_by_label(object) } else { object });
    }
    world.wait(2);
}

fn world() -> World {
    World::new(&["--argocd-namespaces=ns", "--sync-settle=1s", "--sync-stuck-after=1s", "--quiet-period=0s"])
}

fn finding_summaries(world: &World, app: &str) -> BTreeSet<String> {
    let describe = |finding: &Finding| format!("{} {} {}", finding.severity, finding.code, finding.object.name);
    world.findings(&format!("Application/ns/{app}")).iter().map(describe).collect()
}

#[test]
fn each_state_of_an_app_has_exactly_its_findings() {
    let cases: [(&str, &[&str]); 9] = [
        ("poisoned", &["critical LastAppliedPoisoned token", "warning SyncNotRetried shop"]),
        ("cleaned", &[]),
        ("stuck", &["warning SyncStuck shop"]),
        ("window", &[]),
        ("self-healed", &[]),
        ("hook-only-commit", &["info RevisionUnconfirmed shop"]),
        ("hooks-run", &[]),
        ("several-sources", &["info RevisionUnconfirmed shop"]),
        ("broken-render", &[]),
    ];
    for ((name, expected), shape) in cases.iter().flat_map(|case| SHAPES.map(|shape| (case, shape))) {
        let mut world = world();
        replay(&mut world, name, shape);
        assert_eq!(Vec::from_iter(finding_summaries(&world, "shop")), *expected, "{name}, {shape:?}");
    }
}

#[test]
fn a_render_that_stays_broken_is_overdue() {
    let mut world = world();
    replay(&mut world, "broken-render", Shape::Recorded);
    assert_eq!(world.ready("Application/ns/shop").1, "NotCompared");
    world.skip(600);
    assert!(world.finding("Application/ns/shop", Code::RefreshOverdue).message.contains("cannot compare"));
}

#[test]
fn a_chart_installed_by_helm_is_reported_before_its_first_sync_and_its_restarts_are_held_after_it() {
    for shape in SHAPES {
        let mut world = world();
        replay(&mut world, "installed-by-helm", shape);
        let warnings = [
            "warning HookSecretRecreated scanner-db",
            "warning HookSecretRecreated scanner-tls",
            "warning SecretRegenerated scanner-htpasswd",
            "warning SecretRegenerated scanner-token",
        ];
        assert_eq!(Vec::from_iter(finding_summaries(&world, "scanner")), warnings, "{shape:?}");

        // The pods that were simulated meanwhile must be older than the sync.
        let pods = [world.pods("Deployment/scanner-api"), world.pods("Deployment/scanner-db")].concat();
        for pod in pods {
            let status = json!([{ "name": "main", "state": { "running": { "startedAt": world.time(-60) } } }]);
            let metadata = json!({ "creationTimestamp": world.time(-60) });
            world.put(pod.merged(json!({ "metadata": metadata, "status": { "containerStatuses": status } })));
        }
        replay(&mut world, "forced-sync", shape);
        world.wait(60);
        let after = finding_summaries(&world, "scanner");
        for expected in [
            "critical CertificateAuthorityReplaced scanner-tls",
            "warning CredentialNewerThanVolume scanner-db",
            "warning RestartHeld scanner-api",
            "warning RestartHeld scanner-db",
        ] {
            assert!(after.contains(expected), "{shape:?}: no {expected} in {after:#?}");
        }
        assert!(world.actions.is_empty(), "{:#?}", world.actions);
    }
}
