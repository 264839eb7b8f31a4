//! The operator with `--argocd-server`, against a server that answers as Argo CD's does. `real::renders` has the real
//! one.

use std::io::Write;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::support::*;

const SHOP: &str = "application/shop";
const NEXT: &str = "9b1e22c04d6f8a3b5c7d9e0f1a2b3c4d5e6f7a8b";

#[derive(Default)]
struct Server {
    /// What a new render gives, and what the controller has compared.
    fresh: Vec<Value>,
    cached: Vec<Value>,
    hangs: bool,
    requests: Vec<String>,
}

fn settings(mode: &str) -> Value {
    config_map("settings", &[("mode", mode)])
}

fn hook(version: &str) -> Value {
    job("migrate").helm_hook().pod_spec("/containers/0/args", json!([version]))
}

fn start(ns: &Namespace, token: &str, flags: &[&str]) -> (Arc<Mutex<Server>>, Operator) {
    let server = Arc::new(Mutex::new(Server {
        fresh: vec![settings("old"), hook("1")],
        cached: vec![settings("old")],
        ..Server::default()
    }));
    let state = server.clone();
    let address = serve(move |mut stream| {
        let (request, mut server) = (Request::read(&mut stream), state.lock());
        server.requests.push(request.target.clone());
        let (status, body) = match request.target.contains("/manifests?") {
            _ if server.hangs => return std::mem::forget(stream),
            _ if request.header("authorization") != "Bearer right" => (401, json!({"message": "invalid session"})),
            true => (200, json!({"manifests": Vec::from_iter(server.fresh.iter().map(Value::to_string))})),
            false => (
                200,
                json!({"items": Vec::from_iter(server.cached.iter().map(|it| json!({"targetState": it.to_string()})))}),
            ),
        };
        let _ = stream.write_all(&response(status, &[], body.to_string().as_bytes()));
    });
    let token_file = ns.cluster.kubeconfig().with_file_name(format!("token-{}", ns.name));
    std::fs::write(&token_file, format!("{token}\n")).unwrap();
    let app = application("shop", ns).manages(&settings("old")).annotation("syncproof.dev/repair", "run-hooks");
    ns.apply(app.with("/spec/syncPolicy/automated/selfHeal", true));
    let api = [format!("--argocd-server=http://{address}"), format!("--argocd-token-file={}", token_file.display())];
    (server, ns.operator_with(&[&[&*api[0], &api[1]], flags].concat()))
}

#[track_caller]
fn compare(ns: &Namespace, revision: &str) -> Value {
    ns.patch(SHOP, json!({"status": {"sync": {"revision": revision}, "reconciledAt": now()}}));
    ns.wait_report(SHOP, "to have a render check", |it| it["status"]["internal"]["render"]["revisions"][0] == revision)
}

#[test]
fn hooks_run_only_after_the_commit_that_changed_one_and_no_request_refreshes() {
    let ns = Namespace::new();
    let (server, _operator) = start(&ns, "right", &["--repair=run-hooks"]);
    compare(&ns, REVISION);
    compare(&ns, NEXT);
    ns.wait_cleared(SHOP, "RevisionUnconfirmed");
    ns.barrier();
    assert!(ns.get(SHOP)["operation"].is_null());

    server.lock().fresh[1] = hook("hunter2");
    compare(&ns, &NEXT.replace('9', "8"));
    assert!(ns.wait_finding(SHOP, "HookPending").text("/message").contains("Job/migrate"));
    assert!(!ns.report(SHOP).unwrap().to_string().contains("hunter2"));
    ns.finish_sync(SHOP, "Succeeded");
    ns.wait_cleared(SHOP, "HookPending");

    // For each of three revisions: the cached render, and two new ones.
    let requests = server.lock().requests.join("\n").to_lowercase();
    assert_eq!(requests.lines().count(), 9, "{requests}");
    assert!(!requests.contains("nocache") && !requests.contains("refresh"), "{requests}");
}

#[test]
fn a_stale_render_is_reported_until_the_pasted_refresh_has_replaced_it() {
    let ns = Namespace::new();
    let (server, _operator) = start(&ns, "right", &[]);
    compare(&ns, REVISION);
    server.lock().fresh[0] = settings("new");
    compare(&ns, NEXT);
    let finding = ns.wait_finding(SHOP, "RenderStale");
    assert!(finding.text("/message").contains("ConfigMap/settings differs in key mode"), "{finding:#}");

    ns.paste(&format!("{} --no-wait", command_in(&finding, "syncproof refresh")));
    assert_eq!(ns.get(SHOP)["metadata"]["annotations"]["argocd.argoproj.io/refresh"], "hard");
    server.lock().cached[0] = settings("new");
    ns.patch(SHOP, json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": null}}, "status": {"reconciledAt": seconds_ago(-1)}}));
    ns.wait_cleared(SHOP, "RenderStale");
}

#[test]
fn a_refused_token_is_unknown_and_a_server_that_hangs_delays_no_restart() {
    let ns = Namespace::new();
    let (server, _operator) = start(&ns, "hunter2", &[]);
    let report =
        ns.wait_report(SHOP, "to be Unknown", |it| it.condition("RolloutUnproven") == ("Unknown", "NotRendered"));
    assert!(report.to_string().contains("401") && !report.to_string().contains("hunter2"), "{report:#}");

    *server.lock() = Server { hangs: true, ..Server::default() };
    ns.patch(SHOP, json!({"status": {"sync": {"revision": NEXT}}}));
    eventually("a request", || server.lock().requests.pop().ok_or("none".into()));
    ns.barrier();
}
