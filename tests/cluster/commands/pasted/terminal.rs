//! Simulates the terminal of a user whose current context is not the cluster that they scanned.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::support::*;

/// The cluster's context. This name and the kubeconfig's file name both need shell quoting.
pub const CONTEXT: &str = "it's prod";

/// The kinds that users declare, which are compared before and after a command. Controllers write the other kinds.
const KINDS: [&str; 12] = [
    "application",
    "azurekeyvaultsecret",
    "configmap",
    "cronjob",
    "daemonset",
    "deployment",
    "externalsecret",
    "job",
    "persistentvolumeclaim",
    "rollout",
    "secret",
    "statefulset",
];

pub struct Terminal<'a> {
    ns: &'a Namespace,
    folder: tempfile::TempDir,
    flags: Vec<String>,
}

impl<'a> Terminal<'a> {
    pub fn new(ns: &'a Namespace) -> Self {
        Self::with_clusters(ns, &[(CONTEXT, &ns.cluster)])
    }

    /// The first cluster is given as `--context`, and a second as `--destination-context`.
    pub fn with_clusters(ns: &'a Namespace, clusters: &[(&str, &Cluster)]) -> Self {
        let folder = ns.cluster.scratch();
        let all: Value =
            serde_json::from_slice(&std::fs::read(kubeconfig_of(clusters, folder.path())).unwrap()).unwrap();
        let named = folder.path().join("my clusters");
        std::fs::write(&named, all.with("/current-context", "other").to_string()).unwrap();
        let contexts = ["--context", "--destination-context"].iter().zip(clusters);
        let mut flags: Vec<_> = contexts.map(|(flag, (name, _))| format!("{flag}={name}")).collect();
        flags.push(format!("--kubeconfig={}", named.display()));
        let terminal = Self { ns, folder, flags };
        // With no current context at all, kubectl would try localhost.
        std::fs::write(terminal.default_kubeconfig(), "{apiVersion: v1, kind: Config, current-context: other}")
            .unwrap();
        terminal
    }

    fn default_kubeconfig(&self) -> PathBuf {
        self.folder.path().join("default")
    }

    pub fn syncproof(&self, args: &[&str]) -> Output {
        self.ns.syncproof_command(args).args(&self.flags).env("KUBECONFIG", self.default_kubeconfig()).run()
    }

    fn scan(&self, subject: &str, code: &str) -> Option<Value> {
        let (reports, name) = (self.syncproof(&["scan", "-o", "json"]).json(), subject.replace('/', "-"));
        reports.items("/items").iter().find(|report| report.name() == name)?.finding(code).cloned()
    }

    /// Scans until the finding shows.
    #[track_caller]
    pub fn finding(&self, subject: &str, code: &str) -> Value {
        eventually(&format!("scan to show {code} on {subject}"), || {
            self.scan(subject, code).ok_or("it does not".into())
        })
    }

    #[track_caller]
    pub fn wait_cleared(&self, subject: &str, code: &str) {
        eventually(&format!("{code} to clear on {subject}"), || {
            self.scan(subject, code).map_or(Ok(()), |finding| Err(format!("{finding:#}")))
        });
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.ns.cluster.shell(line).env("KUBECONFIG", self.default_kubeconfig()).run().ok()
    }

    /// Runs `line`, which must change each of `fields` (`kind/name/path`) and nothing else in the namespace.
    #[track_caller]
    pub fn paste(&self, line: &str, fields: &[&str]) {
        assert_changes(self.ns, fields, || drop(self.run(line)));
    }

    /// Pastes the finding's command that begins with `start`, and waits for the finding to clear.
    #[track_caller]
    pub fn apply_fix(&self, subject: &str, code: &str, start: &str, fields: &[&str]) {
        self.paste(command_in(&self.finding(subject, code), start), fields);
        self.wait_cleared(subject, code);
    }
}

#[track_caller]
pub fn assert_changes(ns: &Namespace, fields: &[&str], action: impl FnOnce()) {
    let before = declared(ns);
    action();
    let after = declared(ns);
    let changed = before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path));
    let expected = |path: &'_ String| fields.iter().find(|field| path.starts_with(**field)).map(|it| it.to_string());
    let changed: BTreeSet<_> = changed.map(|path| expected(path).unwrap_or(path.clone())).collect();
    assert_eq!(changed, fields.iter().map(|field| field.to_string()).collect());
}

/// Each field of each object in its storage version, except the fields that the API server and its controllers write.
fn declared(ns: &Namespace) -> BTreeMap<String, Value> {
    let served = KINDS.iter().filter(|kind| ns.find(kind).is_some());
    let mut fields = BTreeMap::new();
    for mut object in served.flat_map(|kind| ns.list(kind)).chain([ns.get(&format!("namespace/{}", ns.name))]) {
        for field in ["managedFields", "resourceVersion", "generation"] {
            object["metadata"][field].take();
        }
        for counter in ["deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"] {
            object["metadata"]["annotations"][counter].take();
        }
        if ["v1", "apps/v1", "batch/v1"].contains(&object.text("/apiVersion")) {
            object["status"].take();
        }
        flatten(object.id(), object, &mut fields);
    }
    fields
}

fn flatten(path: String, value: Value, fields: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(map) => map.into_iter().for_each(|(key, value)| flatten(format!("{path}/{key}"), value, fields)),
        Value::Null => {}
        leaf => drop(fields.insert(path, leaf)),
    }
}
