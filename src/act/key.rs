//! The Secret that holds the HMAC key: the only Secret that syncproof writes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use kube::Client;
use serde_json::json;
use zeroize::Zeroizing;

use super::Writer;
use super::writer::tolerate;
use crate::observe::{ApiError, HmacKey, get, named_path};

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
    #[error("the system gives no random bytes for a new key: {0}")]
    NoRandomness(getrandom::Error),
}

pub async fn load_or_create_key(client: &Client, namespace: &str) -> Result<HmacKey, KeyError> {
    let refused = |error| KeyError::Refused(namespace.to_owned(), error);
    let path = named_path("v1", "secrets", namespace, NAME);
    let answer = match get(client, &path).await {
        Err(ApiError { code: 404, .. }) => {
            let secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": { "name": NAME, "labels": { "app.kubernetes.io/name": "syncproof" } },
                "immutable": true,
                "data": { FIELD: BASE64.encode(*HmacKey::generate().map_err(KeyError::NoRandomness)?) },
            });
            let created = Writer::unfenced(client.clone()).apply(&path, &secret).await;
            // If another replica was first, its key is the one: being immutable, it refuses ours.
            tolerate(created, &[409, 422]).map_err(refused)?;
            get(client, &path).await
        }
        answer => answer,
    };
    let bytes = Zeroizing::new(BASE64.decode(answer.map_err(refused)?.json()["data"][FIELD].str()).unwrap_or_default());
    bytes.as_slice().try_into().map(HmacKey::new).map_err(|_| KeyError::Malformed(namespace.to_owned()))
}
