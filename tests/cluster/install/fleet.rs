//! Follows `docs/fleets.md` on two control planes, with the roles and the ApplicationSet in `deploy/fleet`.

use super::helm::{self, OPERATOR, Release};
use super::{in_repository, read};
use crate::support::*;

const SHOP: &str = "application/shop";

/// Does what the kubelet does for the Secret's volume.
fn mount(release: &Release) {
    let pod = release.home.get(OPERATOR)["spec"]["template"]["spec"].clone();
    let path = pod.text("/containers/0/volumeMounts/0/mountPath").strip_prefix("/etc/syncproof/").unwrap();
    let (folder, secret) = (release.folder.path().join(path), pod.text("/volumes/0/secret/secretName"));
    std::fs::create_dir_all(&folder).unwrap();
    for (key, value) in release.home.get(&format!("secret/{secret}"))["data"].as_object().unwrap() {
        std::fs::write(folder.join(key), from_base64(value.text(""))).unwrap();
    }
}

#[test]
fn the_page_installs_a_spoke_that_can_publish_reports_and_change_nothing_else() {
    let (hub, spoke) = (Cluster::private(), Cluster::spoke());
    let (argocd, folder) = (Namespace::named(&hub, "argocd"), hub.scratch());
    let contexts = kubeconfig_of(&[("hub", &hub), ("gke_shop_prod", &spoke)], folder.path());
    let page = read("docs/fleets.md");
    let steps = Vec::from_iter(page.split("   ```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()));
    let paste = |step: &str| {
        let mut shell = hub.shell(&format!("set -e\n{step}"));
        shell
            .env("KUBECONFIG", &contexts)
            .envs([("SPOKE", "gke_shop_prod"), ("ACCOUNT", "prod")])
            .current_dir(in_repository("."))
            .run()
            .ok()
    };
    steps.iter().for_each(|step| drop(paste(step)));

    let parameters = [(".nameNormalized", "prod"), (".name", "prod"), (".server", "https://prod.test")];
    let fill = |text: String, (name, value): &(&str, &str)| text.replace(&format!("{{{{ {name} }}}}"), value);
    let set: Value =
        serde_saphyr::from_str(&parameters.iter().fold(read("deploy/fleet/applicationset.yaml"), fill)).unwrap();
    let own = argocd.apply(object("Application", "").merged(set["spec"]["template"].clone()));
    let home = Namespace::named(&spoke, own.text("/spec/destination/namespace"));
    let ns = Namespace::on(&spoke);
    let values = own["spec"]["source"]["helm"]["valuesObject"].clone();
    let release = Release::install(&home, values.with("/namespaces", json!([ns.name])));
    mount(&release);

    let [hook, consumer] = ns.hook_secret_and_consumer("shop");
    let app = application("shop", &ns).with("/spec/destination", json!({"name": "prod", "namespace": ns.name}));
    argocd.apply(app.with("/status/controllerNamespace", "argocd").runs_hook(&hook).manages(&consumer));
    argocd.apply(config_map("argocd-cm", &[]));
    argocd.install_guard("deny");
    let operator = release.operator(&[]);
    argocd.wait_guarded(SHOP);
    argocd.wait_baseline(&own.id());
    home.wait_event(SHOP, "HookSecretRecreated");
    assert_eq!(operator.metric("syncproof_hub_up", &[]), Some(1.0));
    assert!(!operator.logs().contains("forbidden"), "{}", operator.logs());

    let as_spoke = Api::connect(&release.folder.path().join("hub/kubeconfig"));
    as_spoke.send("GET", &argocd.path("configmap/argocd-cm"), "application/json", &Value::Null).unwrap();
    for (method, id) in [("PUT", SHOP), ("DELETE", SHOP), ("GET", "secret"), ("GET", "configmap"), ("POST", "event")] {
        assert_eq!(as_spoke.send(method, &argocd.path(id), "application/json", &Value::Null).unwrap_err().code, 403);
    }

    // Deleting the account revokes its token.
    paste("kubectl --context hub -n syncproof-spokes delete serviceaccount prod");
    home.delete("secret/syncproof-hub");
    paste(&steps[1].replace("create namespace", "get namespace"));
    eventually("the old token to be refused", || {
        argocd.kubectl(&["delete", "drift", "--all"]).ok();
        if operator.metric("syncproof_hub_up", &[]) == Some(0.0) { Ok(()) } else { Err("it works".into()) }
    });
    mount(&release);
    argocd.wait_baseline(SHOP);
    operator.wait_metric("syncproof_hub_up", &[], Some(1.0));
}

#[test]
fn values_that_cannot_work_in_a_spoke_are_refused() {
    let spoke = json!({"hub": {"secretName": "hub"}, "argocd": {"localCluster": ["prod"]}});
    for (values, error) in [
        (json!({"hub": {"secretName": "hub"}}), "needs argocd.localCluster"),
        (json!({"hub": {"publishReports": true}}), "need hub.secretName"),
        (spoke.clone().with("/guard", "deny"), "no effect in a spoke"),
    ] {
        assert!(helm::template(&values).exits(1).stderr.contains(error), "{values}");
    }
    let role = helm::rendered("ClusterRole", &spoke.with("/repairs", json!(["last-applied"])));
    assert!(role.items("/rules").iter().all(|rule| rule["resources"] != json!(["applications"])));
}
