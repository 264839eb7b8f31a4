//! `make demo`: stages incidents on a throw-away control plane and shows what syncproof finds and does.
//!
//! With a path as its argument, it also saves the page of `scan -o html` there.

#[path = "../../tests/cluster/support/mod.rs"]
mod support;

mod incidents;
mod show;

use support::{Cluster, Namespace, Run};

type Incident = fn(&Namespace);

/// Each incident, with the name of the namespace that it runs in.
const INCIDENTS: &[(&str, Incident)] = &[
    ("shop", incidents::poisoned_last_applied),
    ("security", incidents::hook_secret),
    ("orders", incidents::unproven_release),
    ("payments", incidents::rotation),
];

fn main() {
    show::heading("A throw-away cluster");
    show::say("Real: etcd, kube-apiserver, kube-controller-manager, kubectl and syncproof.");
    show::say(
        "Simulated: the status of pods (nothing runs in them), and the writes of Argo CD and the secret providers.",
    );
    let cluster = Cluster::private();

    let namespaces: Vec<_> = INCIDENTS.iter().map(|(name, _)| Namespace::named(&cluster, name)).collect();
    for (ns, (_, incident)) in namespaces.iter().zip(INCIDENTS) {
        incident(ns);
    }

    show::heading("The overview");
    show::kubectl(&namespaces[0], &["get", "drift", "-A"]);
    if let Some(path) = std::env::args_os().nth(1) {
        let trusted = Vec::from_iter(INCIDENTS.iter().map(|(name, _)| *name)).join(",");
        let scan = cluster.shell(&format!("syncproof scan -A --argocd-namespaces {trusted} -o html")).run().exits(1);
        std::fs::write(path, scan.stdout).expect("cannot save the page");
    }
    show::say("That is all. The cluster is removed now.");
}
