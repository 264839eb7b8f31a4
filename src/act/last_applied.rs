//! Cleans a poisoned last-applied annotation.
//!
//! Only the fields that the API server sets are removed. The next apply needs the rest to work out which fields to
//! delete.

use serde_json::{Value, json};

use crate::api::annotations::LAST_APPLIED;
use crate::client::error::ApiError;
use crate::client::request::get;
use crate::client::urls::{ObjectUrl, collection_url, escape};
use crate::client::writer::Writer;
use crate::model::ManagedResource;
use crate::observe::parse::meta::SERVER_FIELDS;

impl Writer {
    /// Like `clean_last_applied`, for an entry in an Application's resource list. The object may be of any kind.
    pub async fn clean_last_applied_of(&self, object: &ManagedResource) -> Result<bool, ApiError> {
        let (group, version) = (escape(&object.group), escape(&object.version));
        let api_version = format!("{group}/{version}");
        let discovery = get(&self.client, &format!("/apis/{api_version}")).await?;
        let discovery = discovery.json();
        let mut resources = discovery["resources"].items().iter();
        let resource = resources.find(|it| it["kind"].str() == object.kind && !it["name"].str().contains('/'));
        let resource = resource
            .ok_or_else(|| ApiError::status(404, "NotFound", &format!("{api_version} has no {}", object.kind)))?;
        // Drop the namespace of a cluster-scoped object. Argo CD's sync results list it under the destination
        // namespace.
        let namespace = if resource["namespaced"].is_true() { object.namespace.as_str() } else { "" };
        let collection = collection_url(&group, &version, resource["name"].str(), namespace);
        self.clean_last_applied(&ObjectUrl::new(collection, &object.name)).await
    }

    /// Returns whether the object at `url` needed cleaning.
    pub async fn clean_last_applied(&self, url: &ObjectUrl) -> Result<bool, ApiError> {
        const ATTEMPTS: u32 = 3;
        let mut attempt = 1;
        loop {
            let response = get(&self.client, url).await?;
            let live = response.json();
            let metadata = &live["metadata"];
            let Some(cleaned) = cleaned(metadata["annotations"][LAST_APPLIED].str()) else { return Ok(false) };
            let version = metadata["resourceVersion"].str();
            let patch = json!({ "metadata": { "resourceVersion": version, "annotations": { LAST_APPLIED: cleaned } } });
            match self.patch(url, kube::api::Patch::Merge(patch)).await {
                Err(ApiError::Status { code: 409, .. }) if attempt < ATTEMPTS => attempt += 1,
                outcome => return outcome.map(|_| true),
            }
        }
    }
}

/// Returns the annotation without the API server's fields, or `None` if it has no `resourceVersion`.
fn cleaned(annotation: &str) -> Option<String> {
    let mut applied: Value = serde_json::from_str(annotation).ok()?;
    let metadata = applied.get_mut("metadata")?.as_object_mut()?;
    metadata.get("resourceVersion")?;
    metadata.retain(|field, _| !SERVER_FIELDS.contains(&field.as_str()));
    applied.as_object_mut()?.remove("status");
    Some(format!("{applied}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_server_set_fields_are_removed() {
        let export = r#"{"kind":"X","metadata":{"labels":{"a":"b"},"name":"x","resourceVersion":"5","uid":"u"},"spec":{"uid":1},"status":{}}"#;
        assert_eq!(
            cleaned(export).unwrap(),
            "{\"kind\":\"X\",\"metadata\":{\"labels\":{\"a\":\"b\"},\"name\":\"x\"},\"spec\":{\"uid\":1}}\n"
        );
        for untouched in ["", "[]", "{", r#"{"metadata":5}"#, r#"{"metadata":{"creationTimestamp":null},"status":{}}"#]
        {
            assert_eq!(cleaned(untouched), None);
        }
    }
}
