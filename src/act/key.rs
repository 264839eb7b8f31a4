//! The Secret that holds the HMAC key: the only Secret that syncproof writes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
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
    Refused(String, ApiError),
    #[error(
        "the Secret {0}/{NAME} does not hold 32 bytes under \"{FIELD}\". Delete it to get a new key; that takes new \
         baselines and restarts nothing"
    )]
    Malformed(String),
    #[error(transparent)]
    Random(#[from] NoRandomness),
}

pub async fn load_or_create_key(client: &Client, namespace: &str) -> Result<HmacKey, KeyError> {
    let refused = |error| KeyError::Refused(namespace.to_owned(), error);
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
            // Unlike a POST, a server-side apply names the object in its URL, so RBAC can allow creating only this one.
            let created = Writer::unfenced(client.clone()).patch(&url, kube::api::Patch::Apply(secret)).await;
            // If another replica was first, its key is the one: being immutable, it refuses ours.
            tolerate(created, &[409, 422]).map_err(refused)?;
            get(client, &url).await
        }
        response => response,
    };
    let bytes =
        Zeroizing::new(BASE64.decode(response.map_err(refused)?.json()["data"][FIELD].str()).unwrap_or_default());
    bytes.as_slice().try_into().map(HmacKey::new).map_err(|_| KeyError::Malformed(namespace.to_owned()))
}
