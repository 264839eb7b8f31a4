//! Restarts for files that the Secrets Store CSI driver mounts. The tests simulate the driver's writes.

use super::table::on_template;
use super::*;
use crate::support::*;

const CSI_VOLUME: &str = "vault";

fn mounting(workload: Value, containers: &str) -> Value {
    let csi = json!({"driver": "secrets-store.csi.k8s.io", "readOnly": true, "volumeAttributes": {"secretProviderClass": "vault"}});
    let mounter =
        json!({"name": "mounter", "image": IMAGE, "volumeMounts": [{"name": CSI_VOLUME, "mountPath": "/vault"}]});
    workload.pod_spec_item("/volumes", json!({"name": CSI_VOLUME, "csi": csi})).pod_spec_item(containers, mounter)
}

pub fn provider_class() -> Value {
    object("SecretProviderClass", "vault").with("/spec/provider", "azure")
}

/// Reports `version` for each pod of a workload.
fn mount(ns: &Namespace, id: &str, version: &str) {
    let pods = eventually("a pod", || {
        let pods = ns.pods(id);
        if pods.is_empty() { Err("none".into()) } else { Ok(pods) }
    });
    pods.iter().for_each(|pod| ns.report_mount(pod, "vault", version));
}

#[test]
fn each_rotation_restarts_once_however_many_pods_report_it() {
    let ns = Namespace::new();
    ns.apply(provider_class());
    let app = |name: &str| mounting(deployment(name), "/containers");
    let restarted = [
        app("general").annotation(AUTO, "true").replicas(3),
        app("typed").annotation(CLASS_AUTO, "true"),
        on_template(app("named-on-template"), CLASSES, "vault"),
        mounting(deployment("init"), "/initContainers").annotation(CLASS_AUTO, "true"),
    ];
    let not_restarted = [
        app("excluded")
            .annotation(AUTO, "true")
            .annotation("secretproviderclasses.exclude.reloader.stakater.com/reload", "vault"),
        app("secrets-only").annotation(SECRET_AUTO, "true"),
    ];
    let all: Vec<String> = restarted.iter().chain(&not_restarted).map(|workload| ns.deploy(workload).id()).collect();
    all.iter().for_each(|id| mount(&ns, id, "1"));
    let _operator = ns.operator_with(&["--enable-csi-integration=true", "--reload-strategy=env-vars"]);

    for (count, version) in [(1, "2"), (2, "3")] {
        let status = ns.list("secretproviderclasspodstatus").remove(0);
        ns.patch(&status.id(), json!({"metadata": {"labels": {"only": "a-label"}}}));
        ns.barrier();
        all.iter().for_each(|id| mount(&ns, id, version));
        restarted.iter().for_each(|workload| ns.wait_restarted(&workload.id(), count));
        all.iter().for_each(|id| mount(&ns, id, version));
    }
    ns.barrier();
    assert_eq!(all.iter().map(|id| ns.restarts(id)).collect::<Vec<_>>(), [2, 2, 2, 2, 0, 0]);
    assert_eq!(
        ns.get("deployment/typed").text("/spec/template/spec/containers/1/env/0/name"),
        "STAKATER_VAULT_SECRETPROVIDERCLASS"
    );
}

#[test]
fn a_rotation_recreates_a_running_job() {
    let ns = Namespace::new();
    ns.apply(provider_class());
    ns.simulate("", Pods::Unready);
    let job = ns.apply(mounting(job("import"), "/containers").annotation(CLASS_AUTO, "true"));
    mount(&ns, "job/import", "1");
    let _operator = ns.operator_with(&["--enable-csi-integration"]);
    ns.wait_baseline("job/import");
    mount(&ns, "job/import", "2");
    ns.wait_for("job/import", "to be re-created", |now| now.uid() != job.uid());
}
