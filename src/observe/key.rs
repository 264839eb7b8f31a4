//! The key that turns values into digests.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::model::{Digest, Id};

#[derive(Clone)]
pub struct HmacKey(Hmac<Sha256>);

impl HmacKey {
    pub const LENGTH: usize = 32;

    pub fn new(bytes: &[u8; Self::LENGTH]) -> Self {
        // HMAC pads a short key with zeros; doing so here gives the infallible constructor its block.
        let mut block = Zeroizing::new([0; 64]);
        block[..Self::LENGTH].copy_from_slice(bytes);
        Self(Hmac::new((&*block).into()))
    }

    pub fn generate() -> Result<Zeroizing<[u8; Self::LENGTH]>, getrandom::Error> {
        let mut bytes = Zeroizing::new([0; Self::LENGTH]);
        getrandom::fill(&mut *bytes)?;
        Ok(bytes)
    }

    /// A public name for this key.
    pub fn id(&self) -> String {
        self.mac([b"key id".as_slice()]).short()
    }

    /// Bound to the object and the key's name, so that equal values in two places cannot be told to be equal.
    pub fn digest(&self, object: &Id, key: &str, value: &[u8]) -> Digest {
        self.mac([
            object.kind.name().as_bytes(),
            object.namespace.as_bytes(),
            object.name.as_bytes(),
            key.as_bytes(),
            value,
        ])
    }

    fn mac<const N: usize>(&self, parts: [&[u8]; N]) -> Digest {
        let mut mac = self.0.clone();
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
    use crate::model::Kind;

    #[test]
    fn a_digest_depends_on_the_key_and_on_the_place() {
        let digest = |key: u8, namespace, name, field| {
            HmacKey::new(&[key; 32]).digest(&Id::new(Kind::Secret, namespace, name), field, b"same")
        };
        let all =
            [digest(1, "a", "b", "c"), digest(2, "a", "b", "c"), digest(1, "x", "b", "c"), digest(1, "a", "bc", "")];
        assert_eq!(all.iter().collect::<std::collections::BTreeSet<_>>().len(), all.len());
    }
}
