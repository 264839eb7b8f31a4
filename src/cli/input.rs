//! Loads the objects for `scan` and `explain` from one cluster, from a hub and its spokes, or from files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::app::{AppArgs, DestinationArgs, one_shot_parser};
use super::exit::Failure;
use super::fleet::{Fleet, SpokeRead, apps_elsewhere, cause};
use super::globals::Globals;
use super::output;
use super::spinner::Spinner;
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::text;
use crate::client::json::Json;
use crate::config::CheckSettings;
use crate::model::{Application, Id, Name, Object};
use crate::observe::files::collect::Dump;
use crate::observe::files::read::read_dump;
use crate::observe::parse::parser::Parser;
use crate::observe::snapshot::cluster::read_cluster;
use crate::observe::snapshot::contents::Snapshot;
use crate::observe::snapshot::error::SnapshotError;
use crate::observe::snapshot::spoke::Spoke;

#[derive(clap::Args)]
#[group(id = "source")]
pub struct InputArgs {
    /// Read this file or folder (- for standard input) instead of a cluster. Can be repeated
    #[arg(
        short,
        long = "filename",
        value_name = "PATH",
        help_heading = "Files",
        conflicts_with = "destination_context"
    )]
    pub files: Vec<PathBuf>,

    /// Evaluate the files as of this time, such as 2026-01-31T09:00:00Z [default: the latest time in them]
    #[arg(long, value_name = "TIME", requires = "files", value_parser = parse_time, help_heading = "Files")]
    now: Option<Timestamp>,

    #[command(flatten)]
    destination: DestinationArgs,

    #[command(flatten)]
    checks: CheckSettings,
}

#[derive(Default)]
pub struct Inputs {
    /// One for each cluster that could be read.
    pub clusters: Vec<LoadedInput>,
    /// One sentence for each cluster or group of apps that was not read.
    pub unreached: Vec<String>,
    /// The contexts that could not be read.
    pub failed: Vec<Name>,
}

pub struct LoadedInput {
    /// The kubeconfig context, if several clusters were asked for.
    pub cluster: Option<Name>,
    pub snapshot: EvaluatedSnapshot,
    /// The requested namespace, or `None` for all namespaces.
    pub namespace: Option<String>,
    /// An error for each object in the files that does not have the shape of its kind. The other objects are still
    /// evaluated, but the command fails at the end.
    malformed: Vec<String>,
}

impl InputArgs {
    /// The arguments for reading one Application and what it deploys.
    pub fn for_app(&self, app: String) -> AppArgs {
        AppArgs { app, destination: self.destination.clone(), checks: self.checks.clone() }
    }

    pub async fn read(&self, globals: &Globals) -> Result<Inputs, Failure> {
        let parser = one_shot_parser(self.checks.clone(), globals)?;
        let only = |input| Inputs { clusters: vec![input], ..Inputs::default() };
        if !self.files.is_empty() {
            return self.read_files(&parser, globals).map(only);
        }
        let spokes = self.destination.spokes(&parser, globals)?;
        let client = globals.connection.connect().await?;
        if !spokes.is_empty() {
            return read_fleet(&Fleet::new(globals, &parser, &client, spokes.clone()), &spokes).await;
        }
        let namespace = globals.scope(&client);
        let snapshot = read_cluster(&client, &parser, namespace, &Spinner::start()).await?;
        Ok(only(LoadedInput::new(snapshot.evaluate(Timestamp::now()), namespace.map(Into::into))))
    }

    fn read_files(&self, parser: &Parser, globals: &Globals) -> Result<LoadedInput, Failure> {
        let namespace = if globals.all_namespaces { None } else { globals.namespace.clone() };
        let dump = read_dump(&self.files, parser, namespace.as_deref().unwrap_or("default"), &Spinner::start());
        let dump = dump.map_err(|errors| match self.files.iter().any(|path| path.is_dir()) {
            true => format!("{}. If the folder is from Git, run `syncproof check` on it", failure(&errors)).into(),
            false => failure(&errors),
        })?;
        if let Some(absent) =
            namespace.as_deref().filter(|requested| dump.store.namespaces().all(|known| known != *requested))
        {
            let suggestion = text::did_you_mean(absent, dump.store.namespaces());
            return Err(format!("the files contain no object in namespace {absent:?}.{suggestion}").into());
        }
        let Dump { store, stored, warnings, manifests, taken_at, malformed } = dump;
        let snapshot = Snapshot { stored, gaps: warnings, manifests, ..Snapshot::new(store, parser.settings.clone()) };
        let snapshot = snapshot.evaluate(self.now.or(taken_at).unwrap_or_else(Timestamp::now));
        Ok(LoadedInput { malformed, ..LoadedInput::new(snapshot, namespace) })
    }
}

async fn read_fleet(fleet: &Fleet<'_>, spokes: &[Spoke]) -> Result<Inputs, Failure> {
    let hub = fleet.read_hub().await;
    print_notes("warning", &hub.snapshot.gaps);
    let (elsewhere, mut inputs) = (apps_elsewhere(&hub), Inputs::default());
    let apps_of = |context: &str| {
        Vec::from_iter(hub.apps().filter(|(_, to)| to.is_some_and(|to| to.context == context)).map(|(app, _)| app))
    };
    if hub.apps().all(|(_, spoke)| spoke.is_none()) {
        // A context that cannot be used is the likelier mistake.
        spokes[0].connect().await?;
        let others =
            if elsewhere.is_empty() { String::new() } else { format!(", only to {}", text::list(elsewhere.keys())) };
        return Err(SnapshotError::NoAppForSpoke { spokes: Spoke::describe(spokes), others }.into());
    }

    let reads = fleet.read_spokes(&hub).await;
    let namespaces: Option<BTreeSet<String>> =
        reads.iter().filter(|it| it.snapshot.is_ok()).map(|it| it.namespace.clone()).collect();
    let is_asked_for = |app: &&Object| {
        let destination = app.view::<Application>().map(|app| app.facts.destination.namespace.as_str());
        let places = [Some(app.meta.id.namespace.as_str()), destination].into_iter().flatten();
        namespaces.as_ref().is_none_or(|all| places.into_iter().any(|place| all.contains(place)))
    };
    // Unlike other lists in a message, this one is complete.
    let names = |apps: &[&Object]| {
        let names = apps
            .iter()
            .copied()
            .filter(is_asked_for)
            .map(|app| format!("{}/{}", app.meta.id.namespace, app.meta.id.name));
        let names = Vec::from_iter(names);
        (!names.is_empty()).then(|| format!("{} ({})", text::count(names.len(), "app"), names.join(", ")))
    };
    let mut errors = Vec::new();
    for SpokeRead { context, namespace, snapshot } in reads {
        let (apps, label) = (apps_of(&context), (spokes.len() > 1).then(|| context.clone()));
        match snapshot {
            Ok(snapshot) => {
                let no_app = format!(
                    "Cluster {context}: No app deploys to it by that name or URL. Name it as DESTINATION=CONTEXT."
                );
                inputs.unreached.extend(apps.is_empty().then_some(no_app));
                inputs.clusters.push(LoadedInput::in_cluster(label, snapshot.evaluate(Timestamp::now()), namespace));
            }
            Err(error) => {
                let apps = names(&apps).map(|names| format!(", with {names}")).unwrap_or_default();
                inputs.unreached.push(format!("Cluster {context}{apps}: {}.", cause(&error)));
                // A namespace need not be in every cluster.
                inputs.failed.extend((!matches!(error, SnapshotError::NoNamespace(_))).then_some(context));
                errors.push(error);
            }
        }
    }
    if inputs.clusters.is_empty() {
        errors.iter().skip(1).for_each(|error| output::note(&format!("error: {error}")));
        return Err(errors.swap_remove(0).into());
    }
    inputs.unreached.extend(elsewhere.iter().filter_map(|(destination, apps)| {
        Some(match *destination {
            "" => format!("{}: The destination is missing or malformed.", names(apps)?),
            _ => format!("{}: No --destination-context is given for {destination}.", names(apps)?),
        })
    }));
    Ok(inputs)
}

impl LoadedInput {
    /// Prints a warning for each thing that could not be read.
    pub fn new(snapshot: EvaluatedSnapshot, namespace: Option<String>) -> Self {
        Self::in_cluster(None, snapshot, namespace)
    }

    fn in_cluster(cluster: Option<Name>, mut snapshot: EvaluatedSnapshot, namespace: Option<String>) -> Self {
        cluster.iter().for_each(|cluster| snapshot.label(cluster));
        let input = Self { cluster, snapshot, namespace, malformed: Vec::new() };
        print_notes("warning", &Vec::from_iter(input.snapshot.gaps.iter().map(|gap| input.labelled(gap))));
        input
    }

    /// `sentence`, after the name of the cluster if there are several.
    pub fn labelled(&self, sentence: &str) -> String {
        self.cluster.iter().map(|cluster| format!("Cluster {cluster}: ")).chain([sentence.into()]).collect()
    }

    pub fn covers(&self, subject: &Id) -> bool {
        self.snapshot.is_in_scope(self.namespace.as_deref(), subject)
    }

    pub fn ensure_well_formed(&self) -> Result<(), Failure> {
        if self.malformed.is_empty() { Ok(()) } else { Err(failure(&self.malformed)) }
    }
}

fn failure(errors: &[String]) -> Failure {
    match errors {
        [only] => only.as_str().into(),
        several => {
            print_notes("error", several);
            format!("the files have {}", text::count(several.len(), "error")).into()
        }
    }
}

fn print_notes(level: &str, lines: &[String]) {
    const MAX_LINES: usize = 25;
    lines.iter().take(MAX_LINES).for_each(|line| output::note(&format!("{level}: {line}")));
    if lines.len() > MAX_LINES {
        output::note(&format!("{level}: and {} more", lines.len() - MAX_LINES));
    }
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    Json::parse_time(text).ok_or("expected a time with its zone, such as 2026-01-31T09:00:00Z")
}
