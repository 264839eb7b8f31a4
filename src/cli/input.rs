//! Loads the objects for `scan` and `explain` from one cluster, from a hub and a spoke cluster, or from files.

use std::path::PathBuf;

use jiff::Timestamp;
use kube::Client;

use super::app::{AppArgs, DestinationArgs};
use super::exit::Failure;
use super::globals::Globals;
use super::output;
use super::spinner::Spinner;
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::text;
use crate::client::json::Json;
use crate::config::CheckSettings;
use crate::model::Id;
use crate::observe::files::collect::Dump;
use crate::observe::files::read::read_dump;
use crate::observe::parse::parser::Parser;
use crate::observe::snapshot::cluster::{read_cluster, read_spoke};
use crate::observe::snapshot::contents::Snapshot;
use crate::observe::snapshot::error::SnapshotError;
use crate::observe::snapshot::reader::Spoke;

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

pub struct LoadedInput {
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

    pub async fn read(&self, globals: &Globals) -> Result<LoadedInput, Failure> {
        let parser = self.destination.parser(self.checks.clone(), globals)?;
        if !self.files.is_empty() {
            return self.read_files(&parser, globals);
        }
        let clusters = Clusters::connect(&self.destination, parser, globals).await?;
        let namespace = clusters.scope(globals);
        let snapshot = clusters.read(namespace).await?;
        Ok(LoadedInput::new(snapshot.evaluate(Timestamp::now()), namespace.map(Into::into)))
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

/// The cluster to read, and the hub with its Applications if that is another one.
pub struct Clusters {
    parser: Parser,
    hub: Client,
    spoke: Option<Spoke>,
}

impl Clusters {
    pub async fn connect(destination: &DestinationArgs, parser: Parser, globals: &Globals) -> Result<Self, Failure> {
        Ok(Self {
            hub: globals.connection.connect().await?,
            spoke: destination.connect(&parser, globals).await?,
            parser,
        })
    }

    /// The namespace to read, or `None` for all namespaces.
    pub fn scope<'a>(&'a self, globals: &'a Globals) -> Option<&'a str> {
        globals.scope(self.spoke.as_ref().map_or(&self.hub, |spoke| &spoke.client))
    }

    pub async fn read(&self, namespace: Option<&str>) -> Result<Snapshot, SnapshotError> {
        match &self.spoke {
            Some(spoke) => read_spoke(&self.hub, spoke, &self.parser, namespace, &Spinner::start()).await,
            None => read_cluster(&self.hub, &self.parser, namespace, &Spinner::start()).await,
        }
    }
}

impl LoadedInput {
    /// Prints a warning for each thing that could not be read.
    pub fn new(snapshot: EvaluatedSnapshot, namespace: Option<String>) -> Self {
        print_notes("warning", &snapshot.gaps);
        Self { snapshot, namespace, malformed: Vec::new() }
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
