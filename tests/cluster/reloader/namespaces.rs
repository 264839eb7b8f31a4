//! Which namespaces the operator acts on.

use super::*;
use crate::support::*;

/// Rotates the Secret in each namespace, `served` last, and asserts that only the workloads in `served` restart.
fn assert_serves(served: &[&Namespace], others: &[&Namespace], value: &str) {
    let before: Vec<i64> = served.iter().chain(others).map(|ns| ns.restarts(WEB)).collect();
    served.iter().for_each(|ns| drop(ns.wait_ready(WEB)));
    others.iter().chain(served).for_each(|ns| drop(ns.set_key(DB, "password", value)));
    served.iter().zip(&before).for_each(|(ns, before)| ns.wait_restarted(WEB, before + 1));
    for (ns, before) in others.iter().zip(&before[served.len()..]) {
        assert_eq!((ns.restarts(WEB), ns.reports().len()), (*before, 0), "{}", ns.name);
    }
}

fn tenant(cluster: &std::sync::Arc<Cluster>) -> Namespace {
    let ns = Namespace::on(cluster);
    ns.apply(db_secret());
    ns.deploy(web().annotation(AUTO, "true"));
    ns
}

#[test]
fn watching_all_namespaces_obeys_the_selector_and_the_ignore_list() {
    let cluster = Cluster::shared();
    let [home, selected, ignored, unlabelled] = [(); 4].map(|()| tenant(&cluster));
    let select = |ns: &Namespace| {
        ns.patch(&format!("namespace/{}", ns.name), json!({"metadata": {"labels": {"served-by": home.name}}}))
    };
    [&home, &selected, &ignored].into_iter().for_each(|ns| drop(select(ns)));
    let (selector, ignore) = (
        format!("--namespace-selector=\"served-by={},!retired\"", home.name),
        format!("--namespaces-to-ignore=x,{}", ignored.name),
    );
    let _operator = home.operator_with(&["!--namespaces", &selector, &ignore]);
    assert_serves(&[&home, &selected], &[&ignored, &unlabelled], "second");

    select(&unlabelled);
    assert_serves(&[&unlabelled], &[&ignored], "third");
    assert_eq!(unlabelled.restarts(WEB), 1, "starting to match the selector must not restart");
}

#[test]
fn the_namespaces_flag_overrides_the_kubernetes_namespace_variable() {
    let cluster = Cluster::shared();
    let [own, first, second] = [(); 3].map(|()| tenant(&cluster));
    let start = |flag: &str| {
        Operator::spawn(&cluster, own.operator_command(&[flag]).env("KUBERNETES_NAMESPACE", &own.name)).ready()
    };
    let operator = start(&format!("--namespaces={},{}", first.name, second.name));
    assert_serves(&[&first, &second], &[&own], "second");
    drop(operator);

    let _operator = start("!--namespaces");
    first.set_key(DB, "password", "third");
    assert_serves(&[&own], &[], "third");
    assert_eq!(first.restarts(WEB), 1);
}
