//! Sends notifications to chat tools and webhooks, configured as in Reloader.
//!
//! Never log a receiver's URL, or an error that may quote it. The URL is a credential.

use std::time::Duration;

use reqwest::Url;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::client::error::retry_after;
use crate::config::PrivateUrl;
use crate::model::{Id, LocalId};

const TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_DELAYS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
/// Slack and Google Chat accept about one message a second.
const ALERT_SPACING: Duration = Duration::from_secs(1);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub enum Notification {
    Reloaded(Reload),
    /// For `--webhook-url`.
    SourceChanged,
}

#[derive(Debug)]
pub struct Reload {
    pub workload: Id,
    pub source: Option<LocalId>,
}

#[derive(Debug, thiserror::Error)]
pub enum NotifierError {
    #[error("{0} is not an http or https URL")]
    InvalidUrl(&'static str),
    #[error("ALERT_WEBHOOK_PROXY is not a URL")]
    InvalidProxy,
    #[error("cannot set up notifications: {0}")]
    Client(reqwest::Error),
}

pub struct Notifier {
    client: reqwest::Client,
    alerts: Option<Alerts>,
    webhook: Option<Url>,
    not_before: Mutex<Instant>,
}

struct Alerts {
    url: Url,
    sink: String,
    preamble: Option<String>,
}

impl Notifier {
    /// Returns `None` if no receiver is configured.
    pub fn new(
        webhook: Option<&PrivateUrl>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, NotifierError> {
        let variable =
            |name: &str| variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let url = |name: &'static str, text: &str| {
            let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            url.ok_or(NotifierError::InvalidUrl(name))
        };
        let alerts = match variable("ALERT_ON_RELOAD").as_deref() {
            Some("true") => Some(Alerts {
                url: url("ALERT_WEBHOOK_URL", &variable("ALERT_WEBHOOK_URL").unwrap_or_default())?,
                sink: variable("ALERT_SINK").unwrap_or_default().to_lowercase(),
                preamble: variable("ALERT_ADDITIONAL_INFO"),
            }),
            _ => None,
        };
        let webhook = webhook.map(|webhook| url("--webhook-url", &webhook.0)).transpose()?;
        if alerts.is_none() && webhook.is_none() {
            return Ok(None);
        }
        let mut client = reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none());
        if let Some(proxy) = variable("ALERT_WEBHOOK_PROXY") {
            client = client.proxy(reqwest::Proxy::all(proxy).map_err(|_| NotifierError::InvalidProxy)?);
        }
        let client = client.build().map_err(|error| NotifierError::Client(error.without_url()))?;
        Ok(Some(Self { client, alerts, webhook, not_before: Instant::now().into() }))
    }

    pub fn wants(&self, notification: &Notification) -> bool {
        match notification {
            Notification::Reloaded(_) => self.alerts.is_some(),
            Notification::SourceChanged => self.webhook.is_some(),
        }
    }

    /// Sends one notification at a time, with up to three attempts. The error is safe to log.
    pub async fn deliver(&self, notification: &Notification) -> Result<(), String> {
        let (url, spacing, (content_type, body)) = match (notification, &self.alerts, &self.webhook) {
            (Notification::Reloaded(reload), Some(alerts), _) => (&alerts.url, ALERT_SPACING, alerts.body(reload)),
            (Notification::SourceChanged, _, Some(url)) => {
                (url, Duration::ZERO, ("application/json", r#"{"webhook":"update successful"}"#.to_owned()))
            }
            _ => return Ok(()),
        };
        let (mut not_before, mut delays) = (self.not_before.lock().await, RETRY_DELAYS.into_iter());
        loop {
            sleep_until(*not_before).await;
            let request = self.client.post(url.clone()).header("content-type", content_type).body(body.clone());
            let response = request.send().await;
            let requested_delay = response.as_ref().ok().and_then(|response| retry_after(response.headers()));
            *not_before = Instant::now() + requested_delay.unwrap_or_default().clamp(spacing, LONGEST_RETRY_AFTER);
            let (failure, is_retryable) = match response.map(|response| response.status()) {
                Ok(status) if status.is_success() => return Ok(()),
                Ok(status) => {
                    (format!("the receiver answered {status}"), status.is_server_error() || status.as_u16() == 429)
                }
                Err(error) if error.is_timeout() => ("the receiver did not answer in time".to_owned(), true),
                Err(_) => ("the receiver cannot be reached".to_owned(), true),
            };
            match delays.next() {
                Some(delay) if is_retryable => tokio::time::sleep(delay).await,
                _ => return Err(failure),
            }
        }
    }
}

impl Alerts {
    /// The content type and the body. Kubernetes names cannot hold markup, so they need no escaping.
    fn body(&self, reload: &Reload) -> (&'static str, String) {
        let bold = |word: &str| match self.sink.as_str() {
            "slack" | "gchat" => format!("*{word}*"),
            "teams" => format!("**{word}**"),
            _ => word.to_owned(),
        };
        let ((kind, name), namespace) = (reload.workload.kind_and_name(), &reload.workload.namespace);
        let cause = reload.source.as_ref().map(|source| {
            format!(" after a change to {} {}", bold(&source.kind.name().to_uppercase()), bold(&source.name))
        });
        let preamble = self.preamble.as_ref().map(|preamble| format!("{preamble} : ")).unwrap_or_default();
        let text = format!(
            "{preamble}syncproof restarted {} {} in namespace {}{}.",
            bold(kind),
            bold(name),
            bold(namespace),
            cause.unwrap_or_default()
        );
        let message = match self.sink.as_str() {
            "slack" => json!({ "attachments": [{ "color": "good", "author_name": "syncproof", "text": text }] }),
            // Teams needs an Adaptive Card. A Teams workflow accepts plain text too, but then posts nothing.
            "teams" => json!({
                "type": "message",
                "attachments": [{
                    "contentType": "application/vnd.microsoft.card.adaptive",
                    "content": {
                        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
                        "type": "AdaptiveCard",
                        "version": "1.2",
                        "body": [{ "type": "TextBlock", "text": text, "wrap": true }],
                    },
                }],
            }),
            "gchat" => json!({ "text": text }),
            _ => return ("text/plain; charset=utf-8", text),
        };
        ("application/json", message.to_string())
    }
}
