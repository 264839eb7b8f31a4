//! `AnnotationInvalid`, and muting.

use super::support::*;

const WEB: &str = "Deployment/web";

#[test]
fn a_malformed_or_misplaced_annotation_is_reported_by_name() {
    let web = || deployment("web");
    for (workload, key) in [
        (web().annotation(RESTART, "yes"), RESTART),
        (web().annotation("syncproof.dev/restrat", "true"), "restrat"),
        (web().annotation("syncproof.dev/quiet-period", "5"), "quiet-period"),
        (web().annotation("syncproof.dev/restart-window", "0 25 * * * 1h"), "restart-window"),
        (web().annotation("syncproof.dev/restart-strategy", "kill"), "restart-strategy"),
        (web().annotation("syncproof.dev/mute", "NoSuchCode"), "mute"),
        (web().annotation("syncproof.dev/repair", "retry-sync"), "repair"),
        (web().template_annotation(RESTART, "true"), RESTART),
        (web().annotation(AUTO, "yes"), AUTO),
        (web().annotation("secret.reloader.stakater.com/reload", "db,[bad"), "secret.reloader"),
        (web().annotation("secret.reloader.stakater.com/reload", "other-ns/db"), "secret.reloader"),
        (web().annotation("deployment.reloader.stakater.com/pause-period", "1d"), "pause-period"),
        (web().annotation("reloader.stakater.com/ignore", "true"), "ignore"),
        (web().annotation("reloader.stakater.com/rollout-strategy", "restart"), "rollout-strategy"),
        (web().template_annotation("secrets.exclude.reloader.stakater.com/reload", "db"), "exclude"),
    ] {
        let world = World::settled(&[], [workload]);
        assert!(world.finding(WEB, Code::AnnotationInvalid).message.contains(key), "{key}");
    }
}

#[test]
fn valid_annotations_are_not_reported() {
    let web = deployment("web")
        .opted_in()
        .annotation("syncproof.dev/quiet-period", "1m30s")
        .annotation("syncproof.dev/restart-window", "0 2 * * 1-5 2h Europe/Oslo")
        .annotation("syncproof.dev/restart-strategy", "evict")
        .annotation("syncproof.dev/mute", "ImageSkew, MutableImageTag")
        .annotation(AUTO, "False")
        .annotation("secret.reloader.stakater.com/reload", "not-there-yet, db-.*,")
        .annotation("deployment.reloader.stakater.com/pause-period", "5m")
        .template_annotation("reloader.stakater.com/search", "true");
    World::settled(
        &[],
        [web, config_map("app", &[]).annotation("reloader.stakater.com/match", "true").annotation(AUTO, "true")],
    )
    .assert_silent();
}

#[test]
fn a_bad_entry_or_duration_does_not_stop_the_restart() {
    let web = deployment("web")
        .annotation("configmap.reloader.stakater.com/reload", "[bad,app")
        .annotation("syncproof.dev/quiet-period", "soon");
    let mut world = World::settled(&[], [config_map("app", &[("k", "a")]), web]);
    world.set("ConfigMap/app", "k", "b");
    world.wait(10);
    assert_eq!((world.restarts(WEB), world.codes(WEB)), (1, vec![Code::AnnotationInvalid; 2]));
}

#[test]
fn an_unknown_opt_in_value_never_restarts() {
    let web = deployment("web").annotation(RESTART, "no").env_from("ConfigMap/app");
    let mut world = World::settled(&["--auto-reload-all"], [config_map("app", &[("k", "a")]), web]);
    world.set("ConfigMap/app", "k", "b");
    world.wait(10);
    assert_eq!(world.restarts(WEB), 0);
}

#[test]
fn muting_and_the_severity_flag_change_only_the_severity() {
    let broken = || deployment("web").annotation(AUTO, "yes");
    let mute = |object: Value| object.annotation("syncproof.dev/mute", "AnnotationInvalid");
    let app = || application("shop", &["apps/Deployment/web"]);
    for (flags, objects, severity) in [
        (&[][..], vec![broken(), app()], Severity::Warning),
        (&[], vec![mute(broken()), app()], Severity::Info),
        (&[], vec![broken(), mute(app())], Severity::Info),
        (&[], vec![broken(), app(), mute(object("Namespace", NAMESPACE))], Severity::Info),
        (&["--severity=AnnotationInvalid=critical"], vec![broken(), app()], Severity::Critical),
    ] {
        let world = World::settled(flags, objects);
        assert_eq!(world.finding(WEB, Code::AnnotationInvalid).severity, severity);
        assert_eq!(world.finding("Application/shop", Code::AnnotationInvalid).severity, severity);
    }
}

#[test]
fn an_opt_in_on_another_kind_is_a_fault_until_the_workload_has_it_too() {
    let web = deployment("web").env_from("Secret/db");
    let external = object("ExternalSecret", "db").with("/spec/refreshInterval", "0");
    for (holder, key) in [
        (secret("db", &[]), AUTO),
        (external, AUTO),
        (application("shop", &["apps/Deployment/web"]), AUTO),
        (object("Namespace", NAMESPACE), RESTART),
        (object("Service", "web"), AUTO),
    ] {
        let (mut world, holder) = (World::settled(&[], [secret("db", &[])]), holder.annotation(key, "true"));
        if holder["kind"] == "Service" {
            world.note(&holder)
        } else {
            world.put(holder.clone())
        }
        let misplaced = |world: &World| {
            let all = world.reports.values().flat_map(|status| status.own_findings());
            Vec::from_iter(all.filter(|it| it.code == Code::AnnotationInvalid).map(|it| it.object.kind.to_string()))
        };
        world.put(web.clone());
        assert_eq!(misplaced(&world), [holder.text("/kind")]);
        world.put(web.clone().annotation(key, "true"));
        assert_eq!(misplaced(&world), [""; 0], "{holder}");
    }
}
