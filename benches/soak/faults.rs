//! The faults. Each strikes in the middle of a round's rotations, and is mended before the round is counted.

use std::thread::sleep;
use std::time::Duration;

use crate::proxy::{self, Injected, Weather};
use crate::support::*;
use crate::{Soak, fleet, lab};

pub type Fault = (&'static str, fn(&mut Soak, &[usize]));

pub const ENDING: [Fault; 2] = [("the leader is killed", kill), ("the leader is told to stop", terminate)];

/// Both processes live through these, so that a leak would show.
pub const SURVIVED: [Fault; 10] = [
    ("429s, 500s, conflicts and dropped connections", bad_weather),
    ("the leader is frozen", freeze),
    ("watches expire", expire),
    ("the new leader cannot watch Secrets", stale_successor),
    ("the API server restarts", restart_api_server),
    ("watches lag", lag),
    ("a CRD is removed", remove_crd),
    ("permissions are revoked", revoke),
    ("a namespace is deleted", delete_namespace),
    ("the reports' CRD is removed", remove_reports),
];

/// How long a fault lasts that nothing else ends.
const A_WHILE: Duration = Duration::from_secs(2);

fn halves(batch: &[usize]) -> (&[usize], &[usize]) {
    batch.split_at(batch.len() / 2)
}

/// Grants all that the operator needs here, but for one resource.
pub fn grant(ns: &Namespace, but: &str) {
    let resources = "secrets configmaps pods persistentvolumeclaims events namespaces nodes deployments replicasets \
        statefulsets daemonsets jobs cronjobs leases driftreports driftreports/status applications appprojects rollouts \
        azurekeyvaultsecrets externalsecrets secretproviderclasses secretproviderclasspodstatuses";
    let resources: Vec<&str> = resources.split(' ').filter(|resource| *resource != but).collect();
    let rules = json!([{ "apiGroups": ["*"], "resources": resources, "verbs": ["*"] }]);
    ns.apply(object("ClusterRole", proxy::USER).with("/rules", rules));
    let binding = object("ClusterRoleBinding", proxy::USER)
        .with("/roleRef", json!({ "kind": "ClusterRole", "name": proxy::USER }))
        .with("/subjects", json!([{ "kind": "User", "name": proxy::USER }]));
    ns.apply(binding);
}

fn kill(soak: &mut Soak, batch: &[usize]) {
    let (leader, (before, after)) = (soak.leader(), halves(batch));
    // Its last restarts are in no report.
    soak.replicas[leader].proxy.state().weather.broken = Some("/status");
    soak.rotate(before);
    sleep(A_WHILE / 4);
    soak.replicas[leader].operator.kill();
    soak.rotate(after);
    soak.set_weather(Weather::default());
    soak.replicas[leader].start_again();
}

fn terminate(soak: &mut Soak, batch: &[usize]) {
    let (leader, (before, after)) = (soak.leader(), halves(batch));
    soak.rotate(before);
    assert_eq!(soak.replicas[leader].operator.terminate(), Some(0));
    soak.rotate(after);
    soak.replicas[leader].start_again();
}

fn bad_weather(soak: &mut Soak, batch: &[usize]) {
    let (before, after) = halves(batch);
    soak.set_weather(Weather { faults: 30, ..Weather::default() });
    soak.rotate(before);
    soak.end_watches(Injected::WatchDropped);
    sleep(A_WHILE);
    soak.rotate(after);
    sleep(A_WHILE * 2);
}

/// It wakes up with decisions that its successor has made already.
fn freeze(soak: &mut Soak, batch: &[usize]) {
    let (leader, (before, after)) = (soak.leader(), halves(batch));
    soak.rotate(before);
    soak.replicas[leader].operator.freeze();
    soak.rotate(after);
    soak.wait_to_lead(1 - leader);
    sleep(A_WHILE / 2);
    soak.replicas[leader].operator.thaw();
}

fn expire(soak: &mut Soak, batch: &[usize]) {
    for part in batch.chunks(batch.len().div_ceil(2)) {
        soak.rotate(part);
        soak.end_watches(Injected::WatchExpired);
        sleep(A_WHILE / 2);
    }
}

/// The successor's Secrets are older than its reports, which looks like a change back to the old values.
fn stale_successor(soak: &mut Soak, batch: &[usize]) {
    let leader = soak.leader();
    let successor = soak.replicas[1 - leader].proxy.clone();
    successor.state().weather.broken = Some("/v1/secrets");
    successor.end_watches(Injected::WatchDropped);
    soak.rotate(batch);
    soak.fleet.count();
    soak.replicas[leader].operator.freeze();
    soak.wait_to_lead(1 - leader);
    sleep(A_WHILE);
    soak.replicas[leader].operator.thaw();
}

fn restart_api_server(soak: &mut Soak, batch: &[usize]) {
    let ((before, after), cluster) = (halves(batch), soak.home.cluster.clone());
    soak.rotate(before);
    lab::stop_api_server(cluster.kubeconfig().parent().unwrap())();
    // Its answer is no JSON, and so always an error.
    let readiness = || cluster.api.get("/readyz").unwrap_err();
    eventually("the API server", || Some(readiness()).filter(|answer| answer.code == 200).ok_or("not ready".into()));
    soak.rotate(after);
}

fn lag(soak: &mut Soak, batch: &[usize]) {
    let resources = ["/deployments", "/driftreports", "/secrets", "/pods"];
    for (resource, part) in resources.into_iter().zip(batch.chunks(batch.len().div_ceil(resources.len()))) {
        soak.set_weather(Weather { stalled: Some(resource), ..Weather::default() });
        soak.rotate(part);
        sleep(A_WHILE);
    }
}

fn without_crd(soak: &mut Soak, name: &str, meanwhile: &[usize]) {
    let id = format!("customresourcedefinition/{name}");
    soak.home.delete(&id);
    soak.rotate(meanwhile);
    soak.home.wait_gone(&id);
    sleep(A_WHILE);
}

fn remove_crd(soak: &mut Soak, batch: &[usize]) {
    let (before, after) = halves(batch);
    without_crd(soak, "applications.argoproj.io", before);
    soak.home.cluster.install_neighbour_crd("application");
    soak.rotate(after);
    let name = format!("app-{}", soak.fleet.tally.rotations);
    soak.home.apply(application(&name, &soak.home));
    soak.home.wait_baseline(&format!("application/{name}"));
}

/// That loses the baselines, as it is meant to. It must restart nothing, and the next changes must count again.
fn remove_reports(soak: &mut Soak, batch: &[usize]) {
    without_crd(soak, "driftreports.syncproof.dev", &[]);
    soak.home.cluster.install_report_crd();
    soak.fleet.wait_for_reports();
    soak.rotate(batch);
}

fn revoke(soak: &mut Soak, batch: &[usize]) {
    let resources = ["secrets", "deployments", "driftreports/status"];
    for (resource, part) in resources.into_iter().zip(batch.chunks(batch.len().div_ceil(resources.len()))) {
        grant(&soak.home, resource);
        // An open watch outlasts its permission.
        soak.end_watches(Injected::WatchDropped);
        soak.rotate(part);
        sleep(A_WHILE);
    }
    grant(&soak.home, "");
}

/// It goes while its workloads restart, and from then on takes no new report.
fn delete_namespace(soak: &mut Soak, batch: &[usize]) {
    let (doomed, names) = (Namespace::on(&soak.home.cluster), ["one", "two", "three"]);
    names.iter().for_each(|name| fleet::install(&doomed, name));
    names.iter().for_each(|name| drop(doomed.wait_baseline(&format!("deployment/{name}"))));
    names.iter().for_each(|name| drop(doomed.set_key(&format!("secret/{name}"), "password", "last")));
    let id = format!("namespace/{}", doomed.name);
    doomed.delete(&id);
    doomed.delete(&doomed.report_id("deployment/one"));
    soak.rotate(batch);
    doomed.wait_gone(&id);
}
