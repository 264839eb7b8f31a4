//! The HMAC key that turns Secret and ConfigMap values into digests.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::model::{Digest, ObjectKey};

#[derive(Clone)]
pub struct HmacKey {
    hmac: Hmac<Sha256>,
    /// Whether a digest also depends on the object and key that hold the value.
    binds_to_location: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot get random bytes from the operating system: {0}")]
pub struct NoRandomness(pub getrandom::Error);

/// The value under one key of a Secret or ConfigMap.
#[derive(Clone, Copy)]
pub enum DataValue<'a> {
    Base64(&'a str),
    Plain(&'a [u8]),
}

impl DataValue<'_> {
    pub fn bytes(self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new(match self {
            DataValue::Base64(text) => BASE64.decode(text).unwrap_or_default(),
            DataValue::Plain(bytes) => bytes.into(),
        })
    }
}

impl HmacKey {
    pub const LENGTH: usize = 32;

    /// The operator's key. Its digests are published in reports, so equal values in different objects or keys get
    /// different digests.
    pub fn new(bytes: &[u8; Self::LENGTH]) -> Self {
        // HMAC pads a short key with zeros. Padding it here allows the use of the infallible constructor.
        let mut block = Zeroizing::new([0; 64]);
        block[..Self::LENGTH].copy_from_slice(bytes);
        Self { hmac: Hmac::new((&*block).into()), binds_to_location: true }
    }

    /// A random key for a one-shot command. Its digests are never shown, and equal values always get equal digests.
    pub fn ephemeral() -> Result<Self, NoRandomness> {
        Ok(Self { binds_to_location: false, ..Self::new(&*Self::generate()?) })
    }

    pub fn generate() -> Result<Zeroizing<[u8; Self::LENGTH]>, NoRandomness> {
        let mut bytes = Zeroizing::new([0; Self::LENGTH]);
        getrandom::fill(&mut *bytes).map_err(NoRandomness)?;
        Ok(bytes)
    }

    /// An identifier for this key that is safe to publish.
    pub fn id(&self) -> String {
        self.mac([b"key id".as_slice()]).short()
    }

    /// The digest of one value of a live or rendered Secret or ConfigMap. The digest does not depend on how the
    /// manifest encodes the value.
    pub fn data_digest(&self, object: &ObjectKey, key: &str, value: DataValue) -> Digest {
        // A Secret's value is digested in base64. The API server's base64 is canonical, so it need not be decoded.
        match (object.is_secret(), value) {
            (true, DataValue::Base64(text)) => self.digest(object, key, text.as_bytes()),
            (true, DataValue::Plain(bytes)) => {
                self.digest(object, key, Zeroizing::new(BASE64.encode(bytes)).as_bytes())
            }
            (false, DataValue::Base64(_)) => self.digest(object, key, &value.bytes()),
            (false, DataValue::Plain(bytes)) => self.digest(object, key, bytes),
        }
    }

    /// The digest of any field of an object.
    pub fn digest(&self, object: &ObjectKey, field: &str, value: &[u8]) -> Digest {
        if !self.binds_to_location {
            return self.mac([value]);
        }
        self.mac([object.kind.as_bytes(), object.namespace.as_bytes(), object.name.as_bytes(), field.as_bytes(), value])
    }

    /// The digest of a text that belongs to no object, and may contain secret values.
    pub fn digest_of_text(&self, text: &str) -> Digest {
        self.mac([text.as_bytes()])
    }

    fn mac<const N: usize>(&self, parts: [&[u8]; N]) -> Digest {
        let mut mac = self.hmac.clone();
        for part in parts {
            mac.update(&(part.len() as u64).to_be_bytes());
            mac.update(part);
        }
        Digest::truncate(&mac.finalize().into_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_depends_on_the_key_and_on_the_location() {
        let digest = |key: u8, namespace, name, field| {
            HmacKey::new(&[key; 32]).digest(&ObjectKey::new("Secret", namespace, name), field, b"same")
        };
        let all =
            [digest(1, "a", "b", "c"), digest(2, "a", "b", "c"), digest(1, "x", "b", "c"), digest(1, "a", "bc", "")];
        assert_eq!(all.iter().collect::<std::collections::BTreeSet<_>>().len(), all.len());
    }
}
