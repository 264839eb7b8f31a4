//! `SyncRefused`. The wording of the API server's own errors is tested in `tests/cluster/argocd/refusals.rs`.

use super::app_status::{SECOND, SHOP, compared, failed, world};
use super::support::*;

const IMMUTABLE: &str = r#"error when patching "/dev/shm/123": StatefulSet.apps "db" is invalid: spec: Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden"#;
const UNKNOWN: &str = r#"Widget.example.com "db" is invalid: spec.size: must be even"#;

/// A patch for an app whose sync failed on objects of `kind` with `message`.
fn refused(kind: &str, names: &[&str], message: &str) -> Value {
    let entry =
        |name: &&str| json!({ "group": "apps", "version": "v1", "kind": kind, "namespace": NAMESPACE, "name": name });
    let results = names.iter().map(|name| entry(name).merged(json!({ "status": "SyncFailed", "message": message })));
    let resources = names.iter().map(|name| entry(name).with("/status", "OutOfSync"));
    failed()
        .with("/status/resources", Value::from_iter(resources))
        .with("/status/operationState/syncResult/resources", Value::from_iter(results))
}

fn retrying(failure: Value) -> Value {
    failure.merged(json!({ "operation": { "sync": {} }, "status": { "operationState": { "phase": "Running" } } }))
}

#[test]
fn the_first_failure_is_reported_while_argo_cd_still_retries() {
    let world = world(&[], retrying(refused("StatefulSet", &["db"], IMMUTABLE)));
    assert_eq!(world.codes(SHOP), [Code::SyncRefused]);
    let finding = world.finding(SHOP, Code::SyncRefused);
    assert!(finding.evidence[0].starts_with(r#"The error is: StatefulSet.apps "db" is invalid"#), "{finding:#?}");
    assert!(finding.fix.contains("statefulset/db --cascade=orphan") && !finding.fix.contains("syncproof sync"));
}

#[test]
fn a_version_label_in_the_claim_templates_is_the_likely_field() {
    let mut world = world(&[], refused("StatefulSet", &["db"], IMMUTABLE));
    assert!(world.finding(SHOP, Code::SyncRefused).fix.starts_with("Undo that change"));
    let claims = json!([{ "metadata": { "name": "data", "labels": { "helm.sh/chart": "db-1.0.0" } } }]);
    world.put(stateful_set("db").with("/spec/volumeClaimTemplates", claims));
    let finding = world.finding(SHOP, Code::SyncRefused);
    assert!(finding.evidence[1].contains("helm.sh/chart") && finding.fix.starts_with("Take the version out"));
}

#[test]
fn it_ends_with_a_new_commit_or_when_the_object_is_synced() {
    for change in [compared(SECOND), json!({ "status": { "sync": { "status": "Synced" }, "resources": [] } })] {
        world(&[], refused("StatefulSet", &["db"], IMMUTABLE).merged(change)).assert_silent();
    }
}

#[test]
fn errors_that_pass_are_no_refusal() {
    for message in [
        r#"Operation cannot be fulfilled on deployments.apps "db": the object has been modified"#,
        "etcdserver: request timed out",
    ] {
        world(&[], retrying(refused("Deployment", &["db"], message))).assert_silent();
        world(&[], refused("Deployment", &["db"], message).with("/spec/syncPolicy", Value::Null)).assert_silent();
    }
    let unreachable = r#"failed calling webhook "gate.test": Post "https://gate/?timeout=10s": EOF"#;
    world(&[], retrying(refused("Deployment", &["db"], unreachable))).assert_silent();
    world(&[], refused("Deployment", &["db"], unreachable)).finding(SHOP, Code::SyncRefused);
}

#[test]
fn an_unknown_error_is_quoted_once_and_gets_no_cure() {
    let automatic = world(&[], refused("Widget", &["db"], UNKNOWN));
    assert_eq!(automatic.codes(SHOP), [Code::SyncNotRetried]);
    assert!(automatic.findings(SHOP)[0].evidence[1].ends_with(UNKNOWN));

    let manual = world(&[], refused("Widget", &["db"], UNKNOWN).with("/spec/syncPolicy", Value::Null));
    let finding = manual.finding(SHOP, Code::SyncRefused);
    assert!(finding.evidence[0].ends_with(UNKNOWN) && finding.fix.starts_with("syncproof does not know this error"));
}

#[test]
fn argo_cds_own_refusals_and_those_of_policies_are_known() {
    for (message, cause) in [
        ("The Kubernetes API could not find example.com/Widget for requested resource ns/a.", "does not know its kind"),
        (r#"The Kubernetes API could not find version "v1" of example.com/Widget"#, "does not serve its API version"),
        ("resource example.com:Widget is not permitted in project shop", "AppProject does not permit"),
        (r#"admission webhook "gate.test" denied the request: spec.x: field is immutable"#, "admission policy denies"),
    ] {
        let world = world(&[], retrying(refused("Widget", &["a", "b"], message)));
        let [finding] = world.findings(SHOP) else { panic!("{:#?}", world.findings(SHOP)) };
        assert!(finding.message.contains(cause), "{}", finding.message);
        assert_eq!(finding.evidence[1], "The same goes for Widget/b.");
    }
}

#[test]
fn a_refusal_in_a_server_side_diff_is_reported_although_no_sync_starts() {
    let message = format!(
        "serverSideDiff error: error running server side apply in dryrun mode for resource StatefulSet/db: {IMMUTABLE}"
    );
    let resources = refused("StatefulSet", &["db"], "")["status"]["resources"].take();
    let conditions = json!([{ "type": "ComparisonError", "message": message }]);
    let status = json!({ "sync": { "status": "Unknown" }, "resources": resources, "conditions": conditions });
    assert_eq!(world(&[], json!({ "status": status })).codes(SHOP), [Code::SyncRefused]);
}

#[test]
fn an_untrusted_app_gets_no_command_for_an_object_that_is_not_its_own() {
    let world = world(&[], refused("StatefulSet", &["db"], IMMUTABLE).with("/metadata/namespace", "tenant"));
    let finding = world.finding("Application/tenant/shop", Code::SyncRefused);
    assert!(finding.object.kind == "Application" && !finding.fix.contains("kubectl"), "{finding:#?}");
}

#[test]
fn a_stateful_set_that_could_not_be_created_again_or_adopt_its_pods_is_not_to_be_deleted() {
    let fix_of = |world: &World| world.finding(SHOP, Code::SyncRefused).fix.clone();
    for other in ["spec.template.spec.containers[0].image: Required value", "spec.selector: Invalid value: {}"] {
        let several = IMMUTABLE.replace("invalid: ", &format!("invalid: [{other}, "));
        assert!(!fix_of(&world(&[], refused("StatefulSet", &["db"], &several))).contains("kubectl delete"));
    }
    let mut world = world(&[], refused("StatefulSet", &["db"], IMMUTABLE));
    world.put(stateful_set("db").with("/spec/selector/matchLabels/chart", "db-1.0.0"));
    assert!(fix_of(&world).starts_with("Restore the earlier selector"));
}

#[test]
fn what_a_policy_says_about_a_secret_is_not_quoted() {
    let denial = r#"admission webhook "gate.test" denied the request: password hunter2 is too short"#;
    let failure = |kind| refused(kind, &["db"], denial).with("/status/operationState/message", denial);
    assert!(!format!("{:?}", world(&[], failure("Secret")).findings(SHOP)).contains("hunter2"));
    assert!(world(&[], failure("Widget")).finding(SHOP, Code::SyncRefused).evidence[0].ends_with("too short"));
}
