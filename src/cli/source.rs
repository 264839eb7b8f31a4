//! Where `scan` and `explain` get their objects: a cluster, a hub and a spoke, or files.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::app::Destination;
use super::look::{Gathered, Look};
use super::progress::Progress;
use super::{Failure, Globals, live, output};
use crate::api::text;
use crate::observe::{Json, read_dump};
use crate::settings::{Judging, Settings};

#[derive(clap::Args)]
#[group(id = "source")]
pub struct Source {
    /// Read this file or folder, or - for standard input, and no cluster. Can be repeated
    #[arg(
        short,
        long = "filename",
        value_name = "PATH",
        help_heading = "Files",
        conflicts_with = "destination_context"
    )]
    pub files: Vec<PathBuf>,

    /// Judge the files as of this time, such as 2026-01-31T09:00:00Z [default: the latest time in them]
    #[arg(long, value_name = "TIME", requires = "files", value_parser = parse_time, help_heading = "Files")]
    now: Option<Timestamp>,

    #[command(flatten)]
    pub destination: Destination,

    #[command(flatten)]
    judging: Judging,
}

pub struct Reading {
    pub look: Look,
    /// The namespace that was asked about, unless all were.
    pub namespace: Option<String>,
    /// Objects of a dump that are not shaped like their kind. The others were judged, but the command has failed.
    malformed: Vec<String>,
}

impl Source {
    pub fn settings(&self, globals: &Globals) -> Result<Arc<Settings>, Failure> {
        self.destination.settings(self.judging.clone(), globals)
    }

    pub async fn read(&self, globals: &Globals) -> Result<Reading, Failure> {
        let settings = self.settings(globals)?;
        if !self.files.is_empty() {
            return self.read_files(&settings, globals);
        }
        let hub = globals.connection.connect().await?;
        let spoke = self.destination.connect(globals).await?;
        let namespace = globals.scope(spoke.as_ref().unwrap_or(&hub));
        let gathered = match &spoke {
            Some(spoke) => {
                live::read_spoke(&hub, spoke, &self.destination.names(globals), &settings, namespace).await?
            }
            None => live::read(&hub, &settings, namespace).await?,
        };
        Ok(Reading::new(gathered.judge(&settings, Timestamp::now()), namespace.map(Into::into)))
    }

    fn read_files(&self, settings: &Arc<Settings>, globals: &Globals) -> Result<Reading, Failure> {
        let parser = live::throwaway_parser(settings)?;
        let namespace = globals.namespace.clone().filter(|_| !globals.all_namespaces);
        let progress = Progress::start();
        let on_file = |name: &str| progress.say(format!("Reading {name}"));
        let dump = read_dump(&self.files, &parser, namespace.as_deref().unwrap_or("default"), on_file);
        drop(progress);
        let dump = dump.map_err(|faults| failure(&faults))?;
        if let Some(absent) = namespace.as_deref().filter(|asked| dump.model.namespaces().all(|known| known != *asked))
        {
            let near = super::suggest::did_you_mean(absent, dump.model.namespaces());
            return Err(format!("the files hold nothing in namespace {absent:?}.{near}").into());
        }
        let gathered = Gathered { model: dump.model, stored: dump.stored, gaps: dump.warnings };
        let look = gathered.judge(settings, self.now.or(dump.taken).unwrap_or_else(Timestamp::now));
        Ok(Reading { malformed: dump.malformed, ..Reading::new(look, namespace) })
    }
}

impl Reading {
    /// Tells of what could not be read.
    pub fn new(look: Look, namespace: Option<String>) -> Self {
        tell("warning", &look.gaps);
        Self { look, namespace, malformed: Vec::new() }
    }

    pub fn ensure_whole(&self) -> Result<(), Failure> {
        if self.malformed.is_empty() { Ok(()) } else { Err(failure(&self.malformed)) }
    }
}

fn failure(faults: &[String]) -> Failure {
    match faults {
        [only] => only.as_str().into(),
        several => {
            tell("error", several);
            format!("the files have {}", text::count(several.len(), "fault")).into()
        }
    }
}

fn tell(level: &str, lines: &[String]) {
    const SHOWN: usize = 25;
    lines.iter().take(SHOWN).for_each(|line| output::note(&format!("{level}: {line}")));
    if lines.len() > SHOWN {
        output::note(&format!("{level}: and {} more", lines.len() - SHOWN));
    }
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    Json::parse_time(text).ok_or("expected a time with its zone, such as 2026-01-31T09:00:00Z")
}
