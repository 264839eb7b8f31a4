//! Faults in one namespace. The other namespaces' restarts are counted while the fault still lasts.

use crate::Soak;
use crate::support::*;

/// More than `--max-concurrent-rollouts`.
const WORKLOADS: usize = 24;

/// A namespace whose workloads all read [`DB`], and have their baselines.
fn tenant(soak: &Soak) -> Namespace {
    let ns = Namespace::on(&soak.namespace.cluster);
    ns.apply(db_secret());
    let ids: Vec<String> =
        (0..WORKLOADS).map(|n| ns.apply(deployment(&format!("app-{n}")).opted_in().env_from(DB)).id()).collect();
    for id in &ids {
        ns.wait_rolled_out(id);
        ns.wait_ready(id);
    }
    ns
}

fn rotate_others_and_delete(soak: &mut Soak, batch: &[usize], ns: &Namespace) {
    ns.set_key(DB, "password", "second");
    ns.wait_report("deployment/app-0", "to show the change", |report| !report.is_ready());
    soak.rotate(batch);
    soak.workloads.count_restarts();
    let id = format!("namespace/{}", ns.name);
    ns.delete(&id);
    ns.wait_gone(&id);
}

/// Rollouts that never finish, and a list of patterns that would take hundreds of megabytes to compile.
pub fn break_workloads(soak: &mut Soak, batch: &[usize]) {
    let ns = tenant(soak);
    ns.simulate("", Pods::Unready);
    let patterns = ["(.?){900}x"; 600].join(",");
    let id = ns.apply(deployment("odd").replicas(0).annotation("secret.reloader.stakater.com/reload", &patterns)).id();
    ns.wait_finding(&id, "AnnotationInvalid");
    rotate_others_and_delete(soak, batch, &ns);
}

pub fn hang_webhook(soak: &mut Soak, batch: &[usize]) {
    let (ns, silent) = (tenant(soak), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let webhook = json!({
        "name": "silent.example.test",
        "clientConfig": { "url": format!("https://{}/", silent.local_addr().unwrap()) },
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": ns.name } },
        "rules": [{ "apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["deployments"] }],
    });
    let path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    ns.cluster.api.post(path, &json!({ "metadata": { "name": ns.name }, "webhooks": [webhook] })).unwrap();
    rotate_others_and_delete(soak, batch, &ns);
    ns.cluster.api.delete(&format!("{path}/{}", ns.name), &json!({})).unwrap();
}
