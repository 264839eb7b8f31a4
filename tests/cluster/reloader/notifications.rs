//! Chat messages and webhook mode, against receivers on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::*;
use crate::support::*;

const TOKEN: &str = "t0ps3cr3t-path";

struct Receiver {
    url: String,
    bodies: Arc<Mutex<Vec<String>>>,
}

impl Receiver {
    /// Answers with these statuses in turn, and then never again.
    fn answering(statuses: &'static [u16]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver =
            Self { url: format!("http://{}/{TOKEN}", listener.local_addr().unwrap()), bodies: Arc::default() };
        let bodies = receiver.bodies.clone();
        std::thread::spawn(move || {
            let mut unanswered = Vec::new();
            for (turn, stream) in listener.incoming().flatten().enumerate() {
                let mut reader = BufReader::new(&stream);
                let headers: Vec<String> =
                    reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let length =
                    headers.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
                let mut body = String::new();
                reader.take(length).read_to_string(&mut body).unwrap();
                bodies.lock().unwrap().push(body);
                match statuses.get(turn) {
                    Some(status) => {
                        write!(&stream, "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
                            .unwrap()
                    }
                    None => unanswered.push(stream),
                }
            }
        });
        receiver
    }

    fn wait_for(&self, count: usize) -> Vec<String> {
        eventually("the receiver to be called", || {
            Some(self.bodies.lock().unwrap().clone())
                .filter(|bodies| bodies.len() >= count)
                .ok_or("too few calls".into())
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
fn each_sink_gets_its_own_form_and_a_passing_failure_is_retried() {
    let ns = shop();
    let text = format!(
        "prod : syncproof restarted *Deployment* *web* in namespace *{}* after a change to *SECRET* *db*.",
        ns.name
    );
    let slack = json!({"attachments": [{"color": "good", "author_name": "syncproof", "text": text}]}).to_string();
    let card = json!({"text": text}).to_string();
    for (count, (sink, expected)) in
        (1..).zip([(" Slack", slack), ("teams", card.clone()), ("gchat", card), ("", text.replace('*', ""))])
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
fn a_dead_receiver_delays_no_restart_is_given_up_on_and_its_url_is_never_logged() {
    let ns = shop();
    let receiver = Receiver::answering(&[]);
    let operator = alerting(&ns, &receiver.url, "slack");
    ns.set_key(DB, "password", "second");
    receiver.wait_for(1);
    // A pod that is created after the next change would make its restart needless.
    ns.wait_rolled_out(WEB);
    ns.set_key(DB, "password", "third");
    ns.wait_restarts(WEB, 2);
    assert_eq!(
        operator.metric("syncproof_notifications_total", &[("result", "failure")]),
        Some(0.0),
        "the first is still being tried"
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
