//! Rotations through the real Secrets Store CSI driver, on a real kubelet. Run by `make e2e-csi`.

mod driver;
mod provider;

use tempfile::TempDir;

use crate::support::*;

/// A namespace with the class `db`, and two pods of [`WEB`] that mount it.
struct Shop {
    ns: Namespace,
    vault: TempDir,
}

impl Shop {
    fn new(has_secret: bool, workload: Value) -> Self {
        let ns = Namespace::on(&driver::cluster());
        let shop = Self { vault: ns.cluster.scratch(), ns };
        shop.write("first");
        let parameters = json!({"folder": shop.vault.path(), "objects": "- objectName: password"});
        let class = provider_class("db", &["password"]).with("/spec/provider", driver::PROVIDER);
        let class = if has_secret { class } else { class.with("/spec/secretObjects", json!([])) };
        shop.ns.apply(class.with("/spec/parameters", parameters));
        let copy_file = json!(["sh", "-c", "cp /mnt/vault/password /at-start; exec sleep 86400"]);
        let workload = mounting_class(workload, "db").pod_spec("/volumes/0/csi/readOnly", true);
        shop.ns.deploy(workload.replicas(2).pod_spec("/containers/0/command", copy_file));
        shop
    }

    fn write(&self, password: &str) {
        std::fs::write(self.vault.path().join("password"), password).unwrap();
    }

    /// Writes the vault, and returns a time for `--since`.
    fn rotate(&self) -> String {
        let_timestamps_advance();
        let since = now();
        self.write("second");
        since
    }

    /// Waits until the pod's file has `password`. A changed pod makes the kubelet call the driver now, and not within
    /// its usual 90 seconds.
    fn refresh(&self, pod: &Value, password: &str) {
        eventually("the driver to rotate the file", || {
            self.ns.annotate(&pod.id(), "sync", now());
            let file = self.ns.kubectl(&["exec", pod.name(), "--", "cat", "/mnt/vault/password"]).stdout;
            if file == password { Ok(()) } else { Err(file) }
        });
    }

    fn rotation(&self, since: &str, flags: &[&str]) -> Output {
        self.ns.syncproof(&[&["rotation", "vault/files/password", "-o", "json", "--since", since], flags].concat())
    }

    #[track_caller]
    fn assert_states(&self, since: &str, expected: [&str; 2]) -> Value {
        let answer = self.rotation(since, &[]).exits(1).json();
        assert_eq!(Vec::from_iter(answer.items("/readers").iter().map(|it| it.text("/state"))), expected, "{answer:#}");
        answer
    }

    /// What each container printed for the shell word `word`.
    fn values(&self, word: &str) -> Vec<String> {
        let read =
            |pod: &Value| self.ns.kubectl(&["exec", pod.name(), "--", "sh", "-c", &format!("printf {word}")]).ok();
        self.ns.wait_rolled_out(WEB);
        self.ns.pods(WEB).iter().map(read).collect()
    }

    /// Lets the driver fetch the same version again for each new pod, which must restart nothing.
    fn assert_one_restart(&self) {
        self.ns.wait_restarted(WEB, 1);
        self.ns.pods(WEB).iter().for_each(|pod| self.refresh(pod, "second"));
        self.ns.barrier();
        assert_eq!(self.ns.restarts(WEB), 1);
    }
}

#[test]
#[ignore = "needs the real CSI driver: make e2e-csi"]
fn a_synced_secret_gives_one_restart_and_is_safe_only_after_it() {
    let shop = Shop::new(true, web().opted_in());
    let (ns, old) = (&shop.ns, shop.ns.pods(WEB));
    let _operator = ns.operator();
    ns.wait_ready(WEB);
    let since = shop.rotate();
    shop.assert_states(&since, ["old"; 2]);

    shop.refresh(&old[0], "second");
    ns.wait_for(DB, "to be synced", |secret| secret["data"]["password"] == base64("second"));
    shop.assert_states(&since, ["old"; 2]);
    ns.annotate(&old[1].id(), "sync", now());
    shop.rotation(&since, &["--timeout=170s"]).ok();
    assert_eq!(shop.values("$PASSWORD"), ["second"; 2]);
    shop.assert_one_restart();
    // The driver sets the Secret's owners some seconds after each of its writes, which is no new value.
    ns.wait_for(DB, "to have an owner", |secret| !secret.items("/metadata/ownerReferences").is_empty());
    shop.rotation(&since, &["--timeout=20s"]).ok();
}

#[test]
#[ignore = "needs the real CSI driver: make e2e-csi"]
fn files_alone_give_one_restart_and_are_safe_only_after_it() {
    let shop = Shop::new(false, deployment("web").opted_in().annotation("syncproof.dev/pause", "true"));
    let (ns, old) = (&shop.ns, shop.ns.pods(WEB));
    let _operator = ns.operator_with(&["--enable-csi-integration"]);
    ns.wait_ready(WEB);
    let since = shop.rotate();
    shop.assert_states(&since, ["old"; 2]);

    old.iter().for_each(|pod| shop.refresh(pod, "second"));
    ns.wait_finding(WEB, "RestartHeld");
    assert!(shop.assert_states(&since, ["unknown"; 2]).text("/readers/0/next").contains("is held"));
    assert_eq!(shop.values("$(cat /at-start)"), ["first"; 2]);
    shop.rotation(&since, &["--reloads-files"]).ok();

    ns.annotate(WEB, "syncproof.dev/pause", Value::Null);
    shop.rotation(&since, &["--timeout=170s"]).ok();
    assert_eq!(shop.values("$(cat /at-start)"), ["second"; 2]);
    shop.assert_one_restart();
}

#[test]
#[ignore = "needs the real CSI driver: make e2e-csi"]
fn without_the_operator_a_synced_secret_is_restarted_by_hand_once() {
    let shop = Shop::new(true, web());
    let (ns, since) = (&shop.ns, shop.rotate());
    ns.pods(WEB).iter().for_each(|pod| shop.refresh(pod, "second"));
    ns.wait_for(DB, "to be synced", |secret| secret["data"]["password"] == base64("second"));
    let answer = shop.assert_states(&since, ["old"; 2]);
    next_commands(&answer).into_iter().for_each(|command| drop(ns.paste(command)));
    ns.wait_restarts(WEB, 1);
    assert_eq!(shop.values("$PASSWORD"), ["second"; 2]);
    ns.wait_for(DB, "to have an owner", |secret| !secret.items("/metadata/ownerReferences").is_empty());
    ns.wait_for(DB, "to be written again", |_| {
        ns.annotate(&ns.list("secretproviderclasspodstatus")[0].id(), "sync", now());
        !ns.syncproof(&["rotation", DB]).stdout.contains("current web")
    });
    let answer = shop.assert_states(&since, ["unknown"; 2]);
    assert!(next_commands(&answer).is_empty(), "{answer:#}");
    assert!(!ns.syncproof(&["scan", "-o", "json"]).stdout.contains("PodsRunOldConfig"));
}
