//! The commands, with `--destination-context` given several times.

use std::path::PathBuf;

use super::HOOK;
use crate::support::*;

/// Has the contexts `hub`, `spoke`, and `dead`, which nothing answers.
struct Terminal<'a> {
    fleet: &'a Fleet,
    kubeconfig: PathBuf,
    _port: tokio::net::TcpSocket,
}

impl<'a> Terminal<'a> {
    fn new(fleet: &'a Fleet) -> Self {
        let (hub, (port, address)) = (&*fleet.hub.cluster, closed_port());
        let kubeconfig =
            kubeconfig_of(&[("hub", hub), ("spoke", &fleet.spoke.cluster), ("dead", hub)], fleet.folder.path());
        let terminal = Self { fleet, kubeconfig, _port: port };
        terminal.edit(|all| all.with("/clusters/2/cluster/server", format!("https://{address}")));
        terminal
    }

    /// `spoke` among `contexts` is given with its name on the hub.
    fn run(&self, args: &[&str], contexts: &[&str]) -> Output {
        let name = &self.fleet.hub.name;
        let mut command = syncproof();
        command.args(args).args(["-n", name, "--argocd-namespaces", name, "--context=hub"]);
        for context in contexts {
            command.arg("--destination-context").arg(context.replace("spoke", &format!("{name}=spoke")));
        }
        command.env("KUBECONFIG", &self.kubeconfig).run()
    }

    fn edit(&self, edit: impl FnOnce(Value) -> Value) {
        let all: Value = serde_json::from_slice(&std::fs::read(&self.kubeconfig).unwrap()).unwrap();
        std::fs::write(&self.kubeconfig, edit(all).to_string()).unwrap();
    }

    fn paste(&self, line: &str) -> Output {
        self.fleet.hub.cluster.shell(line).env("KUBECONFIG", &self.kubeconfig).run()
    }
}

#[test]
fn scan_labels_each_finding_and_names_every_app_that_it_could_not_reach() {
    let fleet = Fleet::new();
    let (hub, terminal) = (&fleet.hub, Terminal::new(&fleet));
    fleet.app_with_hook_secret("shop");
    hub.app_with_hook_secret("local");
    let server = fleet.spoke.cluster.config().text("/clusters/0/cluster/server").to_owned();
    hub.apply(fleet.application("by-url").with("/spec/destination", json!({"server": server, "namespace": hub.name})));
    hub.apply(fleet.application("lost").with("/spec/destination/name", "dead"));
    (1..=7).for_each(|n| drop(hub.apply(fleet.application(&format!("far-{n}")).with("/spec/destination/name", "far"))));

    let output = terminal.run(&["scan"], &["dead", "spoke", "hub"]).exits(2);
    assert!(output.stderr.contains("dead could not be read"), "{output:#?}");
    let text = output.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "in app shop, in cluster spoke",
        "in app local, in cluster hub",
        "/lost): cannot reach",
        "/far-7): No --destination-context is given for far",
    ] {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
    assert!(!text.contains("by-url"), "{text}");

    let scanned = terminal.run(&["scan", "-o", "json"], &["spoke", "hub"]).exits(1).json();
    let findings = scanned.items("/problems").iter().map(|problem| &problem["cause"]["findings"][0]);
    let [on_hub, in_spoke] = Vec::from_iter(findings.filter(|finding| finding["code"] == HOOK))[..] else {
        panic!("{scanned:#}")
    };
    assert_eq!([on_hub.text("/cluster"), in_spoke.text("/cluster")], ["hub", "spoke"]);
    let explain = command_in(in_spoke, "syncproof pin").replace(" pin ", " explain app/");
    assert!(terminal.paste(&explain).exits(1).stdout.contains(fleet.spoke.pods("deployment/shop")[0].name()));
    for format in ["html", "sarif", "markdown"] {
        assert!(terminal.run(&["scan", "-o", format], &["spoke", "hub"]).exits(1).stdout.contains("in cluster spoke"));
    }

    let single = terminal.run(&["scan"], &["spoke"]).exits(1).stdout;
    assert!(single.contains("/local") && !single.contains("in cluster"), "{single}");
    for (target, found) in [("app/shop", "shop-admin"), ("app/local", "local-admin"), ("deploy/shop", "shop-admin")] {
        assert!(terminal.run(&["explain", target], &["dead", "spoke", "hub"]).exits(1).stdout.contains(found));
    }
    assert!(
        terminal
            .run(&["explain", "cm/kube-root-ca.crt"], &["spoke", "hub"])
            .exits(2)
            .stderr
            .contains("in spoke and hub")
    );
}

#[test]
fn a_command_uses_what_only_the_spokes_operator_knows() {
    let fleet = Fleet::new();
    let (spoke, terminal) = (&fleet.spoke, Terminal::new(&fleet));
    let token = |value| secret("token", &[("token", value)]).tracked_by("shop", spoke);
    spoke.apply_as("argocd-controller", token("first"));
    let app = fleet.application("shop").manages(&token("")).with("/status/sourceType", "Helm");
    fleet.hub.apply(app.clone().with("/status/operationState/finishedAt", now()));
    let home = Namespace::on(&spoke.cluster);
    let _operator = fleet.operator(&[&format!("--operator-namespace={}", home.name)]);
    home.wait_ready(&fleet.in_spoke("shop"));
    let_timestamps_advance();
    let started = now();
    spoke.apply_as("argocd-controller", token("second"));
    let again = app.with("/status/operationState/startedAt", started).with("/status/operationState/finishedAt", now());
    fleet.hub.apply(again.with("/status/reconciledAt", now()));
    home.wait_finding(&fleet.in_spoke("shop"), "SecretRegenerated");

    for command in [&["scan"][..], &["explain", "app/shop"]] {
        let stdout = terminal.run(command, &["spoke"]).exits(1).stdout;
        assert!(
            stdout.contains("SecretRegenerated") && stdout.contains("--context hub --destination-context spoke`"),
            "{stdout}"
        );
    }
    let alone = home.syncproof(&["scan"]).ok();
    assert!(alone.contains("/shop: On a hub"), "{alone}");
}

#[test]
fn rotation_is_safe_only_once_every_cluster_is() {
    let fleet = Fleet::new();
    let (hub, spoke, terminal) = (&fleet.hub, &fleet.spoke, Terminal::new(&fleet));
    hub.apply(external_secret("db"));
    // The spoke has the same vault entry under another name.
    spoke.apply(external_secret("copy").with("/spec/data", external_secret("db")["spec"]["data"].clone()));
    let clusters = [(hub, "db"), (spoke, "copy")];
    for (ns, name) in clusters {
        ns.refresh_external(name, "first", 0);
        ns.deploy(deployment("web").env_from(&format!("secret/{name}")));
    }
    let_timestamps_advance();
    clusters.iter().for_each(|(ns, name)| ns.refresh_external(name, "second", 0));
    let_timestamps_advance();

    let answer = terminal.run(&["rotation", DB, "-o", "json"], &["spoke"]).exits(1).json();
    let states = answer.items("/readers").iter().map(|reader| [reader.text("/cluster"), reader.text("/state")]);
    assert_eq!(Vec::from_iter(states), [["spoke", "old"], ["hub", "old"]]);
    next_commands(&answer).iter().for_each(|command| drop(terminal.paste(command).ok()));
    let safe = terminal.run(&["rotation", DB, "--timeout=80s"], &["spoke"]).ok();
    assert!(safe.contains("Only these clusters were checked: spoke, hub."), "{safe}");
    assert_eq!(clusters.map(|(ns, _)| ns.restarts(WEB)), [1, 1]);

    assert!(terminal.run(&["rotation", DB], &["spoke", "dead"]).exits(1).stdout.contains("Cluster dead: cannot reach"));
    spoke.apply(secret("only-here", &[("k", "v")]));
    assert!(
        terminal.run(&["rotation", "secret/only-here"], &["spoke"]).ok().contains("Cluster hub: there is no Secret")
    );
    terminal.run(&["rotation", "secret/nowhere"], &["spoke"]).exits(2);
}

#[test]
fn rotation_looks_in_the_spokes_namespace_and_needs_no_access_to_the_hub() {
    let fleet = Fleet::new();
    let (hub, spoke, terminal) = (&fleet.hub, &fleet.spoke, Terminal::new(&fleet));
    let rotation = |more: &str| terminal.paste(&format!("syncproof rotation {DB} --destination-context spoke {more}"));
    hub.apply(db_secret());
    terminal.edit(|all| all.with("/contexts/0/context/namespace", hub.name.as_str()));
    assert!(rotation("").exits(2).stderr.contains("in namespace default"));
    assert!(rotation("--destination-context hub").exits(2).stderr.contains("different namespaces"));
    assert!(rotation(&format!("-n {}", hub.name)).exits(2).stderr.contains("Cluster spoke: there is no Secret"));

    spoke.apply(db_secret());
    terminal
        .edit(|all| all.with("/contexts/1/context/namespace", hub.name.as_str()).with("/users/0/user/as", "nobody"));
    assert!(rotation("").ok().contains("The hub, hub, is left out"));
    rotation("--destination-context hub").exits(1);
}

#[test]
fn scan_of_argo_cds_namespace_follows_its_apps_into_the_spoke() {
    let fleet = Fleet::new();
    let (argocd, terminal) = (Namespace::on(&fleet.hub.cluster), Terminal::new(&fleet));
    let [hook, consumer] = fleet.spoke.hook_secret_and_consumer("shop");
    argocd.apply(
        fleet.application("shop").with("/metadata/namespace", argocd.name.as_str()).runs_hook(&hook).manages(&consumer),
    );
    let (home, cluster) = (&argocd.name, &fleet.hub.name);
    let flags = format!("-n {home} --argocd-namespaces {home} --destination-context");
    assert!(terminal.paste(&format!("syncproof scan {flags} {cluster}=spoke")).exits(1).stdout.contains(HOOK));

    argocd.apply(application("local", &argocd));
    for (app, context, error) in [
        ("shop", "hub", "and not to hub"),
        ("local", "spoke", "Leave out --destination-context"),
        ("local", "in-cluster=spoke", "which --context names"),
        ("shop", &format!("{cluster}=typo"), "--destination-context: cannot load"),
    ] {
        let stderr = terminal.paste(&format!("syncproof sync {app} {flags} {context}")).exits(2).stderr;
        assert!(stderr.contains(error) && !stderr.contains("Pass --kubeconfig"), "{stderr}");
    }
}
