//! Applies the settings in `argocd-cm` to an Application.

use crate::decide::context::Context;
use crate::model::{
    Application, ArgoCdConfig, ConfigLookup, INSTALLATION_ID, INSTANCE_LABEL, INSTANCE_LABELS, IgnoreRule, Meta, View,
};

impl<'a> Context<'a> {
    /// The namespace of the app's Argo CD, which has its AppProjects and `argocd-cm`. `status.controllerNamespace`
    /// counts only if `--argocd-namespaces` lists it, because a tenant can write any value there.
    pub fn controller_namespace<'v>(&self, app: View<'v, Application>) -> &'v str {
        let reported = &app.facts.controller_namespace;
        if self.settings.checks.trusts_apps_in(reported) { reported } else { app.namespace() }
    }

    pub fn argocd_config(&self, app: View<Application>) -> ConfigLookup<&'a ArgoCdConfig> {
        self.store.argocd_config(self.controller_namespace(app))
    }

    /// The `ignoreDifferences` rules of `argocd-cm`. None are known if it cannot be read.
    pub fn system_ignore_rules(&self, app: View<Application>) -> &'a [IgnoreRule] {
        self.argocd_config(app).found().map_or(&[], |config| &config.ignore_rules)
    }

    /// The app's own `ignoreDifferences` rules, and those of `argocd-cm`.
    pub fn ignore_rules<'v>(&self, app: View<'v, Application>) -> impl Iterator<Item = &'v IgnoreRule> + use<'v>
    where
        'a: 'v,
    {
        let system: &'v [IgnoreRule] = self.system_ignore_rules(app);
        app.facts.ignore_rules.iter().chain(system)
    }

    /// The label by which the app's Argo CD tracks objects, if it tracks them by label.
    pub fn instance_label_key(&self, app: View<Application>) -> &'a str {
        self.argocd_config(app).found().and_then(|config| config.instance_label.as_deref()).unwrap_or(INSTANCE_LABEL)
    }

    /// The key and value of the object's tracking label.
    pub fn instance_label<'m>(&self, object: &'m Meta) -> Option<(&'a str, &'m str)> {
        let (store, namespaces) = (self.store, self.settings.checks.argocd_namespaces.iter());
        let configured = namespaces.filter_map(|name| store.argocd_config(name).found()?.instance_label.as_deref());
        configured.chain(INSTANCE_LABELS).find_map(|key| Some((key, object.labels.get(key)?)))
    }

    /// Whether the object's tracking annotation is from another Argo CD in the same cluster.
    pub fn is_of_other_installation(&self, app: View<Application>, object: &Meta) -> bool {
        let own = self.argocd_config(app).found().map(|config| config.installation_id.as_str());
        object.tracked_instance().is_some()
            && own.is_some_and(|own| own != object.annotations.get(INSTALLATION_ID).unwrap_or_default())
    }
}
