//! The clusters that `--destination-context` names, and which of a hub's destinations each of them is.

use kube::Client;

use super::error::SnapshotError;
use crate::client::connect::Connection;
use crate::config::Settings;
use crate::model::{IN_CLUSTER, cluster_name};
use crate::observe::parse::parser::Parser;

#[derive(Clone)]
pub struct Spoke {
    pub context: String,
    connection: Connection,
    /// The destinations that the user has said it is.
    aliases: Vec<String>,
    /// The names that `argocd cluster add` would give it: the context's name and the server's URL.
    usual_names: Vec<String>,
}

impl Spoke {
    pub fn new(context: &str, hub: &Connection) -> Self {
        let connection = Connection { context: Some(context.into()), ..hub.clone() };
        let server = connection.server().filter(|server| !IN_CLUSTER.contains(&cluster_name(server)));
        // Contexts are compared by name, because a proxy can give many clusters one URL.
        let as_hub = IN_CLUSTER.into_iter().filter(|_| hub.context_name().as_deref() == Some(context));
        let usual_names = [context].into_iter().chain(server.as_deref()).chain(as_hub);
        let usual_names = usual_names.map(|name| cluster_name(name).into()).collect();
        Self { context: context.into(), connection, aliases: Vec::new(), usual_names }
    }

    /// Each of `typed` is `CONTEXT` or `DESTINATION=CONTEXT`. With one context, `--local-cluster` also names it.
    pub fn parse_all(typed: &[String], hub: &Connection, settings: &Settings) -> Result<Vec<Self>, SnapshotError> {
        let server_of = |context: &str| Connection { context: Some(context.into()), ..hub.clone() }.server();
        let mut spokes: Vec<Self> = Vec::new();
        for text in typed {
            let pair = text.rsplit_once('=').filter(|_| server_of(text).is_none());
            let (alias, context) =
                pair.map_or((None, text.as_str()), |(name, context)| (Some(cluster_name(name)), context));
            if context.is_empty() || alias == Some("") {
                return Err(SnapshotError::InvalidSpoke(text.clone()));
            }
            if alias.is_some_and(|alias| IN_CLUSTER.contains(&alias)) && server_of(context) != hub.server() {
                return Err(SnapshotError::NotTheHub(text.clone()));
            }
            let named = |spoke: &&Self| spoke.context != context && spoke.aliases.iter().any(|it| Some(&**it) == alias);
            if let Some(other) = spokes.iter().find(named) {
                return Err(SnapshotError::ContestedDestination { typed: text.clone(), other: other.context.clone() });
            }
            if spokes.iter().all(|spoke| spoke.context != context) {
                spokes.push(Self::new(context, hub));
            }
            spokes
                .iter_mut()
                .filter(|it| it.context == context)
                .for_each(|it| it.aliases.extend(alias.map(Into::into)));
        }
        match &mut spokes[..] {
            [only] => only.aliases.extend(settings.checks.local_names().map(Into::into)),
            [_, ..] if settings.checks.local_names().next().is_some() => return Err(SnapshotError::AmbiguousAliases),
            _ => {}
        }
        Ok(spokes)
    }

    /// The one of `spokes` that is this destination. What the user has said goes before a matching name.
    pub fn of<'a>(spokes: &'a [Self], destination: &str) -> Option<&'a Self> {
        let is_among = |names: &[String]| names.iter().any(|name| name == destination);
        spokes.iter().find(|it| is_among(&it.aliases)).or_else(|| spokes.iter().find(|it| is_among(&it.usual_names)))
    }

    /// Such as "prod or https://prod.example.com".
    pub fn describe(spokes: &[Self]) -> String {
        let names = spokes.iter().flat_map(|spoke| spoke.usual_names.iter().chain(&spoke.aliases));
        Vec::from_iter(names.map(String::as_str)).join(" or ")
    }

    /// The context's own namespace, if the context exists.
    pub fn namespace(&self) -> Option<String> {
        self.connection.namespace()
    }

    pub async fn connect(&self) -> Result<Client, SnapshotError> {
        self.connection.connect().await.map_err(SnapshotError::SpokeUnreachable)
    }

    /// `parser`, with the settings by which the commands in findings reach this cluster.
    pub fn parser(&self, parser: &Parser) -> Parser {
        let mut settings = Settings::clone(&parser.settings);
        settings.clusters.destination_context = Some(self.context.clone());
        settings.clusters.destination_names = self.aliases.clone();
        settings.checks.local_cluster = self.aliases.clone();
        Parser::new(parser.key.clone(), settings.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn spokes(typed: &[&str], flags: &[&str]) -> Result<Vec<Spoke>, SnapshotError> {
        let servers = [("hub", "https://hub"), ("a", "https://a/"), ("b=c", "https://b"), ("pod", IN_CLUSTER[0])];
        let clusters = servers.map(|(name, server)| json!({ "name": name, "cluster": { "server": server } }));
        let contexts = servers.map(|(name, _)| json!({ "name": name, "context": { "cluster": name } }));
        let file = tempfile::NamedTempFile::new().unwrap();
        let config = json!({ "current-context": "hub", "clusters": clusters, "contexts": contexts });
        std::fs::write(&file, config.to_string()).unwrap();
        let hub = Connection { kubeconfig: Some(file.path().into()), context: None };
        let typed = Vec::from_iter(typed.iter().map(ToString::to_string));
        Spoke::parse_all(&typed, &hub, &Settings::from_flags(flags.iter().copied()).unwrap())
    }

    #[test]
    fn a_destination_is_matched_by_its_pair_then_by_url_or_name() {
        for (typed, destination, expected) in [
            (&["a", "b=c"][..], "https://a", Some("a")),
            (&["a", "b=c"], "https://b", Some("b=c")),
            (&["a", "hub"], "a", Some("a")),
            (&["a", "a=hub"], "a", Some("hub")),
            (&["https://x/?agent=y=a", "prod=a"], "https://x/?agent=y", Some("a")),
            (&["a", "hub"], "in-cluster", Some("hub")),
            (&["a", "pod"], IN_CLUSTER[0], None),
            (&["a"], "prod", None),
        ] {
            let all = spokes(typed, &[]).unwrap();
            assert_eq!(Spoke::of(&all, destination).map(|it| it.context.as_str()), expected, "{typed:?}");
        }
        assert!(Spoke::of(&spokes(&["a", "a"], &["--local-cluster=prod"]).unwrap(), "prod").is_some());
    }

    #[test]
    fn a_list_that_can_be_read_in_two_ways_is_refused() {
        assert!(spokes(&["a", "hub"], &["--local-cluster=prod"]).is_err());
        for typed in [&["prod=a", "prod=hub"][..], &["=a"], &["prod="], &[""], &["in-cluster=a"]] {
            assert!(spokes(typed, &[]).is_err(), "{typed:?}");
        }
    }
}
