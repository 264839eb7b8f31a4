//! The settings in the ConfigMap `argocd-cm` that change what Argo CD's status and tracking labels mean.

use super::argocd::IgnoreRule;
use super::name::Name;
use super::placement::Requirement;

pub const ARGOCD_CONFIG: &str = "argocd-cm";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ArgoCdConfig {
    /// The `ignoreDifferences` rules that apply to every app.
    pub ignore_rules: Box<[IgnoreRule]>,
    /// `application.instanceLabelKey`, if it is set.
    pub instance_label: Option<Name>,
    /// `installationID`, which tells the objects of two Argo CDs in one cluster apart. Empty by default.
    pub installation_id: Name,
    pub global_projects: Box<[GlobalProject]>,
}

/// An AppProject whose sync windows also apply to the AppProjects that its selector matches.
#[derive(Clone, Debug, PartialEq)]
pub struct GlobalProject {
    pub name: Name,
    pub selector: Box<[Requirement]>,
}

/// The result of looking for one Argo CD's `argocd-cm`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConfigLookup<T> {
    Found(T),
    Absent,
    Unreadable,
}

impl<T> ConfigLookup<T> {
    pub fn found(self) -> Option<T> {
        if let Self::Found(config) = self { Some(config) } else { None }
    }
}
