//! Writes saved objects straight into etcd, because the API server would give them new UIDs and creation times.

use std::process::Command;

use super::api::path;
use super::*;

impl Cluster {
    /// Writes all objects in one transaction, so that no controller finds an owner or a dependent missing.
    pub fn restore<'a>(&self, objects: impl IntoIterator<Item = &'a Value>) {
        let put = |object: &Value| {
            let group = object.text("/apiVersion").split_once('/').map_or("", |(group, _)| group);
            // Only the keys of custom resources include the API group.
            let folder = if group.contains('.') { format!("/registry/{group}") } else { "/registry".into() };
            let (collection, namespace) = (path("", object.text("/kind")), object.text("/metadata/namespace"));
            let key = format!("{folder}/{}/{namespace}/{}", collection.rsplit('/').next().unwrap(), object.name());
            json!({"request_put": {"key": base64(key), "value": base64(object.to_string())}})
        };
        let transaction = json!({"success": objects.into_iter().map(put).collect::<Value>()});
        let etcd = std::fs::read_to_string(self.kubeconfig().with_file_name("etcd.url")).unwrap();
        let mut curl = Command::new("curl");
        curl.args(["-fsS", "--noproxy", "*", "--data-binary", "@-", &format!("{}/v3/kv/txn", etcd.trim())]);
        curl.run_with_input(transaction.to_string().as_bytes()).ok();
    }
}
