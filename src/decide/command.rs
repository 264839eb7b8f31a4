//! Builds the commands that findings and errors print for people to paste.
//!
//! Each command names its namespace, the API version of a custom resource, and the kubeconfig and context that the user
//! gave. Without the API version, kubectl writes through the preferred version, which drops the fields that its schema
//! lacks.

use std::fmt;

use super::context::Context;
use crate::api::text;
use crate::config::{ClusterFlags, Settings};
use crate::model::{Application, Kind, ManagedResource, Meta, View};

/// Placeholders for kubeconfig contexts whose names are not known. A command fails if they are not replaced.
const ARGOCD_CLUSTER: &str = "ARGOCD_CLUSTER";
const THIS_CLUSTER: &str = "THIS_CLUSTER";
const DESTINATION_CLUSTER: &str = "DESTINATION_CLUSTER";

/// The cluster that a command must run against. `ArgoCd` and `Destination` are the same cluster if Argo CD deploys to
/// its own cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cluster {
    ArgoCd,
    Destination,
    /// Another cluster that an app deploys to. No flag gives its context.
    Remote,
}

impl Cluster {
    pub fn holding(kind: Kind) -> Self {
        if kind.is_argocd() { Self::ArgoCd } else { Self::Destination }
    }

    /// The cluster that `app` deploys to.
    pub fn of(app: &Application) -> Self {
        if app.destination.local { Self::Destination } else { Self::Remote }
    }

    fn context(self, flags: &ClusterFlags) -> Option<&str> {
        match self {
            Self::ArgoCd if flags.is_spoke => Some(ARGOCD_CLUSTER),
            Self::ArgoCd => flags.context.as_deref(),
            Self::Destination => flags.destination_context.as_deref().or(flags.context.as_deref()),
            Self::Remote => Some(DESTINATION_CLUSTER),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Command {
    line: String,
    /// `--kubeconfig` and the context flags. They come last, because a kubectl plugin accepts them only after its name.
    cluster_flags: String,
}

impl Command {
    /// `start` is fixed text, such as `kubectl get pods`.
    pub fn new(flags: &ClusterFlags, cluster: Cluster, start: &'static str) -> Self {
        Self { line: start.into(), cluster_flags: cluster_flags(flags, cluster.context(flags), None) }
    }

    /// `kubectl <verb>` on one object.
    pub fn kubectl(flags: &ClusterFlags, verb: &'static str, object: &Meta) -> Self {
        let id = &object.id;
        let (kind, name) = id.kind_and_name();
        let resource = match id.kind.endpoint() {
            endpoint if endpoint.custom => format!("{}.{}.{}", endpoint.plural, object.version(), endpoint.group),
            _ => kind.to_lowercase(),
        };
        let command = Self::new(flags, Cluster::holding(id.kind), "kubectl").text(verb);
        command.namespace(&id.namespace).arg(format!("{resource}/{name}"))
    }

    /// `kubectl <verb>` on an object that `app` lists, of any kind.
    pub fn on_resource(
        flags: &ClusterFlags,
        verb: &'static str,
        app: &Application,
        entry: &ManagedResource,
    ) -> Option<Self> {
        Some(
            Self::new(flags, Cluster::of(app), "kubectl")
                .text(verb)
                .namespace(&entry.namespace)
                .arg(entry.kubectl_name()?),
        )
    }

    /// `syncproof <verb>` on an Application.
    pub fn syncproof(settings: &Settings, verb: &'static str, app: View<Application>) -> Self {
        let flags = &settings.clusters;
        let remote = (!app.destination.local).then_some(DESTINATION_CLUSTER);
        let cluster_flags = match flags.is_spoke {
            true => flags_for_remote_argocd(flags),
            false => cluster_flags(flags, flags.context.as_deref(), flags.destination_context.as_deref().or(remote)),
        };
        Self::about_app(settings, verb, &format!("{}/{}", app.namespace(), app.name()), cluster_flags)
    }

    /// `syncproof <verb>` on the Application that manages `object`. The Application may be in another cluster.
    pub fn syncproof_for(ctx: &Context, verb: &'static str, object: &Meta) -> Self {
        if let Some(app) = ctx.apps_of(object).first() {
            return Self::syncproof(ctx.settings, verb, *app);
        }
        // Anyone can write the annotation or label that gives this name, so a name that looks like a flag is dropped.
        let name = ctx.app_name(object).filter(|name| !name.starts_with('-'));
        Self::about_app(
            ctx.settings,
            verb,
            name.as_deref().unwrap_or("APP"),
            flags_for_remote_argocd(&ctx.settings.clusters),
        )
    }

    /// The command repeats `--argocd-namespaces` and `--local-cluster`. Without them it might not find or trust the
    /// app. A spoke's names go only with its real context, because they make a command accept any context as the spoke.
    fn about_app(settings: &Settings, verb: &'static str, app: &str, cluster_flags: String) -> Self {
        let (checks, flags) = (&settings.checks, &settings.clusters);
        let namespaces = Some(checks.argocd_namespaces.join(",")).filter(|_| !checks.has_default_argocd_namespaces());
        let mut line =
            format!("syncproof {verb} {}", quoted(app)) + &flag("--argocd-namespaces", namespaces.as_deref());
        if !flags.is_spoke && flags.destination_context.is_none() {
            line += &local_cluster_flag(&checks.local_cluster);
        }
        Self { line, cluster_flags }
    }

    /// Appends fixed text without quoting it.
    pub fn text(mut self, words: &'static str) -> Self {
        self.line.extend([" ", words]);
        self
    }

    /// Appends one argument, quoted for the shell.
    pub fn arg(mut self, word: impl AsRef<str>) -> Self {
        self.line.extend([" ", &quoted(word.as_ref())]);
        self
    }

    pub fn args<T: AsRef<str>>(self, words: impl IntoIterator<Item = T>) -> Self {
        words.into_iter().fold(self, Self::arg)
    }

    /// Appends `-n <namespace>`, unless the namespace is empty, as it is for a cluster-scoped object.
    pub fn namespace(self, namespace: &str) -> Self {
        if namespace.is_empty() { self } else { self.text("-n").arg(namespace) }
    }

    /// Appends `--overwrite key=value`, for `annotate` and `label`.
    pub fn setting(self, key: &str, value: &str) -> Self {
        let mut command = self.text("--overwrite").arg(key).ending_in("=");
        command.line += &quoted(value);
        command
    }

    /// Like [`Self::setting`], with the time at which the shell runs the command as the value.
    pub fn setting_to_now(self, key: &str) -> Self {
        self.text("--overwrite").arg(key).ending_in("=$(date +%s)")
    }

    /// Appends `key-`, for `annotate` and `label`.
    pub fn removing(self, key: &str) -> Self {
        self.arg(format!("{key}-"))
    }

    /// Appends a JSON merge patch, for `patch`.
    pub fn merging(self, patch: &serde_json::Value) -> Self {
        self.text("--type merge -p").arg(patch.to_string())
    }

    /// Appends fixed text to the last argument, without quoting it.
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

/// Adds the user's kubeconfig and context flags to each command in `fix`. The fix comes from a report in the cluster
/// `stored_in`, whose operator does not know those flags, and has put placeholders for any other cluster.
pub fn with_cluster_flags(flags: &ClusterFlags, stored_in: Cluster, fix: &str) -> String {
    let (context, destination) = (flags.context.as_deref(), flags.destination_context.as_deref());
    let stored = |context, destination| cluster_flags(&ClusterFlags::default(), context, destination);
    let (hub, spoke) =
        (destination.map_or(Some(ARGOCD_CLUSTER), |_| context), destination.or(Some(DESTINATION_CLUSTER)));
    let endings = [
        (stored(Some(ARGOCD_CLUSTER), Some(THIS_CLUSTER)), flags_for_remote_argocd(flags)),
        (stored(Some(ARGOCD_CLUSTER), None), cluster_flags(flags, hub, None)),
        (stored(Some(DESTINATION_CLUSTER), None), cluster_flags(flags, spoke, None)),
        (stored(None, Some(DESTINATION_CLUSTER)), cluster_flags(flags, context, spoke)),
        (String::new(), cluster_flags(flags, stored_in.context(flags), None)),
    ];
    let complete = |(index, span): (usize, &str)| {
        let completed = || endings.iter().find_map(|(old, new)| Some(span.strip_suffix(old)?.to_owned() + new));
        (index % 2 == 1 && is_command(span)).then(completed).flatten().unwrap_or_else(|| span.to_owned())
    };
    fix.split('`').enumerate().map(complete).collect::<Vec<_>>().join("`")
}

/// Rewrites the commands in a fix from a spoke's report, for someone who reads it on the hub.
pub fn for_hub(fix: &str) -> String {
    let flags = ClusterFlags { destination_context: Some(DESTINATION_CLUSTER.into()), ..ClusterFlags::default() };
    with_cluster_flags(&flags, Cluster::Destination, fix)
}

/// Whether text between backticks is a command to paste. Two words, such as `syncproof pin`, are only a command's name.
pub fn is_command(span: &str) -> bool {
    matches!(span.splitn(3, ' ').collect::<Vec<_>>()[..], ["kubectl" | "syncproof", _, _])
}

/// `value` on one line between backticks. JSON is also YAML, so it can be pasted into a manifest.
pub fn snippet(value: &serde_json::Value) -> String {
    format!("`{}`", text::without_backticks(&value.to_string()))
}

/// The first command in a fix that is meant to be pasted.
pub fn first_command(fix: &str) -> Option<&str> {
    fix.split('`').skip(1).step_by(2).find(|span| is_command(span))
}

/// The cluster flags for an Application that is in another cluster and deploys to the cluster that was read.
fn flags_for_remote_argocd(flags: &ClusterFlags) -> String {
    match &flags.destination_context {
        Some(destination) => cluster_flags(flags, flags.context.as_deref(), Some(destination)),
        None => cluster_flags(flags, Some(ARGOCD_CLUSTER), flags.context.as_deref().or(Some(THIS_CLUSTER))),
    }
}

fn cluster_flags(flags: &ClusterFlags, context: Option<&str>, destination: Option<&str>) -> String {
    local_cluster_flag(if destination.is_some() { &flags.destination_names } else { &[] })
        + &flag("--kubeconfig", flags.kubeconfig.as_deref())
        + &flag("--context", context)
        + &flag("--destination-context", destination)
}

fn local_cluster_flag(names: &[String]) -> String {
    flag("--local-cluster", Some(names.join(",")).filter(|list| !list.is_empty()).as_deref())
}

fn flag(name: &str, value: Option<&str>) -> String {
    value.map(|value| format!(" {name} {}", quoted(value))).unwrap_or_default()
}

/// Quotes `word` for the shell. Backticks are replaced, because findings put each command between backticks.
pub fn quoted(word: &str) -> String {
    text::shell(&text::without_backticks(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(context: &str, destination_context: Option<&str>) -> ClusterFlags {
        let destination_context = destination_context.map(str::to_owned);
        ClusterFlags { context: Some(context.into()), destination_context, ..ClusterFlags::default() }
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
        let (app, web) = (Cluster::ArgoCd, Cluster::Destination);
        let (both, one) = (flags("hub", Some("spoke")), flags("prod", None));
        let unknown = "`syncproof pin shop --context ARGOCD_CLUSTER --destination-context THIS_CLUSTER`";
        for (flags, subject, stored, printed) in [
            (&both, web, "Run `kubectl get pods`.", "Run `kubectl get pods --context spoke`."),
            (&both, app, "Run `kubectl get pods`.", "Run `kubectl get pods --context hub`."),
            (&both, web, unknown, "`syncproof pin shop --context hub --destination-context spoke`"),
            (&one, web, unknown, "`syncproof pin shop --context ARGOCD_CLUSTER --destination-context prod`"),
            (&both, web, "`kubectl get app --context ARGOCD_CLUSTER`", "`kubectl get app --context hub`"),
            (&one, web, "`kubectl get app --context ARGOCD_CLUSTER`", "`kubectl get app --context ARGOCD_CLUSTER`"),
            (&both, app, &for_hub("`kubectl get pods`"), "`kubectl get pods --context spoke`"),
            (&one, app, &for_hub("`kubectl get pods`"), "`kubectl get pods --context DESTINATION_CLUSTER`"),
            (&both, app, &for_hub("`kubectl get app --context ARGOCD_CLUSTER`"), "`kubectl get app --context hub`"),
            (&both, app, &for_hub(unknown), "`syncproof pin shop --context hub --destination-context spoke`"),
            (&one, web, "kubectl is not `syncproof pin` or `a: b c`", "kubectl is not `syncproof pin` or `a: b c`"),
        ] {
            assert_eq!(with_cluster_flags(flags, subject, stored), printed);
        }
    }
}
