//! Cleans a poisoned last-applied annotation.
//!
//! Only the server's fields are removed. The rest is the record from which the next apply learns what to delete.

use serde_json::{Value, json};

use super::Writer;
use crate::api::annotations::LAST_APPLIED;
use crate::observe::{ApiError, SERVER_FIELDS, get};

impl Writer {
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
