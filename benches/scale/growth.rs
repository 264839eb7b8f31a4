//! Measures single operations at one and at ten times the size.

use std::time::Duration;

use futures::StreamExt;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use crate::api::until;
use crate::builders::json::{JsonExt, seconds_ago};
use crate::builders::objects::{Fixture, config_map, deployment, object, secret};
use crate::dump;
use crate::manifests::{self, APP, TEAM, tracked};
use crate::measure::{Bench, percentile};
use crate::operator::Operator;
use crate::rows::print_row;
use crate::test_cluster::collection;

const SAMPLES: usize = 9;

pub async fn run(bench: &Bench) {
    print_growth("scan -f, workloads in one app", "s", [300, 3000].map(|size| (size, scan_app(bench, size))));
    let (small, large) = (app_updates(bench, 500).await, app_updates(bench, 5000).await);
    print_growth("app compared, resources", "ms of CPU", [(500, small[0]), (5000, large[0])]);
    print_growth("app changed, resources", "ms of CPU", [(500, small[1]), (5000, large[1])]);
    let (small, large) = (named_lists(bench, 300).await, named_lists(bench, 3000).await);
    print_growth("Secret changed, named lists", "ms of CPU", [(300, small), (3000, large)]);
    namespaces(bench).await;
}

fn print_growth(row: &str, unit: &str, [(few, small), (many, large)]: [(usize, f64); 2]) {
    print_row(
        row,
        "syncproof",
        format!("{small:.2} at {few}, {large:.2} at {many} ({unit}): {:.1} times", large / small),
    );
}

/// An Application and its objects: `workloads` Deployments with an init container, a Secret for each, and `config_maps`
/// ConfigMaps. The Application comes last.
fn large_app(team: &str, workloads: usize, config_maps: usize) -> Vec<Value> {
    let workload = |n: usize| {
        let image = format!("registry.test/app-{n}:1.0");
        let workload = deployment(&format!("app-{n}")).image(&image).env_from(&format!("secret/app-{n}"));
        [
            secret(&format!("app-{n}"), &[("k", "0")]),
            workload.pod_spec_item("/initContainers", json!({ "name": "migrate", "image": image })),
        ]
    };
    let members =
        (0..workloads).flat_map(workload).chain((0..config_maps).map(|n| config_map(&format!("app-{n}"), &[])));
    let mut objects: Vec<Value> =
        members.map(|it| tracked(it).with("/metadata/namespace", format!("team-{TEAM}"))).collect();
    // With a result for each resource, the Application would exceed etcd's size limit.
    objects.push(manifests::application(&objects).with("/status/operationState/syncResult/resources", json!([])));
    serde_json::from_str(&json!(objects).to_string().replace(TEAM, team).replace(APP, team)).unwrap()
}

fn scan_app(bench: &Bench, workloads: usize) -> f64 {
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": large_app("dump", workloads, 0) }).to_string();
    let file = bench.folder.join("app.json");
    let scan = |_| {
        std::fs::write(&file, &list).unwrap();
        dump::scan(bench, &file).0
    };
    percentile(&Vec::from_iter((0..SAMPLES).map(scan)), 50)
}

/// The cost of an update of `reconciledAt`, and of one that makes a resource OutOfSync or Synced.
async fn app_updates(bench: &Bench, resources: usize) -> [f64; 2] {
    let objects = large_app(&resources.to_string(), resources / 5, resources * 3 / 5);
    let operator = start_on(bench, &format!("team-{resources}"), &objects).await;
    let app = &objects[objects.len() - 1];
    let path = format!("{}/{}", collection(app), app.name());
    let update =
        |field: &str, value: Value| (path.clone(), json!([{ "op": "replace", "path": field, "value": value }]));
    let compared = |turn: usize| update("/status/reconciledAt", seconds_ago(-(turn as i64)).into());
    let changed = |turn: usize| update("/status/resources/1/status", ["OutOfSync", "Synced"][turn % 2].into());
    let costs = [cost_of(bench, &operator, compared).await, cost_of(bench, &operator, changed).await];
    bench.api.send("DELETE", &path, &Value::Null).await;
    costs
}

/// The cost of one Secret's change, including the restart. Each Deployment names its own Secret in a Reloader list.
async fn named_lists(bench: &Bench, workloads: usize) -> f64 {
    let namespace = format!("lists-{workloads}");
    let pair = |n: usize| {
        let name = format!("app-{n}.tls");
        [
            secret(&name, &[("k", "0")]),
            deployment(&format!("app-{n}")).annotation("secret.reloader.stakater.com/reload", &name),
        ]
    };
    let objects: Vec<Value> =
        (0..workloads).flat_map(pair).map(|it| it.with("/metadata/namespace", &*namespace)).collect();
    let operator = start_on(bench, &namespace, &objects).await;
    let rotation = |turn| {
        (format!("/api/v1/namespaces/{namespace}/secrets/app-{turn}.tls"), json!({ "stringData": { "k": "1" } }))
    };
    cost_of(bench, &operator, rotation).await
}

async fn namespaces(bench: &Bench) {
    let names: Vec<String> = (0..100).map(|n| format!("empty-{n}")).collect();
    for name in &names {
        bench.api.send("POST", "/api/v1/namespaces", &object("Namespace", name)).await;
    }
    // The operator inherits this limit.
    setrlimit(Resource::Nofile, Rlimit { current: Some(1024), ..getrlimit(Resource::Nofile) }).unwrap();
    for count in [10, 100] {
        let (operator, ready) = bench.start(&[&format!("--namespaces={}", names[..count].join(","))]).await;
        // Long enough for every watch to be renewed.
        let (cpu, idle) = (operator.process().cpu_time(), Duration::from_secs(60));
        tokio::time::sleep(idle).await;
        let share = 100.0 * (operator.process().cpu_time() - cpu).div_duration_f64(idle);
        let (peak, files) = (operator.peak_memory(), operator.process().open_files());
        let figures = format!("{peak:.1} MiB, {files} open files, ready in {ready:.1} s, {share:.2}% of a core");
        print_row(&format!("{count} empty namespaces"), "syncproof", figures);
    }
}

/// Creates the namespace and the objects, and returns an operator that has settled on them.
async fn start_on(bench: &Bench, namespace: &str, objects: &[Value]) -> Operator {
    bench.api.send("POST", "/api/v1/namespaces", &object("Namespace", namespace)).await;
    let create = async |object: &Value| drop(bench.api.send("POST", &collection(object), object).await);
    futures::stream::iter(objects).for_each_concurrent(4, create).await;
    let scope = format!("--namespaces={namespace},argocd");
    let (operator, _) = bench.start(&[&scope, "--leader-elect=false", "--reports-per-second=1000"]).await;
    bench.wait_for_writes_to_end().await;
    operator
}

/// The median CPU time that the operator spends on one patch, in milliseconds. `patch` gives its path and its body.
async fn cost_of(bench: &Bench, operator: &Operator, patch: impl Fn(usize) -> (String, Value)) -> f64 {
    let cpu_time_once_idle = async || {
        let mut last = operator.process().cpu_time();
        let is_idle = async || {
            // A report is written at most once a second.
            tokio::time::sleep(Duration::from_millis(1200)).await;
            let before = std::mem::replace(&mut last, operator.process().cpu_time());
            last - before < Duration::from_millis(1)
        };
        until("the operator to be idle", Duration::ZERO, is_idle).await;
        last
    };
    let (mut before, mut samples) = (cpu_time_once_idle().await, Vec::new());
    for (path, body) in (0..SAMPLES).map(patch) {
        bench.api.send("PATCH", &path, &body).await;
        let after = cpu_time_once_idle().await;
        samples.push((after - std::mem::replace(&mut before, after)).as_secs_f64() * 1000.0);
    }
    percentile(&samples, 50)
}
