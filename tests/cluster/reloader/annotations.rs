//! Which changes each of Reloader's annotations restarts a workload for.

use super::table::Change::*;
use super::table::*;
use super::*;
use crate::support::*;

fn auto() -> Value {
    app().annotation(AUTO, "true")
}

fn reads_both(workload: Value) -> Value {
    workload.env_from(ITS_SECRET).env_from(ITS_CONFIG)
}

#[test]
fn a_named_secret_or_config_map_restarts_every_kind() {
    let named = |workload: Value| workload.annotation(SECRETS, SELF).annotation(CONFIGS, SELF);
    Table::default()
        .restarts("deployment-secret", named(app()), Data(ITS_SECRET))
        .restarts("deployment-config", named(app()), Data(ITS_CONFIG))
        .restarts("stateful-secret", named(stateful_set(SELF)), Data(ITS_SECRET))
        .restarts("stateful-config", named(stateful_set(SELF)), Data(ITS_CONFIG))
        .restarts("daemon-secret", named(daemon_set(SELF)), Data(ITS_SECRET))
        .restarts("daemon-config", named(daemon_set(SELF)), Data(ITS_CONFIG))
        .restarts("rollout-secret", named(rollout(SELF)), Data(ITS_SECRET))
        .restarts("rollout-config", named(rollout(SELF)), Data(ITS_CONFIG))
        .restarts("any-member", app().annotation(CONFIGS, &format!("other, {SELF} ,third")), Data(ITS_CONFIG))
        .restarts("regex-secret", app().annotation(SECRETS, "regex-s.*"), Data(ITS_SECRET))
        .restarts("regex-config", app().annotation(CONFIGS, "regex-c[a-z]+"), Data(ITS_CONFIG))
        .ignores("regex-miss", app().annotation(CONFIGS, "regex-x.*"), Data(ITS_CONFIG))
        .restarts("auto-and-named", auto().env_from(ITS_SECRET).annotation(CONFIGS, SELF), Data(ITS_CONFIG))
        .restarts("named-and-auto", auto().env_from(ITS_SECRET).annotation(CONFIGS, SELF), Data(ITS_SECRET))
        .ignores("created-later", named(app()), Create(ITS_CONFIG))
        .ignores("deleted", named(app()), Delete(ITS_CONFIG))
        .run(&["--is-Argo-Rollouts=true"]);
}

#[test]
fn auto_follows_every_kind_of_reference() {
    let projected = json!({"name": "p", "projected": {"sources": [
        {"secret": {"name": SELF, "items": [{"key": "k", "path": "s"}]}},
        {"configMap": {"name": SELF}},
    ]}});
    let mount = json!({"name": "p", "mountPath": "/p"});
    let with_volume = || auto().pod_spec_item("/volumes", projected.clone());
    let mixed = || with_volume().pod_spec_item("/containers/0/volumeMounts", mount.clone());
    let other = |field: &str, value: Value| json!({"name": "other", "image": IMAGE, field: [value]});
    let config = || json!({"configMapRef": {"name": SELF}});
    Table::default()
        .restarts("env-from-secret", reads_both(auto()), Data(ITS_SECRET))
        .restarts("env-from-config", reads_both(auto()), Data(ITS_CONFIG))
        .restarts("volume-secret", auto().volume(ITS_SECRET), Data(ITS_SECRET))
        .restarts("volume-config", auto().volume(ITS_CONFIG), Data(ITS_CONFIG))
        .restarts("key-secret", auto().env_key("K", ITS_SECRET, "k"), Data(ITS_SECRET))
        .restarts("key-config-named", app().annotation(CONFIGS, SELF).env_key("K", ITS_CONFIG, "k"), Data(ITS_CONFIG))
        .restarts("projected-secret", mixed(), Data(ITS_SECRET))
        .restarts("projected-config", mixed(), Data(ITS_CONFIG))
        .restarts("init-env", auto().pod_spec_item("/initContainers", other("envFrom", config())), Data(ITS_CONFIG))
        .restarts(
            "init-mount",
            with_volume().pod_spec_item("/initContainers", other("volumeMounts", mount.clone())),
            Data(ITS_SECRET),
        )
        .restarts("second-container", auto().pod_spec_item("/containers", other("envFrom", config())), Data(ITS_CONFIG))
        .restarts(
            "shared",
            auto().env_from(ITS_CONFIG).pod_spec_item("/containers", other("envFrom", config())),
            Data(ITS_CONFIG),
        )
        .ignores("unreferenced", auto().env_from(ITS_SECRET), Data(ITS_CONFIG))
        .ignores("label-secret", reads_both(auto()), Label(ITS_SECRET))
        .ignores("label-config", reads_both(auto()), Label(ITS_CONFIG))
        .run(&[]);
}

#[test]
fn typed_auto_search_exclusion_and_template_annotations_select_the_changes() {
    let with = |key: &str, value: &str| reads_both(app().annotation(key, value));
    let excluding = |kind: &str| {
        reads_both(auto()).annotation(&format!("{kind}.exclude.reloader.stakater.com/reload"), &format!("x,{SELF}"))
    };
    const IGNORE: &str = "reloader.stakater.com/ignore";
    Table::default()
        .restarts("secret-auto", with(SECRET_AUTO, "true"), Data(ITS_SECRET))
        .restarts("config-auto", with(CONFIG_AUTO, "true"), Data(ITS_CONFIG))
        .ignores("secret-auto-on-config", with(SECRET_AUTO, "true"), Data(ITS_CONFIG))
        .ignores("config-auto-on-secret", with(CONFIG_AUTO, "true"), Data(ITS_SECRET))
        .ignores("class-auto-on-config", with(CLASS_AUTO, "true"), Data(ITS_CONFIG))
        .ignores("no-annotation", reads_both(app()), Data(ITS_SECRET))
        .ignores("auto-false", with(AUTO, "false"), Data(ITS_SECRET))
        .restarts("template-auto", on_template(reads_both(app()), AUTO, "true"), Data(ITS_SECRET))
        .restarts("template-named", on_template(app(), CONFIGS, SELF), Data(ITS_CONFIG))
        .restarts("both-places", on_template(reads_both(auto()), AUTO, "true"), Data(ITS_CONFIG))
        .ignores("template-other-kind", on_template(reads_both(app()), CONFIGS, SELF), Data(ITS_SECRET))
        .ignores("excluded-config", excluding("configmaps").annotation(CONFIGS, SELF), Data(ITS_CONFIG))
        .ignores("excluded-secret", excluding("secrets"), Data(ITS_SECRET))
        .restarts("not-excluded", excluding("secrets"), Data(ITS_CONFIG))
        .restarts("search-and-match", with(SEARCH, "true"), Data(ITS_CONFIG))
        .where_config_has("annotations", MATCH, "true")
        .ignores("search-alone", with(SEARCH, "true"), Data(ITS_CONFIG))
        .ignores("match-alone", reads_both(app()), Data(ITS_CONFIG))
        .where_config_has("annotations", MATCH, "true")
        .ignores("ignored-secret", reads_both(auto()).annotation(SECRETS, SELF), Data(ITS_SECRET))
        .where_config_has("annotations", IGNORE, "true")
        .ignores("ignored-config", reads_both(auto()), Data(ITS_CONFIG))
        .where_config_has("annotations", IGNORE, "true")
        .run(&["--enable-csi-integration"]);
}

#[test]
fn a_deployment_that_reloader_left_paused_is_resumed() {
    const PAUSED_AT: &str = "deployment.reloader.stakater.com/paused-at";
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.deploy(web().annotation(AUTO, "true").annotation("deployment.reloader.stakater.com/pause-period", "1m"));
    ns.deploy(deployment("on-purpose"));
    ns.patch("deployment/on-purpose", json!({"spec": {"paused": true}}));
    ns.patch_as(
        "Reloader",
        WEB,
        json!({"metadata": {"annotations": {PAUSED_AT: seconds_ago(120)}}, "spec": {"paused": true}}),
    );

    let _operator = ns.operator();
    ns.wait_event(WEB, "Resumed");
    ns.barrier();
    let resumed = ns.get(WEB);
    assert!(resumed["spec"]["paused"] != true && resumed["metadata"]["annotations"][PAUSED_AT].is_null());
    assert_eq!(ns.get("deployment/on-purpose")["spec"]["paused"], true);
}
