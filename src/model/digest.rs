//! What stands in for a value.

use std::fmt;

use sha2::{Digest as _, Sha256};

/// The first 64 bits of an HMAC, or a combination of such. Without the key it says nothing about the value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub u64);

impl Digest {
    pub fn truncate(hash: &[u8]) -> Self {
        Self(hash.iter().take(8).fold(0, |bits, byte| bits << 8 | u64::from(*byte)))
    }

    /// An unkeyed hash, for names and for digests. Never pass it a value.
    pub fn of_public<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            hash.update((part.as_ref().len() as u64).to_be_bytes());
            hash.update(part);
        }
        Self::truncate(&hash.finalize())
    }

    /// Eight hex digits, where a collision costs little.
    pub fn short(self) -> String {
        format!("{:08x}", self.0 >> 32)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
