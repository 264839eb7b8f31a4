//! The URLs of collections and objects.

use std::fmt;

use kube::Resource;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Request};

use crate::model::Id;

/// The URL of a resource's objects in `namespace`, or in all namespaces if `namespace` is empty.
pub fn collection_url(group: &str, version: &str, plural: &str, namespace: &str) -> Request {
    let resource = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, ""), plural);
    let namespace = (!namespace.is_empty()).then(|| escape(namespace));
    Request::new(DynamicObject::url_path(&resource, namespace.as_deref()))
}

/// Like [`collection_url`], for a resource that has a Rust type.
pub fn collection_url_of<K: Resource<DynamicType = ()>>(namespace: &str) -> Request {
    collection_url(&K::group(&()), &K::version(&()), &K::plural(&()), namespace)
}

pub struct ObjectUrl {
    pub(super) collection: Request,
    /// Percent-encoded.
    pub(super) name: String,
}

impl ObjectUrl {
    pub fn new(collection: Request, name: &str) -> Self {
        Self { collection, name: escape(name) }
    }

    /// The URL of an object of a watched kind, in the kind's preferred version.
    pub fn of(id: &Id) -> Self {
        Self::in_version(id, id.kind.endpoint().versions[0])
    }

    pub fn in_version(id: &Id, version: &str) -> Self {
        let endpoint = id.kind.endpoint();
        Self::new(collection_url(endpoint.group, version, endpoint.plural, &id.namespace), &id.name)
    }
}

impl fmt::Display for ObjectUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.collection.url_path, self.name)
    }
}

/// Percent-encodes one path segment, which kube does not do. A name from an annotation or a status could contain `/` or
/// `..`.
pub fn escape(name: &str) -> String {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || (byte == b'.' && !name.starts_with('.'));
    name.bytes().map(|byte| if is_safe(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") }).collect()
}
