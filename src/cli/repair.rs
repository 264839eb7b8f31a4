//! `syncproof repair`: finds and cleans poisoned last-applied annotations.

use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::output;
use super::spinner::Spinner;
use super::text_output::TextOutput;
use crate::api::text;
use crate::client::error::ApiError;
use crate::client::writer::Writer;
use crate::observe::snapshot::error::SnapshotError;
use crate::observe::snapshot::poisoned::find_poisoned;

#[derive(clap::Args)]
#[command(after_help = "Only fields that the API server sets are removed, and only from the last-applied annotation.

Examples:
  syncproof repair -A --dry-run    List the poisoned objects, and exit 1 if there are any
  syncproof repair -A              Clean all objects, cluster-scoped ones included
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

pub async fn run(args: Args, globals: &Globals) -> Result<Exit, Failure> {
    let client = globals.connection.connect().await?;
    let namespace = globals.scope(&client);
    let object = args.object.as_ref().map(|(kind, name)| (kind.as_str(), name.as_str()));
    let mut gaps = Vec::new();
    let search = find_poisoned(&client, namespace, object, &mut gaps, &Spinner::start()).await;
    if !matches!(search, Err(SnapshotError::NothingReadable(_))) {
        gaps.iter().for_each(|(what, error)| output::note(&format!("warning: could not check {what}: {error}")));
    }
    let (poisoned, kinds_listed) = search?;

    let writer = Writer::unfenced(client.clone());
    let (mut rows, mut still_poisoned) = (Vec::new(), 0);
    for object in &poisoned {
        let outcome = if args.dry_run { None } else { Some(writer.clean_last_applied(&object.url).await) };
        let (result, is_still_poisoned) = match outcome {
            None => ("would be cleaned".to_owned(), true),
            Some(Ok(true)) => ("cleaned".to_owned(), false),
            Some(Ok(false)) => ("clean already".to_owned(), false),
            Some(Err(ApiError::Status { code: 404, .. })) => ("gone".to_owned(), false),
            Some(Err(error)) => (format!("failed: {error}"), true),
        };
        still_poisoned += usize::from(is_still_poisoned);
        let applied_by = object.poison.writer.as_ref().map_or("", |writer| &writer.manager);
        rows.push([
            object.namespace.to_string(),
            object.name.clone(),
            object.app.to_string(),
            applied_by.into(),
            result,
        ]);
    }

    let mut out = TextOutput::new();
    if !rows.is_empty() {
        out.table("", ["NAMESPACE", "OBJECT", "APP", "APPLIED BY", "RESULT"], rows);
        out.gap();
    }
    let place = namespace.map_or("the cluster".to_owned(), |namespace| format!("namespace {namespace}"));
    let searched = match &args.object {
        Some((kind, name)) => format!("on {kind}/{name}"),
        None => format!("among {} in {place}", text::count(kinds_listed, "custom kind")),
    };
    let total = text::count(poisoned.len(), "poisoned annotation");
    let conclusion = match poisoned.len() {
        0 => format!("No poisoned annotation {searched}."),
        _ if args.dry_run => format!("Found {total} {searched}. Run this without --dry-run to clean up."),
        all => format!("Cleaned {} of {total} {searched}.", all - still_poisoned),
    };
    out.paragraph("", &conclusion);
    if !gaps.is_empty() {
        out.paragraph("Not checked: ", &format!("{}.", text::list(gaps.iter().map(|(what, _)| what))));
    }
    if still_poisoned < poisoned.len() && poisoned.iter().any(|object| !object.app.is_empty()) {
        out.paragraph("", "Argo CD does not retry a sync that it has given up on: `syncproof sync` starts one.");
    }
    out.show()?;
    Ok(if still_poisoned == 0 { Exit::Fine } else { Exit::NotFine })
}
