//! Sets up a chart that moves from Helm to Argo CD: the real Helm installs it, and the tests then simulate Argo CD.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::commands::preflight::{HELM, SCANNER};
use crate::support::*;

/// A `--pipe-to` command that simulates a vault with a file per key. Like real vault commands, it echoes the value.
pub const STORE: &str = r#"tee "vault/$SYNCPROOF_VAULT_KEY" /dev/stderr"#;

pub const SYNC: &str = "syncproof sync ";

/// The values of Secrets by `secret/key`.
pub type Values = BTreeMap<String, Vec<u8>>;

pub struct Stage {
    pub ns: Namespace,
    pub chart: PathBuf,
    /// The user's working directory, with `vault` and `tmp` in it.
    pub home: tempfile::TempDir,
}

impl Stage {
    pub fn new() -> Self {
        Self::with_chart(Path::new(SCANNER))
    }

    pub fn with_chart(chart: &Path) -> Self {
        Self::in_namespace(Namespace::new(), chart)
    }

    pub fn in_namespace(ns: Namespace, chart: &Path) -> Self {
        let home = ns.cluster.scratch();
        for folder in ["vault", "tmp"] {
            std::fs::create_dir(home.path().join(folder)).unwrap();
        }
        Self { ns, chart: chart.into(), home }
    }

    /// Runs `install`, `upgrade` or `template` for the release `scanner`.
    pub fn helm(&self, verb: &str, args: &[&str]) -> String {
        let mut helm = Command::new(&*HELM);
        helm.env_clear().env("HOME", self.home.path()).env("KUBECONFIG", self.ns.cluster.kubeconfig());
        helm.args([verb, "scanner"]).arg(&self.chart).args(["-n", &self.ns.name]).args(args).run().ok()
    }

    /// Simulates a full sync: renders without a cluster, deletes the hooks, applies everything, and updates the app.
    pub fn sync(&self, values: Value) {
        let file = self.home.path().join("app-values.json");
        std::fs::write(&file, values.to_string()).unwrap();
        let objects: Vec<Value> =
            serde_saphyr::from_multiple(&self.helm("template", &["-f", file.to_str().unwrap()])).unwrap();
        let mut app = application("scanner", &self.ns).with("/spec/source/helm/valuesObject", values);
        for object in objects {
            let is_hook = !object.text("/metadata/annotations/helm.sh~1hook").is_empty();
            if is_hook && self.ns.find(&object.id()).is_some() {
                self.ns.delete(&object.id());
            }
            let object = self.ns.apply_as("argocd-controller", object.tracked_by("scanner", &self.ns));
            app = if is_hook { app.runs_hook(&object) } else { app.manages(&object) };
        }
        self.ns.apply(app.with("/status/sourceType", "Helm"));
    }

    /// The values of the namespace's Secrets, except Helm's release records, the operator's key and barrier Secrets.
    pub fn values(&self) -> Values {
        let is_other =
            |name: &str| ["sh.helm.", "syncproof-key", "barrier-"].iter().any(|start| name.starts_with(start));
        let secrets = self.ns.list("secret").into_iter().filter(|secret| !is_other(secret.name()));
        let entries = secrets.flat_map(|secret| {
            let entry = |(key, value): (&String, &Value)| {
                (format!("{}/{key}", secret.name()), BASE64.decode(value.as_str().unwrap()).unwrap())
            };
            secret["data"].as_object().unwrap().iter().map(entry).collect::<Vec<_>>()
        });
        entries.collect()
    }

    pub fn in_vault(&self, name: &str) -> Vec<u8> {
        let name = name.strip_prefix(&format!("{}-", self.ns.name)).unwrap_or(name);
        std::fs::read(self.home.path().join(format!("vault/{}-{name}", self.ns.name))).unwrap()
    }

    /// Writes the Secrets of the applied ExternalSecrets and AzureKeyVaultSecrets, as their controllers would.
    pub fn run_vault_controllers(&self) {
        let write = |owner: &Value, name: &str, key: &str, vault_key: &str, is_encoded: bool| {
            let stored = self.in_vault(vault_key);
            let value = if is_encoded { String::from_utf8(stored).unwrap() } else { base64(stored) };
            self.ns.apply_as(vault_key, object("Secret", name).with("/data", json!({key: value})).owned_by(owner));
        };
        for external in self.ns.list("externalsecret") {
            for item in external.items("/spec/data") {
                let is_encoded = item.text("/remoteRef/decodingStrategy") == "Base64";
                let name = external.text("/spec/target/name");
                write(&external, name, item.text("/secretKey"), item.text("/remoteRef/key"), is_encoded);
            }
        }
        for source in self.ns.list("azurekeyvaultsecret") {
            let [name, key] = ["name", "dataKey"].map(|field| source.text(&format!("/spec/output/secret/{field}")));
            // akv2k8s refuses to write a Secret that it did not create.
            let live = self.ns.find(&format!("secret/{name}"));
            if live.is_none_or(|live| !live.items("/metadata/ownerReferences").is_empty()) {
                let is_encoded = source["spec"]["output"]["transform"] == json!(["base64decode"]);
                write(&source, name, key, source.text("/spec/vault/object/name"), is_encoded);
            }
        }
    }

    pub fn pin(&self, args: &[&str]) -> Output {
        let mut command = syncproof();
        command.current_dir(&self.home).env("TMPDIR", self.home.path().join("tmp"));
        command.env("KUBECONFIG", self.ns.cluster.product_kubeconfig());
        command.args(["pin", "scanner", "--argocd-namespaces", &self.ns.name]).args(args).run()
    }

    pub fn pin_with_chart(&self, args: &[&str]) -> Output {
        self.pin(&[&["--chart", self.chart.to_str().unwrap(), "--helm", &HELM], args].concat())
    }

    /// Runs the one printed command that contains `word`.
    #[track_caller]
    pub fn follow(&self, printed: &str, word: &str) {
        let lines: Vec<_> = commands(printed).filter(|line| line.contains(word)).collect();
        assert_eq!(lines.len(), 1, "{printed}");
        self.paste(lines[0]);
    }

    /// Runs the printed commands that come before the sync, and then the vault's controllers.
    #[track_caller]
    pub fn follow_until_sync(&self, printed: &str) {
        commands(printed).take_while(|line| !line.starts_with(SYNC)).for_each(|line| self.paste(line));
        self.run_vault_controllers();
    }

    #[track_caller]
    pub fn follow_after_sync(&self, printed: &str) {
        commands(printed).skip_while(|line| !line.starts_with(SYNC)).skip(1).for_each(|line| self.paste(line));
    }

    #[track_caller]
    fn paste(&self, line: &str) {
        self.ns.cluster.shell(line).current_dir(&self.home).run().ok();
    }

    /// The Helm values that `pin` wrote, given `--output-dir out`.
    pub fn pinned_values(&self) -> Value {
        serde_saphyr::from_str(&self.written("pinned-values.yaml")).unwrap()
    }

    pub fn written(&self, name: &str) -> String {
        std::fs::read_to_string(self.home.path().join("out").join(name)).unwrap()
    }

    /// Creates a PersistentVolume that is reserved for this claim.
    pub fn reserve_volume(&self, claim: &Value) {
        let name = format!("{}-{}", self.ns.name, claim.name());
        let spec = json!({
            "accessModes": claim["spec"]["accessModes"],
            "capacity": claim["spec"]["resources"]["requests"],
            "claimRef": {"namespace": self.ns.name, "name": claim.name()},
            "hostPath": {"path": self.home.path().join(&name), "type": "DirectoryOrCreate"},
        });
        self.ns.apply(object("PersistentVolume", &name).with("/spec", spec));
    }

    /// Replaces the namespace name and the timestamps, which differ between runs, with placeholders.
    pub fn masked(&self, printed: &str) -> String {
        let time = regex_lite::Regex::new(r"\d{4}-\d\d-\d\dT[\d:]{8}Z").unwrap();
        time.replace_all(&printed.replace(&self.ns.name, "namespace"), "[time]").into_owned()
    }
}

/// The commands in the steps of a plan.
fn commands(printed: &str) -> impl Iterator<Item = &str> {
    let indented = printed.lines().filter_map(|line| line.strip_prefix("       "));
    indented.filter(|line| ["kubectl ", "for ", SYNC].iter().any(|start| line.starts_with(start)))
}

#[track_caller]
pub fn assert_shows_none(text: &str, values: &Values) {
    for (name, value) in values.iter().filter(|(name, _)| !name.ends_with("/issuer")) {
        let plain = String::from_utf8_lossy(value);
        let longest_line = plain.lines().max_by_key(|line| line.len()).unwrap();
        assert!(!text.contains(longest_line) && !text.contains(&base64(value)), "{name} is in:\n{text}");
    }
}
