//! Reduces the PEM certificates in a Secret to fingerprints.

use sha2::{Digest as _, Sha256};
use x509_parser::extensions::ParsedExtension;
use x509_parser::pem::Pem;
use zeroize::Zeroizing;

use crate::model::{Certificates, Digest};

/// Bounds the work for one Secret.
const MAX_CERTIFICATES: usize = 64;

struct Certificate<'a> {
    /// The Secret's data key that contains this certificate.
    key: &'a str,
    is_authority: bool,
    public_key: Digest,
    subject: Digest,
    issuer: Digest,
    key_id: Option<Digest>,
    issuer_key_id: Option<Digest>,
}

/// Returns `None` if the values contain no CA certificate, or more than `MAX_CERTIFICATES` certificates.
pub fn summarize<'a>(values: impl Iterator<Item = (&'a str, Zeroizing<Vec<u8>>)>) -> Option<Certificates> {
    let mut all = Vec::new();
    for (key, value) in values {
        for block in Pem::iter_from_buffer(&value).map_while(Result::ok) {
            // Zeroize every block, because any of them may be a private key.
            let der = Zeroizing::new(block.contents);
            if block.label == "CERTIFICATE" {
                all.extend(parse(key, &der));
            }
        }
        if all.len() > MAX_CERTIFICATES {
            return None;
        }
    }
    let (authorities, leaves): (Vec<_>, Vec<_>) = all.iter().partition(|certificate| certificate.is_authority);
    let mismatch =
        leaves.iter().find_map(|leaf| Some((leaf.key.into(), mismatched_authority(leaf, &authorities)?.key.into())));
    let mut authorities: Vec<Digest> = authorities.iter().map(|authority| authority.public_key).collect();
    authorities.sort_unstable();
    authorities.dedup();
    (!authorities.is_empty()).then_some(Certificates { authorities, mismatch })
}

/// Finds a CA that has the name of the leaf's issuer but a different key, which is the result of regenerating the CA. A
/// CA with another name is ignored, because it may be there to verify clients.
fn mismatched_authority<'a>(leaf: &Certificate, authorities: &[&'a Certificate<'a>]) -> Option<&'a Certificate<'a>> {
    let signer = leaf.issuer_key_id?;
    let mut same_name = authorities.iter().copied().filter(|authority| authority.subject == leaf.issuer);
    let none_signed = same_name.clone().all(|authority| authority.key_id.is_some_and(|id| id != signer));
    if none_signed { same_name.next() } else { None }
}

fn parse<'a>(key: &'a str, der: &[u8]) -> Option<Certificate<'a>> {
    let (_, x509) = x509_parser::parse_x509_certificate(der).ok()?;
    let hash = |bytes: &[u8]| Digest::truncate(&Sha256::digest(bytes));
    let (mut key_id, mut issuer_key_id) = (None, None);
    for extension in x509.extensions() {
        match extension.parsed_extension() {
            ParsedExtension::SubjectKeyIdentifier(id) => key_id = Some(hash(id.0)),
            ParsedExtension::AuthorityKeyIdentifier(id) => {
                issuer_key_id = id.key_identifier.as_ref().map(|id| hash(id.0))
            }
            _ => {}
        }
    }
    Some(Certificate {
        key,
        is_authority: x509.is_ca(),
        public_key: hash(x509.public_key().raw),
        subject: hash(x509.subject().as_raw()),
        issuer: hash(x509.issuer().as_raw()),
        key_id,
        issuer_key_id,
    })
}
