//! Chat messages and webhook mode, against receivers on loopback.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::*;
use crate::support::*;

const TOKEN: &str = "t0ps3cr3t-path";

struct Receiver {
    url: String,
    calls: Arc<Mutex<Vec<(String, Instant)>>>,
}

impl Receiver {
    /// Responds with `statuses` in turn, and leaves later requests unanswered. A 429 has `Retry-After: 3`.
    fn answering(statuses: &'static [u16]) -> Self {
        let calls = Arc::<Mutex<Vec<_>>>::default();
        let (seen, unanswered) = (calls.clone(), Mutex::new(Vec::new()));
        let address = serve(move |mut stream| {
            let (body, mut seen) = (Request::read(&mut stream).body, seen.lock().unwrap());
            seen.push((body, Instant::now()));
            match statuses.get(seen.len() - 1) {
                Some(429) => stream.write_all(&response(429, &["retry-after: 3"], b"")).unwrap(),
                Some(status) => stream.write_all(&response(*status, &[], b"")).unwrap(),
                None => unanswered.lock().unwrap().push(stream),
            }
        });
        Self { url: format!("http://{address}/{TOKEN}"), calls }
    }

    /// Waits for at least `count` requests, and returns their bodies.
    fn wait_for(&self, count: usize) -> Vec<String> {
        eventually("the receiver to be called", || {
            let bodies: Vec<_> = self.calls.lock().unwrap().iter().map(|(body, _)| body.clone()).collect();
            if bodies.len() >= count { Ok(bodies) } else { Err("too few calls".into()) }
        })
    }
}

fn alerting(ns: &Namespace, url: &str, sink: &str) -> Operator {
    let variables = [
        ("ALERT_ON_RELOAD", "true"),
        ("ALERT_WEBHOOK_URL", url),
        ("ALERT_SINK", sink),
        ("ALERT_ADDITIONAL_INFO", "prod"),
        ("NO_PROXY", "127.0.0.1"),
    ];
    let operator = Operator::spawn(&ns.cluster, ns.operator_command(&["--log-level=trace"]).envs(variables)).ready();
    ns.wait_baseline(WEB);
    operator
}

fn shop() -> Namespace {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.deploy(web().annotation(AUTO, "true"));
    ns
}

#[test]
fn each_sink_gets_its_own_format_and_a_temporary_failure_is_retried() {
    let ns = shop();
    let text = format!(
        "prod : syncproof restarted *Deployment* *web* in namespace *{}* after a change to *SECRET* *db*.",
        ns.name
    );
    let slack = json!({"attachments": [{"color": "good", "author_name": "syncproof", "text": text}]}).to_string();
    let card = json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "TextBlock", "text": text.replace('*', "**"), "wrap": true}],
    });
    let attachment = json!({"contentType": "application/vnd.microsoft.card.adaptive", "content": card});
    let teams = json!({"type": "message", "attachments": [attachment]}).to_string();
    let gchat = json!({"text": text}).to_string();
    for (count, (sink, expected)) in
        (1..).zip([(" Slack", slack), ("teams", teams), ("gchat", gchat), ("", text.replace('*', ""))])
    {
        let receiver = Receiver::answering(&[503, 200]);
        let mut operator = alerting(&ns, &receiver.url, sink);
        ns.set_key(DB, "password", &count.to_string());
        assert_eq!(receiver.wait_for(2), [expected.as_str(); 2]);
        ns.wait_restarted(WEB, count);
        operator.terminate();
    }
}

#[test]
fn messages_are_sent_one_a_second_and_all_obey_retry_after() {
    let ns = shop();
    let others = ["api", "worker"].map(|name| ns.deploy(deployment(name).env_from(DB).annotation(AUTO, "true")).id());
    let receiver = Receiver::answering(&[200, 429, 200, 200]);
    let operator = alerting(&ns, &receiver.url, "slack");
    others.iter().for_each(|id| drop(ns.wait_baseline(id)));
    ns.set_key(DB, "password", "second");

    operator.wait_metric("syncproof_notifications_total", &[("result", "success")], Some(3.0));
    let calls = receiver.calls.lock().unwrap();
    assert_eq!(calls.len(), 4);
    for (pair, seconds) in calls.windows(2).zip([1, 3, 1]) {
        assert!(pair[1].1 - pair[0].1 >= Duration::from_secs(seconds), "{calls:#?}");
    }
}

#[test]
fn a_dead_receiver_delays_no_restart_is_given_up_on_and_its_url_is_never_logged() {
    let ns = shop();
    let receiver = Receiver::answering(&[]);
    let operator = alerting(&ns, &receiver.url, "slack");
    ns.set_key(DB, "password", "second");
    receiver.wait_for(1);
    // Finish the rollout first: a pod created after the next change would make the second restart unnecessary.
    ns.wait_rolled_out(WEB);
    ns.set_key(DB, "password", "third");
    ns.wait_restarts(WEB, 2);
    assert_eq!(
        operator.metric("syncproof_notifications_total", &[("result", "failure")]),
        Some(0.0),
        "the first notification is still being retried"
    );

    operator.wait_metric("syncproof_notifications_total", &[("result", "failure")], Some(2.0));
    assert_eq!(receiver.wait_for(6).len(), 6);
    assert!(operator.logs().contains("did not answer in time") && !operator.logs().contains(TOKEN));
}

#[test]
fn webhook_mode_posts_on_each_change_and_restarts_nothing() {
    let ns = shop();
    let receiver = Receiver::answering(&[200, 200]);
    let operator = ns.operator_with(&[&format!("--webhook-url={}", receiver.url), "--log-level=trace"]);
    ns.wait_baseline(WEB);
    ns.patch(DB, json!({"metadata": {"labels": {"only": "a-label"}}}));
    ns.set_key(DB, "password", "second");
    assert!(ns.wait_finding(WEB, "PodsRunOldConfig").text("/message").contains("--webhook-url"));
    assert_eq!(receiver.wait_for(1), [r#"{"webhook":"update successful"}"#]);
    assert!(ns.restarts(WEB) == 0 && !operator.logs().contains(TOKEN));
}

#[test]
fn a_malformed_url_stops_the_start_without_being_shown() {
    let ns = Namespace::new();
    let output = ns.operator_command(&[]).env("ALERT_ON_RELOAD", "true").env("ALERT_WEBHOOK_URL", TOKEN).run().exits(2);
    assert!(output.stderr.contains("ALERT_WEBHOOK_URL") && !output.stderr.contains(TOKEN), "{}", output.stderr);
}
