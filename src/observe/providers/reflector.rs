//! Parses the annotations of Reflector, which copies Secrets and ConfigMaps to other namespaces.

use crate::api::annotations::reflector::{ALLOWED, ALLOWED_NAMESPACES, ALLOWED_SELECTOR, REFLECTED_VERSION, REFLECTS};
use crate::api::text;
use crate::client::json::Json;
use crate::model::{Digest, Id, Meta, Provenance, Reflectable};

/// `content_at` gives the digest that the object's data would have at another location.
pub fn copy(meta: &Meta, json: &Json, content_at: impl Fn(&Id) -> Digest) -> Option<Provenance> {
    let annotations = &json["metadata"]["annotations"];
    let (namespace, name) = annotations[REFLECTS].str().trim().split_once('/')?;
    let source = Id::new(meta.id.kind, namespace, name);
    let is_valid = (1..=63).contains(&namespace.len()) && (1..=253).contains(&name.len()) && source != meta.id;
    is_valid.then(|| Provenance::Copy {
        version: text::clip(annotations[REFLECTED_VERSION].str(), 24).into(),
        content: content_at(&source),
        source,
    })
}

pub fn source(meta: &Meta, json: &Json, content_at: impl Fn(&Id) -> Digest) -> Option<Reflectable> {
    let annotations = &json["metadata"]["annotations"];
    annotations[ALLOWED].str().trim().eq_ignore_ascii_case("true").then(|| Reflectable {
        namespaces: annotations[ALLOWED_NAMESPACES].str().trim().into(),
        selector: annotations[ALLOWED_SELECTOR].str().trim().into(),
        version: json["metadata"]["resourceVersion"].name(),
        content: content_at(&meta.id),
    })
}
