//! The commands that we print for people to paste.
//!
//! Each names its namespace, the API version of a custom resource, and the kubeconfig and context that the user gave.
//! Without the version kubectl writes through the preferred one, which drops the fields that its schema lacks.

use std::fmt;

use super::context::Context;
use crate::api::text;
use crate::config::{ClusterFlags, DEFAULT_ARGOCD_NAMESPACES, Settings};
use crate::model::{Application, Id, Kind, Meta, View};

/// These stand for contexts whose names we do not know. Pasted as they are, they make the command fail.
const ARGOCD_CLUSTER: &str = "ARGOCD_CLUSTER";
const THIS_CLUSTER: &str = "THIS_CLUSTER";
const DESTINATION_CLUSTER: &str = "DESTINATION_CLUSTER";

/// Where a command must go. With Argo CD in the cluster that it deploys to, the first two are the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cluster {
    ArgoCd,
    Destination,
    /// An app deploys there, and no flag names it.
    Remote,
}

impl Cluster {
    fn holding(kind: Kind) -> Self {
        if kind.is_argocd() { Self::ArgoCd } else { Self::Destination }
    }

    /// The one that `app` deploys to.
    pub fn of(app: &Application) -> Self {
        if app.destination.local { Self::Destination } else { Self::Remote }
    }

    fn context(self, flags: &ClusterFlags) -> Option<&str> {
        match self {
            Self::ArgoCd => flags.context.as_deref(),
            Self::Destination => flags.destination_context.as_deref().or(flags.context.as_deref()),
            Self::Remote => Some(DESTINATION_CLUSTER),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Command {
    line: String,
    /// These come last, where a kubectl plugin takes them too.
    cluster_flags: String,
}

impl Command {
    /// `start` is fixed text, such as `kubectl get pods`.
    pub fn new(flags: &ClusterFlags, cluster: Cluster, start: &'static str) -> Self {
        Self { line: start.into(), cluster_flags: cluster_flags(flags, cluster.context(flags), None) }
    }

    /// kubectl with that verb, on one object.
    pub fn kubectl(flags: &ClusterFlags, verb: &'static str, object: &Meta) -> Self {
        let id = &object.id;
        let resource = match id.kind.endpoint() {
            endpoint if endpoint.custom => format!("{}.{}.{}", endpoint.plural, object.version(), endpoint.group),
            _ => id.kind.name().to_lowercase(),
        };
        let command = Self::new(flags, Cluster::holding(id.kind), "kubectl").text(verb);
        command.namespace(&id.namespace).arg(format!("{resource}/{}", id.name))
    }

    /// One of our commands about an Application.
    pub fn syncproof(settings: &Settings, verb: &'static str, app: View<Application>) -> Self {
        let flags = &settings.clusters;
        let remote = (!app.destination.local).then_some(DESTINATION_CLUSTER);
        let cluster_flags =
            cluster_flags(flags, flags.context.as_deref(), flags.destination_context.as_deref().or(remote));
        Self::about_app(settings, verb, &format!("{}/{}", app.namespace(), app.name()), cluster_flags)
    }

    /// The same for the app that manages `object`, which may be in another cluster.
    pub fn syncproof_for(ctx: &Context, verb: &'static str, object: &Meta) -> Self {
        if let Some(app) = ctx.apps_of(object).first() {
            return Self::syncproof(ctx.settings, verb, *app);
        }
        // The name is from an annotation, and must not pass for a flag.
        let name = ctx.app_name(object).filter(|name| !name.starts_with('-'));
        Self::about_app(ctx.settings, verb, name.as_deref().unwrap_or("APP"), from_spoke(&ctx.settings.clusters))
    }

    /// It repeats the flags without which the app would not be found, or not be believed.
    fn about_app(settings: &Settings, verb: &'static str, app: &str, cluster_flags: String) -> Self {
        let (homes, aliases) = (settings.checks.argocd_namespaces.join(","), settings.checks.local_cluster.join(","));
        let line = format!("syncproof {verb} {}", quoted(app))
            + &flag("--argocd-namespaces", Some(homes.as_str()).filter(|homes| *homes != DEFAULT_ARGOCD_NAMESPACES))
            + &flag("--local-cluster", Some(aliases.as_str()).filter(|aliases| !aliases.is_empty()));
        Self { line, cluster_flags }
    }

    /// Fixed text, which the shell will read as it stands.
    pub fn text(mut self, words: &'static str) -> Self {
        self.line.extend([" ", words]);
        self
    }

    /// One argument, whatever it holds.
    pub fn arg(mut self, word: impl AsRef<str>) -> Self {
        self.line.extend([" ", &quoted(word.as_ref())]);
        self
    }

    pub fn args<T: AsRef<str>>(self, words: impl IntoIterator<Item = T>) -> Self {
        words.into_iter().fold(self, Self::arg)
    }

    /// Nothing for a cluster-scoped object.
    pub fn namespace(self, namespace: &str) -> Self {
        if namespace.is_empty() { self } else { self.text("-n").arg(namespace) }
    }

    /// For `annotate` and `label`. `value` is fixed text.
    pub fn setting(self, key: &str, value: &'static str) -> Self {
        self.text("--overwrite").arg(key).ending_in("=").ending_in(value)
    }

    /// For `annotate` and `label`.
    pub fn removing(self, key: &str) -> Self {
        self.arg(format!("{key}-"))
    }

    /// For `patch`.
    pub fn merging(self, patch: &serde_json::Value) -> Self {
        self.text("--type merge -p").arg(patch.to_string())
    }

    /// Adds fixed text to the last argument.
    pub fn ending_in(mut self, text: &'static str) -> Self {
        self.line += text;
        self
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.line, self.cluster_flags)
    }
}

/// A fix from the operator's report about `subject`, with the flags that the operator could not know.
pub fn with_cluster_flags(flags: &ClusterFlags, subject: &Id, fix: &str) -> String {
    let unknown = from_spoke(&ClusterFlags::default());
    let complete = |(index, span): (usize, &str)| match span.strip_suffix(&unknown) {
        _ if index % 2 == 0 || !is_command(span) => span.to_owned(),
        Some(line) => line.to_owned() + &from_spoke(flags),
        None => span.to_owned() + &cluster_flags(flags, Cluster::holding(subject.kind).context(flags), None),
    };
    fix.split('`').enumerate().map(complete).collect::<Vec<_>>().join("`")
}

/// Two words, as in `syncproof pin`, only name a command.
pub fn is_command(span: &str) -> bool {
    matches!(span.splitn(3, ' ').collect::<Vec<_>>()[..], ["kubectl" | "syncproof", _, _])
}

/// The flags for an app that deploys to the cluster that was read, and is not in it.
fn from_spoke(flags: &ClusterFlags) -> String {
    match &flags.destination_context {
        Some(spoke) => cluster_flags(flags, flags.context.as_deref(), Some(spoke)),
        None => cluster_flags(flags, Some(ARGOCD_CLUSTER), flags.context.as_deref().or(Some(THIS_CLUSTER))),
    }
}

fn cluster_flags(flags: &ClusterFlags, context: Option<&str>, destination: Option<&str>) -> String {
    flag("--kubeconfig", flags.kubeconfig.as_deref())
        + &flag("--context", context)
        + &flag("--destination-context", destination)
}

fn flag(name: &str, value: Option<&str>) -> String {
    value.map(|value| format!(" {name} {}", quoted(value))).unwrap_or_default()
}

/// Findings put a command between backticks, so one within it would end it early.
fn quoted(word: &str) -> String {
    text::shell(&word.replace('`', "\u{fffd}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(context: &str, destination_context: Option<&str>) -> ClusterFlags {
        let destination_context = destination_context.map(str::to_owned);
        ClusterFlags { kubeconfig: None, context: Some(context.into()), destination_context }
    }

    #[test]
    fn any_text_stays_one_argument_between_the_backticks() {
        for word in ["a b", "it's", "$(id)", "a;b", "", "*", "a\"b", "a`id`", "a\nb"] {
            let line = Command::new(&flags(word, None), Cluster::ArgoCd, "kubectl get").arg(word).to_string();
            let read = word.replace('`', "\u{fffd}").replace('\n', " ");
            assert_eq!(shlex::split(&line).unwrap(), ["kubectl", "get", &read, "--context", &read], "{line}");
        }
    }

    #[test]
    fn a_fix_from_a_report_gains_the_context_of_its_subject() {
        let (app, web) = (Id::new(Kind::Application, "argocd", "shop"), Id::new(Kind::Deployment, "shop", "web"));
        let (both, one) = (flags("hub", Some("spoke")), flags("prod", None));
        let unknown = "`syncproof pin shop --context ARGOCD_CLUSTER --destination-context THIS_CLUSTER`";
        for (flags, subject, stored, printed) in [
            (&both, &web, "Run `kubectl get pods`.", "Run `kubectl get pods --context spoke`."),
            (&both, &app, "Run `kubectl get pods`.", "Run `kubectl get pods --context hub`."),
            (&both, &web, unknown, "`syncproof pin shop --context hub --destination-context spoke`"),
            (&one, &web, unknown, "`syncproof pin shop --context ARGOCD_CLUSTER --destination-context prod`"),
            (&one, &web, "kubectl is not `syncproof pin` or `a: b c`", "kubectl is not `syncproof pin` or `a: b c`"),
        ] {
            assert_eq!(with_cluster_flags(flags, subject, stored), printed);
        }
    }
}
