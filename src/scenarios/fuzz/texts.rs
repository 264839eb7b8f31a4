//! Fuzzes the small text formats: annotation values, label selectors, last-applied and tracking ids.

use jiff::{SignedDuration, Timestamp};

use super::{check, mangled_text};
use crate::api::annotations;
use crate::api::annotations::{LAST_APPLIED, reloader};
use crate::client::json::Json;
use crate::config::{LabelSelector, parse_duration};
use crate::decide::window::Window;
use crate::model::Marker;
use crate::observe::parse::parser::Parser;
use crate::scenarios::support::*;

#[test]
fn a_duration_is_an_error_or_at_most_a_year() {
    check(1, mangled_text(&["1h30m", "1.5s", "-3ms", "8760h", ".5us", "0"]), |text| {
        let allowed = SignedDuration::ZERO..=SignedDuration::from_hours(24 * 365);
        assert!(parse_duration(&text).ok().is_none_or(|duration| allowed.contains(&duration)));
    });
}

#[test]
fn a_window_never_opens_in_the_past() {
    let samples =
        &["0 2 * * 1-5 2h Europe/Oslo", "@daily; 1h", "*/15 0-6/2 L JAN,FEB MON#2 30m", "0 0 15W * 5L 1h UTC"];
    check(2, mangled_text(samples), |text| {
        let now: Timestamp = "2026-03-29T00:59:59.5Z".parse().unwrap();
        assert!(Window::parse(&text).ok().and_then(|window| window.next_open(now)).is_none_or(|opens| opens >= now));
    });
}

#[test]
fn a_marker_reads_back_as_it_was_written() {
    check(1, mangled_text(&["7-1a2b3c4d-0011223344556677"]), |text| {
        let marker = Marker::parse(&text);
        assert_eq!(marker.as_ref().and_then(|marker| Marker::parse(&marker.to_string())), marker);
    });
}

#[test]
fn an_invalid_selector_gives_an_error_message() {
    check(1, mangled_text(&["a=b,c!=d", "tier in (web, db),!legacy", "x notin (y),z==*"]), |text| match text
        .parse::<LabelSelector>(
    ) {
        Ok(selector) => drop(selector.matches(|_| Some("b"))),
        Err(error) => assert!(!error.is_empty()),
    });
}

#[test]
fn last_applied_is_poisoned_exactly_if_it_holds_a_resource_version() {
    let samples = &[
        r#"{"metadata":{"name":"a","resourceVersion":"7","uid":"u"},"status":{}}"#,
        r#"{"metadata":{"name":"resourceVersion"},"spec":{"metadata":{"resourceVersion":"7"}}}"#,
    ];
    check(1, mangled_text(samples), |text| {
        let metadata = json!({ "annotations": { LAST_APPLIED: text } }).to_string();
        let expected = serde_json::from_str::<Value>(&text)
            .is_ok_and(|applied| applied["metadata"].get("resourceVersion").is_some());
        assert_eq!(Parser::poison(&Json::parse(&metadata).unwrap()).is_some(), expected);
    });
}

#[test]
fn a_tracking_id_counts_only_on_the_object_that_it_names() {
    check(1, mangled_text(&["shop:/Secret:ns/db", "team_shop:/Secret:ns/db", "shop:apps/Deployment:ns/db"]), |text| {
        let mut world = World::new(&[]);
        world.put(secret("db", &[]).annotation("argocd.argoproj.io/tracking-id", &text));
        let expected =
            text.strip_suffix(":/Secret:ns/db").filter(|app| (1..=317).contains(&app.len()) && !app.contains(':'));
        assert_eq!(world.store.object(&id("Secret/db")).unwrap().meta.tracked_instance(), expected);
    });
}

#[test]
fn no_annotation_restarts_a_workload_without_a_change_or_twice_for_one() {
    let keys = vec![
        annotations::RESTART,
        annotations::RESTART_WINDOW,
        annotations::QUIET_PERIOD,
        annotations::HOLDS,
        annotations::PAUSE,
        annotations::MUTE,
        annotations::BACKUP_OF,
        reloader::EXCLUDE_SECRETS,
        reloader::ROLLOUT_STRATEGY,
        "secret.reloader.stakater.com/reload",
        "reloader.stakater.com/search",
        "deployment.reloader.stakater.com/pause-period",
        "deployment.reloader.stakater.com/paused-at",
        "syncproof.dev/restrat",
    ];
    let values =
        mangled_text(&["true", "db,api-.*", "d(b|x)+", "2s", "* * * * * 1h", "RestartHeld,x", "2026-03-02T12:00:00Z"]);
    check(5, proptest::collection::vec((proptest::sample::select(keys), values), 1..4), |pairs| {
        let web = deployment("web").env_from("Secret/db").annotation(AUTO, "true");
        let mut world = World::new(&["--quiet-period=1s"]);
        world.put(secret("db", &[("password", "first")]));
        world.put(pairs.iter().fold(web, |web, (key, value)| web.annotation(key, value)));
        world.wait(4);
        assert_eq!(world.restarts("Deployment/web"), 0);
        world.set("Secret/db", "password", "second");
        world.wait(6);
        assert!(world.restarts("Deployment/web") <= 1);
    });
}
