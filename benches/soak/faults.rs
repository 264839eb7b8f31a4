//! The faults. Each is injected during a round's rotations, and removed before the round's restarts are counted.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use crate::proxy::{self, Injected, ProxyFaults};
use crate::support::*;
use crate::{Soak, lab, tenants, workloads};

/// A description, and a function that injects the fault while it rotates a batch of workloads.
pub type Fault = (&'static str, fn(&mut Soak, &[usize]));

/// Faults that end the leader's process.
pub const FATAL: [Fault; 2] = [("the leader is killed", kill), ("the leader is told to stop", terminate)];

/// Faults that both processes survive, so that a memory leak can build up and be seen.
pub const NON_FATAL: [Fault; 14] = [
    ("429s, 500s, conflicts and dropped connections", fail_requests),
    ("the leader is frozen", freeze),
    ("watches expire", expire),
    ("the new leader cannot watch Secrets", stale_successor),
    ("the API server restarts", restart_api_server),
    ("watches lag", lag),
    ("a CRD is removed", remove_crd),
    ("permissions are revoked", revoke),
    ("a namespace is deleted", delete_namespace),
    ("the reports' CRD is removed", remove_reports),
    ("reports are deleted", delete_reports),
    ("etcd is restored", restore_etcd),
    ("a tenant's workloads are broken", tenants::break_workloads),
    ("a tenant's webhook hangs", tenants::hang_webhook),
];

/// The duration of a fault that has no natural end.
const FAULT_DURATION: Duration = Duration::from_secs(2);

fn halves(batch: &[usize]) -> (&[usize], &[usize]) {
    batch.split_at(batch.len() / 2)
}

/// Grants the operator every resource that it needs in this test, except the resource named `except`.
pub fn grant(ns: &Namespace, except: &str) {
    let resources = "secrets configmaps pods persistentvolumeclaims events namespaces nodes deployments replicasets \
        statefulsets daemonsets jobs cronjobs leases driftreports driftreports/status applications appprojects rollouts \
        azurekeyvaultsecrets externalsecrets secretproviderclasses secretproviderclasspodstatuses";
    let resources: Vec<&str> = resources.split(' ').filter(|resource| *resource != except).collect();
    let rules = json!([{ "apiGroups": ["*"], "resources": resources, "verbs": ["*"] }]);
    ns.apply(object("ClusterRole", proxy::USER).with("/rules", rules));
    let binding = object("ClusterRoleBinding", proxy::USER)
        .with("/roleRef", json!({ "kind": "ClusterRole", "name": proxy::USER }))
        .with("/subjects", json!([{ "kind": "User", "name": proxy::USER }]));
    ns.apply(binding);
}

fn kill(soak: &mut Soak, batch: &[usize]) {
    let (leader, (before, after)) = (soak.leader(), halves(batch));
    // Fail the leader's status writes, so that no report records its last restarts.
    soak.replicas[leader].proxy.state().faults.broken = Some("/status");
    soak.rotate(before);
    sleep(FAULT_DURATION / 4);
    soak.replicas[leader].operator.kill();
    soak.rotate(after);
    soak.set_proxy_faults(ProxyFaults::default());
    soak.replicas[leader].start_again();
}

fn terminate(soak: &mut Soak, batch: &[usize]) {
    let (leader, (before, after)) = (soak.leader(), halves(batch));
    soak.rotate(before);
    assert_eq!(soak.replicas[leader].operator.terminate(), Some(0));
    soak.rotate(after);
    soak.replicas[leader].start_again();
}

fn fail_requests(soak: &mut Soak, batch: &[usize]) {
    let (before, after) = halves(batch);
    soak.set_proxy_faults(ProxyFaults { fault_percent: 30, ..ProxyFaults::default() });
    soak.rotate(before);
    soak.end_watches(Injected::WatchDropped);
    sleep(FAULT_DURATION);
    soak.rotate(after);
    sleep(FAULT_DURATION * 2);
}

/// The frozen leader resumes with pending actions that its successor has already carried out.
fn freeze(soak: &mut Soak, batch: &[usize]) {
    let (leader, (before, after)) = (soak.leader(), halves(batch));
    soak.rotate(before);
    soak.replicas[leader].operator.freeze();
    soak.rotate(after);
    soak.wait_to_lead(1 - leader);
    sleep(FAULT_DURATION / 2);
    soak.replicas[leader].operator.thaw();
}

fn expire(soak: &mut Soak, batch: &[usize]) {
    for part in batch.chunks(batch.len().div_ceil(2)) {
        soak.rotate(part);
        soak.end_watches(Injected::WatchExpired);
        sleep(FAULT_DURATION / 2);
    }
}

/// The successor's cached Secrets are older than the reports, which looks like a change back to the old values.
fn stale_successor(soak: &mut Soak, batch: &[usize]) {
    let leader = soak.leader();
    let successor = soak.replicas[1 - leader].proxy.clone();
    successor.state().faults.broken = Some("/v1/secrets");
    successor.end_watches(Injected::WatchDropped);
    soak.rotate(batch);
    soak.workloads.count_restarts();
    soak.replicas[leader].operator.freeze();
    soak.wait_to_lead(1 - leader);
    sleep(FAULT_DURATION);
    soak.replicas[leader].operator.thaw();
}

fn restart_api_server(soak: &mut Soak, batch: &[usize]) {
    let ((before, after), cluster) = (halves(batch), soak.namespace.cluster.clone());
    soak.rotate(before);
    lab::stop_api_server(cluster.kubeconfig().parent().unwrap())();
    wait_for_api_server(&cluster);
    soak.rotate(after);
}

fn wait_for_api_server(cluster: &Cluster) {
    eventually("the API server", || {
        // The body of `/readyz` is not JSON, so `get` returns an error even for status 200.
        let response = cluster.api.get("/readyz").unwrap_err();
        if response.code == 200 { Ok(()) } else { Err("not ready".into()) }
    });
}

/// Takes a backup, makes more writes than the rotations will, and restores the backup. The rotations then get
/// resourceVersions that the replicas have already seen.
fn restore_etcd(soak: &mut Soak, batch: &[usize]) {
    let cluster = soak.namespace.cluster.clone();
    let folder = cluster.kubeconfig().parent().unwrap().to_owned();
    let while_stopped = |script: &str| {
        // The controller manager's informers would not notice the restore.
        let start_controllers = lab::stop(&folder, "kube-controller-manager", "KILL");
        let (start_api_server, start_etcd) = (lab::stop_api_server(&folder), lab::stop(&folder, "etcd", "TERM"));
        Command::new("sh").args(["-c", script]).current_dir(&folder).run().ok();
        start_etcd();
        start_api_server();
        wait_for_api_server(&cluster);
        start_controllers();
    };
    soak.workloads.wait_for_reports();
    while_stopped("cp -R etcd etcd-backup");
    soak.namespace.apply(secret("lost", &[("turn", "0")]));
    for turn in 0..200 + 10 * batch.len() {
        soak.namespace.set_key("secret/lost", "turn", &turn.to_string());
    }
    // A restart shows that the leader is watching again.
    soak.rotate(&batch[..1]);
    soak.workloads.count_restarts();
    while_stopped("rm -r etcd && mv etcd-backup etcd");
    soak.workloads.reload();
    soak.rotate(&batch[1..]);
}

fn delete_reports(soak: &mut Soak, batch: &[usize]) {
    soak.workloads.wait_for_reports();
    for index in &batch[1..] {
        soak.rotate(&[*index]);
        soak.workloads.delete_report(*index);
    }
    soak.rotate(&batch[..1]);
}

fn lag(soak: &mut Soak, batch: &[usize]) {
    let resources = ["/deployments", "/driftreports", "/secrets", "/pods"];
    for (resource, part) in resources.into_iter().zip(batch.chunks(batch.len().div_ceil(resources.len()))) {
        soak.set_proxy_faults(ProxyFaults { stalled: Some(resource), ..ProxyFaults::default() });
        soak.rotate(part);
        sleep(FAULT_DURATION);
    }
}

fn without_crd(soak: &mut Soak, name: &str, meanwhile: &[usize]) {
    let id = format!("customresourcedefinition/{name}");
    soak.namespace.delete(&id);
    soak.rotate(meanwhile);
    soak.namespace.wait_gone(&id);
    sleep(FAULT_DURATION);
}

fn remove_crd(soak: &mut Soak, batch: &[usize]) {
    let (before, after) = halves(batch);
    without_crd(soak, "applications.argoproj.io", before);
    soak.namespace.cluster.install_neighbour_crd("application");
    soak.rotate(after);
    let name = format!("app-{}", soak.workloads.counts.rotations);
    soak.namespace.apply(application(&name, &soak.namespace));
    soak.namespace.wait_baseline(&format!("application/{name}"));
}

/// The baselines are then only in memory.
fn remove_reports(soak: &mut Soak, batch: &[usize]) {
    let (before, after) = halves(batch);
    without_crd(soak, "driftreports.syncproof.dev", before);
    soak.namespace.cluster.install_report_crd();
    soak.rotate(after);
    soak.workloads.wait_for_reports();
}

fn revoke(soak: &mut Soak, batch: &[usize]) {
    let resources = ["secrets", "deployments", "driftreports/status"];
    for (resource, part) in resources.into_iter().zip(batch.chunks(batch.len().div_ceil(resources.len()))) {
        grant(&soak.namespace, resource);
        // Drop the watches, because an open watch keeps working after its permission is revoked.
        soak.end_watches(Injected::WatchDropped);
        soak.rotate(part);
        sleep(FAULT_DURATION);
    }
    grant(&soak.namespace, "");
}

/// Deletes a namespace while its workloads restart. The API server rejects new reports in a terminating namespace.
fn delete_namespace(soak: &mut Soak, batch: &[usize]) {
    let (ns, names) = (Namespace::on(&soak.namespace.cluster), ["one", "two", "three"]);
    for name in names {
        workloads::install(&ns, name);
    }
    for name in names {
        ns.wait_baseline(&format!("deployment/{name}"));
    }
    for name in names {
        ns.set_key(&format!("secret/{name}"), "password", "last");
    }
    let id = format!("namespace/{}", ns.name);
    ns.delete(&id);
    ns.delete(&ns.report_id("deployment/one"));
    soak.rotate(batch);
    ns.wait_gone(&id);
}
