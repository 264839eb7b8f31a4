//! Loads or creates the Secret that holds the HMAC key. It is the only Secret that syncproof writes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use jiff::Timestamp;
use kube::Client;
use serde_json::json;
use zeroize::Zeroizing;

use crate::client::error::ApiError;
use crate::client::request::get;
use crate::client::urls::ObjectUrl;
use crate::client::writer::{Writer, tolerate};
use crate::model::{Id, Kind};
use crate::observe::key::{HmacKey, NoRandomness};

const NAME: &str = "syncproof-key";
const FIELD: &str = "key";

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error(
        "cannot read or create the Secret {0}/{NAME}: {1}. Allow get, create and patch on it, or choose another \
         namespace with --operator-namespace"
    )]
    Api(String, ApiError),
    #[error(
        "the Secret {0}/{NAME} does not hold 32 bytes under \"{FIELD}\". Delete it to get a new key. The operator \
         then records new baselines, which restarts nothing"
    )]
    Malformed(String),
    #[error(transparent)]
    Random(#[from] NoRandomness),
}

/// Returns the key, and when it was created.
pub async fn load_or_create_key(client: &Client, namespace: &str) -> Result<(HmacKey, Timestamp), KeyError> {
    let api_error = |error| KeyError::Api(namespace.to_owned(), error);
    let url = ObjectUrl::of(&Id::new(Kind::Secret, namespace, NAME));
    let response = match get(client, &url).await {
        Err(ApiError::Status { code: 404, .. }) => {
            let secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": { "name": NAME, "labels": { "app.kubernetes.io/name": "syncproof" } },
                "immutable": true,
                "data": { FIELD: BASE64.encode(*HmacKey::generate()?) },
            });
            // Use server-side apply: unlike a POST it has the name in its URL, so RBAC can limit creation to this
            // Secret.
            let created = Writer::unfenced(client.clone()).patch(&url, kube::api::Patch::Apply(secret)).await;
            // If another replica created the Secret first, use its key. The Secret is immutable, so this write then
            // fails.
            tolerate(created, &[409, 422]).map_err(api_error)?;
            get(client, &url).await
        }
        response => response,
    };
    let response = response.map_err(api_error)?;
    let secret = response.json();
    let bytes = Zeroizing::new(BASE64.decode(secret["data"][FIELD].str()).unwrap_or_default());
    let key = bytes.as_slice().try_into().map(HmacKey::new).map_err(|_| KeyError::Malformed(namespace.to_owned()))?;
    Ok((key, secret["metadata"]["creationTimestamp"].time().unwrap_or_default()))
}
