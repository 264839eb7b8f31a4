//! Checks that a cure changes nothing but where the secrets come from. A value with a harmless name can turn off TLS or
//! authentication through any variable, argument or annotation, so only known kinds of change are accepted.

use std::collections::BTreeSet;

use super::fixes::ValuesFix;
use super::issues::{IssueKind, RenderIssue};
use super::renders::{ChartRenderer, Compared};
use crate::model::ObjectKey;
use crate::render::error::RenderError;
use crate::render::rendered::{Field, ObjectUse, RenderedObject};
use crate::render::uses::each_value;

/// A change in these lists is a [`Flaw`](super::flaws::Flaw) if a pod loses a Secret or a claim by it.
const CHECKED_LISTS: [&str; 3] = [".volumes[", ".volumeMounts[", ".envFrom["];

/// The first field that `fixes` change for another reason. `manifests` is the text of `after`.
pub fn side_effect(
    ChartRenderer { chart, key, .. }: ChartRenderer<'_>,
    before: &Compared,
    (after, manifests): (&Compared, &str),
    fixes: &[ValuesFix],
) -> Result<Option<(ObjectKey, Field)>, RenderError> {
    let (drifted, mut changed) = (BTreeSet::from_iter(before.differences()), BTreeSet::new());
    for (name, old) in before.rendered.iter().filter(|(name, _)| !name.is_secret()) {
        let Some(new) = after.rendered.get(name) else { continue };
        let is_expected = |field: &Field| {
            let did_drift =
                drifted.contains(&RenderIssue { object: name.clone(), kind: IssueKind::Drifts(field.clone()) });
            (did_drift && new.fields.contains_key(field)) || supplies_secret(field, did_drift, [old, new])
        };
        let others = old.differing_fields(new).filter(|field| !is_expected(field));
        changed.extend(others.map(|field| (name.clone(), field.clone())));
    }
    // An argument or a setting may pass the name of a new Secret.
    let objects: BTreeSet<ObjectKey> = changed.iter().map(|(object, _)| object.clone()).collect();
    let names = Vec::from_iter(fixes.iter().filter_map(ValuesFix::new_secret).map(|new| new.object.name.as_bytes()));
    let forget_if_named = |object: &ObjectKey, field: Field, value: zeroize::Zeroizing<Vec<u8>>| {
        if names.iter().any(|name| memchr::memmem::find(&value, name).is_some()) {
            changed.remove(&(object.clone(), field));
        }
    };
    if !objects.is_empty() {
        each_value(key, (manifests, &chart.namespace), |name| objects.contains(name), forget_if_named)
            .map_err(|cause| RenderError::InvalidOutput(chart.name.clone(), cause))?;
    }
    Ok(changed.pop_first())
}

/// Whether the field is part of a reference to a Secret, a copy of a CA, or an annotation that only rolls the pods.
fn supplies_secret(field: &Field, did_drift: bool, versions: [&RenderedObject; 2]) -> bool {
    let Field::Path(path) = field else { return false };
    let is_within = |used: &ObjectUse| {
        let variable = used.place.split_once(".valueFrom.").map(|(variable, _)| variable);
        path.starts_with(variable.unwrap_or(&used.place))
    };
    let annotation = path.split_once("metadata.annotations.").map(|(_, name)| name);
    let is_derived = |name: &str| did_drift || name.contains("checksum") || name.starts_with("cert-manager.io/");
    let is_in_service_account = path.starts_with("secrets[");
    path.ends_with(".caBundle")
        || is_in_service_account
        || annotation.is_some_and(is_derived)
        || CHECKED_LISTS.iter().any(|list| path.contains(list))
        || versions.iter().flat_map(|object| &object.uses).any(is_within)
}
