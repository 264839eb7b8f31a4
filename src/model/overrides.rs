//! Settings of an Application's Git source that someone changed through Argo CD's web interface or CLI.

use super::meta::FieldManager;
use super::name::Name;

/// A field of a Git source that beats the values in the repository.
#[derive(Debug, PartialEq)]
pub struct OverrideSetting {
    pub tool: &'static str,
    pub field: &'static str,
    /// The flag of `argocd app unset`.
    pub unset_flag: &'static str,
}

pub static OVERRIDE_SETTINGS: [OverrideSetting; 6] = [
    OverrideSetting { tool: "helm", field: "parameters", unset_flag: "-p" },
    OverrideSetting { tool: "helm", field: "values", unset_flag: "--values-literal" },
    OverrideSetting { tool: "helm", field: "valuesObject", unset_flag: "--values-literal" },
    OverrideSetting { tool: "kustomize", field: "images", unset_flag: "--kustomize-image" },
    OverrideSetting { tool: "kustomize", field: "replicas", unset_flag: "--kustomize-replica" },
    OverrideSetting { tool: "plugin", field: "env", unset_flag: "--plugin-env" },
];

/// The value is not kept, because it can be a password.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    /// The index in `spec.sources`, for an app with several.
    pub source: Option<usize>,
    pub setting: &'static OverrideSetting,
    /// For a list: the entry's index and its name. For an image, the whole entry.
    pub entry: Option<(usize, Name)>,
    /// The Application's own manifest is known not to have it, so removing it restores what was declared.
    pub is_added: bool,
    pub writer: FieldManager,
}

impl Override {
    /// The setting's place in the Application, as a JSON pointer.
    pub fn pointer(&self) -> String {
        let source = self.source.map_or("source".into(), |index| format!("sources/{index}"));
        format!("/spec/{source}/{}/{}", self.setting.tool, self.setting.field)
    }

    /// Such as `image.tag`. An image is named without its replacement, tag or digest.
    pub fn name(&self) -> Option<&str> {
        let name = self.entry.as_ref()?.1.as_str();
        let delimiter = ['=', ':', '@'].into_iter().find(|it| self.setting.field == "images" && name.contains(*it));
        Some(delimiter.and_then(|delimiter| name.split(delimiter).next()).unwrap_or(name))
    }
}
