//! `syncproof repair`.

use futures::StreamExt;
use kube::Client;
use kube::api::ListParams;

use super::page::Page;
use super::progress::Progress;
use super::{Failure, Globals, Outcome, output};
use crate::act::Writer;
use crate::api::text;
use crate::model::{INSTANCE_LABEL, Id, Kind, Name, Poison, TRACKING_ID};
use crate::observe::{self, ApiError, CustomKind, Json, Parser};

const PARALLEL_LISTS: usize = 6;

#[derive(clap::Args)]
#[command(after_help = "Only the server's fields are removed, and only from that annotation.

Examples:
  syncproof repair -A --dry-run    List what is poisoned, and exit 1 if anything is
  syncproof repair -A              Clean it all, cluster-scoped objects included
  syncproof repair -n shop         Clean one namespace
  syncproof repair -n shop azurekeyvaultsecret/token")]
pub struct Args {
    /// Only this object [default: all]
    #[arg(value_name = "KIND/NAME", value_parser = parse_object)]
    object: Option<(String, String)>,

    /// List the objects, and change nothing
    #[arg(long)]
    dry_run: bool,
}

fn parse_object(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('/').filter(|(kind, name)| !kind.is_empty() && !name.is_empty());
    parts.map(|(kind, name)| (kind.into(), name.into())).ok_or("expected KIND/NAME, such as azurekeyvaultsecret/token")
}

struct Poisoned<'a> {
    kind: &'a CustomKind,
    namespace: Name,
    name: Name,
    app: Name,
    poison: Poison,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Outcome, Failure> {
    let client = globals.connection.connect().await?;
    let namespace = globals.scope(&client);
    if let Some(namespace) = namespace {
        let path = observe::path_of(&Id::new(Kind::Namespace, "", namespace));
        if observe::get(&client, &path).await.is_err_and(|error| error.code == 404) {
            return Err(format!("there is no namespace {namespace:?}").into());
        }
    }
    let progress = Progress::start();
    progress.say("Looking for custom kinds");
    let (mut kinds, mut gaps) =
        observe::custom_kinds(&client).await.map_err(|error| format!("cannot list the API's groups: {error}"))?;
    if let Some((typed, _)) = &args.object {
        // A group that did not answer matters only if it may hold the kind.
        let silent = std::mem::take(&mut gaps);
        kinds.retain(|kind| kind.is_called(typed));
        if kinds.is_empty() {
            silent.iter().for_each(|(what, error)| output::note(&format!("warning: cannot read {what}: {error}")));
        }
        require_one(&kinds, typed, namespace)?;
    } else {
        kinds.retain(|kind| kind.namespaced || namespace.is_none());
    }

    let name = args.object.as_ref().map(|(_, name)| name.as_str());
    let search = async |kind| (kind, find(&client, kind, namespace.unwrap_or_default(), name, &progress).await);
    let results: Vec<_> = futures::stream::iter(&kinds).map(search).buffered(PARALLEL_LISTS).collect().await;
    drop(progress);
    let (mut poisoned, mut listed) = (Vec::new(), 0);
    for (kind, result) in results {
        match result {
            Ok(found) => {
                poisoned.extend(found);
                listed += 1;
            }
            Err(error) if name.is_some() => return Err(error.into()),
            Err(error) => gaps.push((kind.resource(), error)),
        }
    }
    if let (0, Some((_, error))) = (listed, gaps.first()) {
        return Err(
            format!("nothing could be read: {error}. Ask for permission to list, or name a namespace with -n").into()
        );
    }
    gaps.iter().for_each(|(what, error)| output::note(&format!("warning: could not check {what}: {error}")));

    let writer = Writer::unfenced(client.clone());
    let (mut rows, mut left) = (Vec::new(), 0);
    for object in &poisoned {
        let path =
            observe::named_path(&object.kind.api_version(), &object.kind.plural, &object.namespace, &object.name);
        let outcome = if args.dry_run { None } else { Some(writer.clean_last_applied(&path).await) };
        let (result, is_left) = match outcome {
            None => ("would be cleaned".to_owned(), true),
            Some(Ok(true)) => ("cleaned".to_owned(), false),
            Some(Ok(false)) => ("clean already".to_owned(), false),
            Some(Err(ApiError { code: 404, .. })) => ("gone".to_owned(), false),
            Some(Err(error)) => (format!("failed: {error}"), true),
        };
        left += usize::from(is_left);
        rows.push(object.row(result));
    }

    let mut page = Page::new();
    if !rows.is_empty() {
        page.table("", ["NAMESPACE", "OBJECT", "APP", "APPLIED BY", "RESULT"], rows);
        page.gap();
    }
    let place = namespace.map_or("the cluster".to_owned(), |namespace| format!("namespace {namespace}"));
    let searched = match &args.object {
        Some((kind, name)) => format!("on {kind}/{name}"),
        None => format!("among {} in {place}", text::count(listed, "custom kind")),
    };
    let total = text::count(poisoned.len(), "poisoned annotation");
    let conclusion = match poisoned.len() {
        0 => format!("No poisoned annotation {searched}."),
        _ if args.dry_run => format!("Found {total} {searched}. Run this without --dry-run to clean up."),
        all => format!("Cleaned {} of {total} {searched}.", all - left),
    };
    page.paragraph("", &conclusion);
    if !gaps.is_empty() {
        page.paragraph("Not checked: ", &format!("{}.", text::list(gaps.iter().map(|(what, _)| what))));
    }
    if left < poisoned.len() && poisoned.iter().any(|object| !object.app.is_empty()) {
        page.paragraph("", "Argo CD does not retry a sync that it has given up on: `syncproof sync` starts one.");
    }
    page.show()?;
    Ok(if left == 0 { Outcome::Fine } else { Outcome::NotFine })
}

/// `kinds` are those that are called `typed`.
fn require_one(kinds: &[CustomKind], typed: &str, namespace: Option<&str>) -> Result<(), String> {
    match kinds {
        [only] if only.namespaced && namespace.is_none() => {
            Err("name the object's namespace with -n, in place of -A".into())
        }
        [_] => Ok(()),
        [] => Err(format!("found no custom kind {typed:?} in this cluster")),
        several => {
            Err(format!("{typed:?} is ambiguous: there are {}", text::list(several.iter().map(CustomKind::resource))))
        }
    }
}

async fn find<'a>(
    client: &Client,
    kind: &'a CustomKind,
    namespace: &str,
    name: Option<&str>,
    progress: &Progress,
) -> Result<Vec<Poisoned<'a>>, ApiError> {
    progress.say(format!("Reading {}", kind.resource()));
    let mut found = Vec::new();
    let mut check = |object: &Json| {
        let metadata = &object["metadata"];
        let Some(poison) = Parser::poison(metadata) else { return };
        let tracked = metadata["annotations"][TRACKING_ID].str().split_once(':').map(|(app, _)| app);
        let app = tracked.unwrap_or(metadata["labels"][INSTANCE_LABEL].str()).into();
        found.push(Poisoned {
            kind,
            namespace: metadata["namespace"].name(),
            name: metadata["name"].name(),
            app,
            poison,
        });
    };
    let (version, namespace) = (kind.api_version(), if kind.namespaced { namespace } else { "" });
    match name {
        Some(name) => {
            check(&observe::get(client, &observe::named_path(&version, &kind.plural, namespace, name)).await?.json())
        }
        None => {
            let path = observe::collection_path(&version, &kind.plural, namespace);
            observe::list_all(client, &path, ListParams::default(), check).await?;
        }
    }
    Ok(found)
}

impl Poisoned<'_> {
    fn row(&self, result: String) -> [String; 5] {
        let writer = self.poison.writer.as_ref().map_or("", |writer| &writer.manager);
        let object = format!("{}/{}", self.kind.resource(), self.name);
        [self.namespace.to_string(), object, self.app.to_string(), writer.to_owned(), result]
    }
}
