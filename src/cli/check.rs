//! `syncproof check`: renders the apps of a repository, and runs the checks that need no cluster.

use std::path::PathBuf;

use jiff::Timestamp;

use super::exit::{Exit, Failure, until_interrupted};
use super::findings::summary::{ClusterReport, Summary};
use super::findings::{self, Format};
use super::globals::Globals;
use super::spinner::Spinner;
use crate::analysis::check::{CheckResult, mark_changed_hooks};
use crate::api::{Severity, text};
use crate::config::{CheckSettings, ClusterFlags, Settings};
use crate::observe::key::HmacKey;
use crate::observe::parse::parser::Parser;
use crate::render::checkout::Checkout;
use crate::render::programs::{Capabilities, Programs, RenderFlags};
use crate::render::renderer::Renderer;
use crate::render::repository::inventory::Exclusions;
use crate::render::repository::{Repository, RepositoryReader};
use crate::render::tree::Tree;

/// `$ARGOCD_APP_REVISION` where there is no commit.
const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof check                                   The apps below the current folder
  syncproof check --base origin/main -o markdown    What a pull request adds
  syncproof check apps/shop --offline               One chart or folder, with no download

Needs no cluster. Runs git, helm, and kustomize or kubectl, as far as the repository needs them.
Exit status: 0 no findings; 1 findings; 2 no findings, but an app is broken or a program is missing.")]
pub struct Args {
    /// A folder or a file
    #[arg(default_value = ".")]
    path: PathBuf,

    /// Report only what is new since the branch left this revision, and hooks that would not run
    #[arg(long, value_name = "REV", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    base: Option<String>,

    /// Leave out the files, folders and source paths that match. Can be repeated
    #[arg(long, value_name = "GLOB", value_parser = parse_glob)]
    exclude: Vec<String>,

    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    /// Exit 1 if a finding is at least this severe
    #[arg(long, value_name = "SEVERITY", default_value = "warning")]
    fail_on: Severity,

    #[command(flatten)]
    rendering: RenderFlags,

    #[command(flatten)]
    capabilities: Capabilities,

    /// How many renders to compare. Raise it for a chart that picks at random from only a few values
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(2..=50))]
    #[arg(help_heading = "Rendering")]
    renders: u8,

    #[command(flatten)]
    checks: CheckSettings,
}

fn parse_glob(text: &str) -> Result<String, globset::Error> {
    globset::Glob::new(text).map(|_| text.into())
}

pub async fn run(args: Args, globals: &Globals) -> Result<Exit, Failure> {
    let programs = Programs::new(args.rendering.clone())?;
    until_interrupted(check(&args, &programs, globals.namespace.as_deref().unwrap_or("default"))).await
}

async fn check(args: &Args, programs: &Programs, namespace: &str) -> Result<Exit, Failure> {
    let settings = Settings::for_one_shot(args.checks.clone(), ClusterFlags::default())?;
    let parser = Parser::new(HmacKey::ephemeral()?, settings.into());
    let checkout = Checkout::open(programs, &args.path).await?;
    let mut renderer = Renderer::new(programs, &parser.key, args.capabilities.clone());
    renderer.renders = args.renders;
    // The base gets the same revision, so that a field that only repeats it is no change.
    let head = checkout.head().await;
    let revision = head.as_deref().unwrap_or(NO_COMMIT);
    let exclusions = Exclusions { globs: &args.exclude, start: &checkout.path };
    let read = async |tree: &Tree| {
        let (renderer, parser, checkout, exclusions) = (&renderer, &parser, &checkout, &exclusions);
        let progress = &Spinner::start();
        RepositoryReader { renderer, parser, checkout, tree, exclusions, revision, namespace, progress }.read().await
    };
    let base = match &args.base {
        // Before the first commit, everything is new.
        Some(base) if base == "HEAD" && head.is_none() && checkout.git().is_ok() => Some(Repository::default()),
        Some(base) => Some(read(&checkout.branch_point(base).await?).await?),
        None => None,
    };
    let mut repository = read(&checkout.tree).await?;
    base.iter().for_each(|base| mark_changed_hooks(&mut repository, base));

    let mut result = CheckResult::of(&repository, base.as_ref(), &parser.settings, Timestamp::now());
    result.locate(|app, object| app.locate(&checkout.tree, object));
    let reports = result
        .reports
        .iter()
        .map(|it| ClusterReport { cluster: None, subject: it.subject, status: &it.status })
        .collect();
    let mut unchecked: Vec<String> = result.gaps.iter().map(|gap| gap.text.clone()).collect();
    if repository.apps.is_empty() && unchecked.is_empty() {
        unchecked.push("The path has no Application, chart, kustomization or manifest.".into());
    }
    let failures = result.gaps.iter().filter(|gap| gap.is_failure).count();
    let summary = Summary::new("check", reports, unchecked, &scope(&result, &repository, args.base.as_deref()));
    let summary = Summary { is_incomplete: failures > 0, ..summary };
    findings::show(&summary, args.output, || result.chains(&parser.settings, Timestamp::now()))?;
    match summary.has_problem_of(args.fail_on) {
        true => Ok(Exit::NotFine),
        false if failures > 0 => {
            Err(format!("the check is not complete, because of {}", text::count(failures, "error")).into())
        }
        false => Ok(Exit::Fine),
    }
}

fn scope(result: &CheckResult, repository: &Repository, base: Option<&str>) -> String {
    let rendered = result.apps.iter().filter(|app| app.error.is_none()).count();
    let all = text::count(repository.apps.len(), "app");
    match base {
        Some(base) => format!("{rendered} of {all} changed since {base}."),
        None if rendered == repository.apps.len() => format!("Rendered {all}."),
        None => format!("Rendered {rendered} of {all}."),
    }
}
