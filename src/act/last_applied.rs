//! Cleans a poisoned last-applied annotation.
//!
//! Only the server's fields are removed. The rest is the record from which the next apply learns what to delete.

use serde_json::{Value, json};

use super::Writer;
use crate::api::annotations::LAST_APPLIED;
use crate::model::Managed;
use crate::observe::{ApiError, SERVER_FIELDS, get, named_path, segment};

impl Writer {
    /// The same for an object of any kind, as an Application lists it.
    pub async fn clean_last_applied_of(&self, object: &Managed) -> Result<bool, ApiError> {
        let api_version = format!("{}/{}", segment(&object.group), segment(&object.version));
        let discovery = get(&self.client, &format!("/apis/{api_version}")).await?;
        let discovery = discovery.json();
        let mut resources = discovery["resources"].items().iter();
        let resource = resources.find(|it| it["kind"].str() == object.kind && !it["name"].str().contains('/'));
        let resource =
            resource.ok_or_else(|| ApiError::refused(404, &format!("{api_version} has no {}", object.kind)))?;
        // Argo CD gives the destination's namespace to a cluster-scoped object in the results of a sync.
        let namespace = if resource["namespaced"].is_true() { object.namespace.as_str() } else { "" };
        self.clean_last_applied(&named_path(&api_version, resource["name"].str(), namespace, &object.name)).await
    }

    /// Returns whether the object at `path` needed cleaning.
    pub async fn clean_last_applied(&self, path: &str) -> Result<bool, ApiError> {
        const ATTEMPTS: u32 = 3;
        let mut attempt = 1;
        loop {
            let answer = get(&self.client, path).await?;
            let live = answer.json();
            let metadata = &live["metadata"];
            let Some(cleaned) = cleaned(metadata["annotations"][LAST_APPLIED].str()) else { return Ok(false) };
            let version = metadata["resourceVersion"].str();
            let patch = json!({ "metadata": { "resourceVersion": version, "annotations": { LAST_APPLIED: cleaned } } });
            match self.merge_patch(path, &patch).await {
                Err(ApiError { code: 409, .. }) if attempt < ATTEMPTS => attempt += 1,
                outcome => return outcome.map(|_| true),
            }
        }
    }
}

/// `None` unless it is poisoned.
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
    fn only_the_servers_fields_go() {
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
