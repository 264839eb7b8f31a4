//! One source of an Application, as the repo server sees it: its variables, its overrides from Git, and its tool.

use std::path::{Path, PathBuf};

use regex_lite::{Captures, Regex};
use serde_json::Value;

use super::error::RenderError;
use super::kustomization;
use super::manifest::{documents, items, text_at};
use super::programs::Capabilities;
use super::tree::Tree;
use crate::client::discovery::ServedApis;

/// What to render. The sources may contain secret values, so there is no `Debug`.
#[derive(Clone)]
pub struct AppRequest {
    pub name: String,
    /// The name with its namespace, if the Application is outside Argo CD's own namespace.
    pub instance: String,
    pub project: String,
    /// The destination namespace.
    pub namespace: String,
    pub sources: Vec<Source>,
}

#[derive(Clone)]
pub struct Source {
    pub spec: Value,
    /// The commit or chart version. For a source that is downloaded, also a branch, a tag or a range.
    pub revision: String,
    /// The repository's files. `None` if they must be downloaded.
    pub tree: Option<Tree>,
    /// Read exactly these files, and not a folder.
    pub files: Option<Vec<PathBuf>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SourceTool {
    Helm,
    Kustomize,
    Directory,
}

impl AppRequest {
    pub fn new(application: &Value, sources: Vec<Source>) -> Self {
        let (name, spec) = (text_at(&application["metadata"], "name"), &application["spec"]);
        let namespace = text_at(&application["metadata"], "namespace");
        let is_elsewhere = !["", namespace].contains(&text_at(&application["status"], "controllerNamespace"));
        Self {
            name: name.into(),
            instance: if is_elsewhere { format!("{namespace}_{name}") } else { name.into() },
            project: spec["project"].as_str().unwrap_or("default").into(),
            namespace: destination_namespace(application).into(),
            sources,
        }
    }

    /// Replaces `$ARGOCD_APP_NAME` and its kin in `text`. Any other variable is empty, and `$$` is a dollar sign.
    pub fn expand(&self, source: &Source, text: &str) -> String {
        let prefix = |length: usize| source.revision.get(..length).unwrap_or(&source.revision);
        let value = |found: &Captures| match found.get(1).or(found.get(2)).map_or("", |name| name.as_str()) {
            "$" => "$",
            "ARGOCD_APP_NAME" => &self.instance,
            "ARGOCD_APP_NAMESPACE" => &self.namespace,
            "ARGOCD_APP_PROJECT_NAME" => &self.project,
            "ARGOCD_APP_REVISION" => &source.revision,
            "ARGOCD_APP_REVISION_SHORT" => prefix(7),
            "ARGOCD_APP_REVISION_SHORT_8" => prefix(8),
            "ARGOCD_APP_SOURCE_REPO_URL" => text_at(&source.spec, "repoURL"),
            "ARGOCD_APP_SOURCE_PATH" => text_at(&source.spec, "path"),
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => text_at(&source.spec, "targetRevision"),
            _ => "",
        };
        // The syntax of Go's `os.Expand`.
        let variable = Regex::new(r"\$(?:\{([^}]*)\}|([*#$@!?\d-]|\w+))").expect("the pattern is valid");
        variable.replace_all(text, |found: &Captures| value(found).to_owned()).into_owned()
    }
}

impl Source {
    /// A source that is downloaded at its `targetRevision`.
    pub fn remote(spec: Value) -> Self {
        Self { revision: text_at(&spec, "targetRevision").into(), spec, tree: None, files: None }
    }

    pub fn is_chart(&self) -> bool {
        !text_at(&self.spec, "chart").is_empty() || text_at(&self.spec, "repoURL").starts_with("oci://")
    }

    /// Merges the `.argocd-source` files of `folder` into the source.
    pub fn apply_overrides(&mut self, tree: &Tree, folder: &Path, instance: &str) -> Result<(), RenderError> {
        let original = self.spec.clone();
        for name in [".argocd-source.yaml".to_owned(), format!(".argocd-source-{instance}.yaml")] {
            let path = folder.join(name);
            if tree.is_file(&path) {
                let patches = documents(&tree.read(&path)?).map_err(|error| RenderError::unreadable(&path, error))?;
                let patch = patches.iter().map(|(_, patch)| patch).find(|patch| patch.is_object());
                patch.into_iter().for_each(|patch| json_patch::merge(&mut self.spec, patch));
            }
        }
        for fixed in ["chart", "path", "repoURL", "targetRevision"] {
            self.spec[fixed] = original[fixed].clone();
        }
        Ok(())
    }

    pub fn ensure_no_plugin(&self) -> Result<(), RenderError> {
        match &self.spec["plugin"] {
            Value::Null => Ok(()),
            plugin => Err(RenderError::Unsupported(match text_at(plugin, "name") {
                "" => "a config management plugin".into(),
                name => format!("the plugin {name}"),
            })),
        }
    }

    pub fn tool(&self, tree: &Tree, folder: &Path) -> Result<SourceTool, RenderError> {
        self.ensure_no_plugin()?;
        let all =
            [("helm", SourceTool::Helm), ("kustomize", SourceTool::Kustomize), ("directory", SourceTool::Directory)];
        match all.iter().filter(|(field, _)| !self.spec[field].is_null()).collect::<Vec<_>>()[..] {
            [(_, tool)] => Ok(*tool),
            [(first, _), (second, _), ..] => {
                Err(RenderError::Invalid(format!("its source has both {first} and {second}, and Argo CD allows one")))
            }
            [] if kustomization::file_in(tree, folder).is_some() => Ok(SourceTool::Kustomize),
            [] if tree.is_file(&folder.join("Chart.yaml")) => Ok(SourceTool::Helm),
            [] => Ok(SourceTool::Directory),
        }
    }
}

impl Capabilities {
    pub fn of(cluster: &ServedApis) -> Self {
        Self { kube_version: Some(cluster.version.clone()), api_versions: cluster.api_versions() }
    }

    /// These capabilities, unless the `helm` or `kustomize` field of a source sets its own.
    pub fn unless_set_in(&self, settings: &Value) -> Self {
        let own: Vec<String> = items(settings, "apiVersions").filter_map(Value::as_str).map(Into::into).collect();
        let version = settings["kubeVersion"].as_str().filter(|it| !it.is_empty()).or(self.kube_version.as_deref());
        // Argo CD drops a vendor's suffix, as in `v1.34.1-eks-1234`, which Helm would take for a pre-release.
        let numbers = |version: &str| version.trim_start_matches('v').split(['-', '+']).next().map(str::to_owned);
        Self {
            kube_version: version.and_then(numbers),
            api_versions: if own.is_empty() { self.api_versions.clone() } else { own },
        }
    }
}

pub fn destination_namespace(application: &Value) -> &str {
    application["spec"]["destination"]["namespace"].as_str().filter(|name| !name.is_empty()).unwrap_or("default")
}

/// The `sources`, or else the `source`, of a spec, a comparison or a history entry.
pub fn sources_of(parent: &Value) -> Vec<Value> {
    let several: Vec<&Value> = items(parent, "sources").collect();
    let all = if several.is_empty() { vec![&parent["source"]] } else { several };
    all.into_iter().filter(|source| source.is_object()).cloned().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn variables_expand_as_in_go() {
        let source = Source::remote(json!({ "path": "web", "targetRevision": "0123456789" }));
        let app = json!({ "metadata": { "name": "shop", "namespace": "team" }, "status": { "controllerNamespace": "argocd" } });
        let text = "$ARGOCD_APP_NAME/${ARGOCD_APP_REVISION_SHORT}x $ARGOCD_APP_SOURCE_PATH $$5 [$HOME$2y] 1$";
        assert_eq!(AppRequest::new(&app, Vec::new()).expand(&source, text), "team_shop/0123456x web $5 [y] 1$");
    }
}
