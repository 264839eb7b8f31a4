//! What rendering an app from Git shows, beyond its objects.

use super::key::{Id, ObjectKey};
use super::name::Name;

#[derive(Clone, Debug, Default)]
pub struct ManifestFacts {
    /// Why the app's objects are not known.
    pub not_rendered: Option<String>,
    /// The keys of each Secret that differ between two renders.
    pub regenerated: Vec<(Id, Vec<Name>)>,
    /// The objects whose manifest has a `resourceVersion`.
    pub exports: Vec<ObjectKey>,
    /// The objects of unwatched kinds that have an annotation for workloads, with its key.
    pub misplaced_annotations: Vec<(ObjectKey, Name)>,
    /// The hooks that a change alters while it alters nothing that Argo CD compares.
    pub changed_hooks: Vec<ObjectKey>,
}
