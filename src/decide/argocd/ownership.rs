//! Finds which Application manages an object.
//!
//! An Application's list of resources is trusted only in Argo CD's own namespaces, because anyone who can write an
//! Application can also write its status. An Application in another namespace manages a listed object only if the
//! object's tracking annotation or label names that Application.

use crate::decide::context::Context;
use crate::model::{
    Application, FieldManager, Id, Kind, ManagedResource, Meta, Name, Object, ObjectKey, Relation, SyncFailure, View,
};

impl<'a> Context<'a> {
    pub fn trusts(&self, app: &Id) -> bool {
        self.settings.checks.trusts_apps_in(&app.namespace)
    }

    pub fn may_claim(&self, app: &Id, object: &Meta) -> bool {
        let is_named = || {
            let mark = object.tracked_instance().or_else(|| Some(self.instance_label(object)?.1));
            mark.and_then(|mark| mark.split_once('_')) == Some((&app.namespace, &app.name))
                && !self.store.get(app).is_some_and(|app| self.is_of_other_installation(app, object))
        };
        self.trusts(app) || is_named()
    }

    /// Whether a finding of `app` may be about the object of `entry`, and give commands for it.
    pub fn may_speak_for(&self, app: View<Application>, entry: &ManagedResource) -> bool {
        let object = entry.id().and_then(|id| self.store.object(&id)).filter(|_| app.destination.local);
        self.trusts(app.id()) || object.is_some_and(|object| self.may_claim(app.id(), &object.meta))
    }

    /// The app instance that the object's tracking annotation or label names. The label counts only on an object that
    /// Argo CD has written, because Helm charts set it too.
    pub fn tracking_mark<'m>(&self, object: &'m Meta) -> Option<&'m str> {
        match object.tracked_instance() {
            Some(instance) => Some(instance),
            None if object.writers.iter().any(FieldManager::is_sync) => Some(self.instance_label(object)?.1),
            None => None,
        }
    }

    /// The apps in this cluster that manage `object`. More than one is a misconfiguration.
    pub fn apps_of(&self, object: &Meta) -> Vec<View<'a, Application>> {
        let listing = self.store.related(Relation::Manages, &object.id).filter_map(Object::view::<Application>);
        let apps: Vec<_> = listing.filter(|app| self.may_claim(app.id(), object)).collect();
        if apps.is_empty() { self.named_app(object).into_iter().collect() } else { apps }
    }

    /// The app that the object's tracking annotation names. This finds the app of a new object that is not listed yet.
    fn named_app(&self, object: &Meta) -> Option<View<'a, Application>> {
        let instance = object.tracked_instance()?;
        let find = |namespace: &str, name: &str| {
            let app = self.store.find(Kind::Application, namespace, name)?.view::<Application>();
            app.filter(|app| !self.is_of_other_installation(*app, object))
        };
        let app = match instance.split_once('_') {
            Some((namespace, name)) => find(namespace, name),
            None => self.settings.checks.argocd_namespaces.iter().find_map(|namespace| find(namespace, instance)),
        };
        // The annotation counts only in the app's destination namespace, because anyone can write it.
        app.filter(|app| app.destination.local && app.destination.namespace == object.id.namespace)
    }

    /// The name of the app that manages `object`, even if Argo CD runs in another cluster.
    pub fn app_name(&self, object: &Meta) -> Option<Name> {
        if object.id.kind == Kind::Application {
            return Some(object.id.name.clone());
        }
        let local = self.apps_of(object).first().map(|app| app.id().name.clone());
        local.or_else(|| {
            self.tracking_mark(object).map(|instance| instance.rsplit('_').next().unwrap_or(instance).into())
        })
    }

    /// Like [`Self::app_name`], as a related object.
    pub fn app_key(&self, object: &Meta) -> Option<ObjectKey> {
        let local = self.apps_of(object).first().map(|app| app.id().key());
        // The namespace of an Application in another cluster is not known, so the object's own takes its place.
        local.or_else(|| Some(ObjectKey::new(Kind::Application.name(), &object.id.namespace, &self.app_name(object)?)))
    }

    /// The app's unwatched objects that are still OutOfSync after a sync failed on their `resourceVersion`. Only the
    /// app's status is used, because the objects are not in the store.
    pub fn unwatched_poisoned_resources(&self, app: View<'a, Application>) -> Vec<&'a ManagedResource> {
        let is_watched = |id: Id| {
            app.destination.local && self.store.is_known(id.kind, &id.namespace) && self.in_scope(&id.namespace)
        };
        // The kind, version and group are validated, because they go into a URL and a suggested command.
        let is_word = |word: &Name| word.starts_with(|c: char| c.is_ascii_alphanumeric()) && !word.contains('/');
        let failed = app.facts.resources.iter().filter(|entry| {
            entry.failure == Some(SyncFailure::ResourceVersion)
                && entry.out_of_sync
                && [&entry.kind, &entry.version, &entry.group].into_iter().all(is_word)
        });
        failed.filter(|entry| !entry.id().is_some_and(is_watched)).collect()
    }

    /// The objects of `app` that are in the store, each with the app's entry for it.
    pub fn managed(&self, app: View<'a, Application>) -> Vec<(&'a ManagedResource, &'a Object)> {
        if !app.destination.local {
            return Vec::new();
        }
        let entries = app.facts.resources.iter();
        let present = entries.filter_map(|entry| Some((entry, self.store.object(&entry.id()?)?)));
        present.filter(|(_, object)| self.may_claim(app.id(), &object.meta)).collect()
    }
}
