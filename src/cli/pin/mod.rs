//! `syncproof pin`: recovers a chart's original secret values and plans their move to a vault.

mod handover;
mod instruction;
mod report;
mod steps;

use super::app::AppArgs;
use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::output;
use super::spinner::Spinner;
use crate::helm::pin::deliver;
use crate::helm::pin::input::read_pin_input;
use crate::helm::pin::options::PinOptions;
use crate::helm::pin::originals::Originals;
use crate::helm::pin::plan::PinPlan;

#[derive(clap::Args)]
#[command(mut_group("helm_flags", |group| group.requires("chart")))]
#[command(after_help = "Examples:
  syncproof pin scanner                                    What can be recovered, and from where
  syncproof pin scanner --chart ./scanner --secret-store vault --output-dir pinned
  syncproof pin scanner --chart ./scanner --key-vault prod \\
    --pipe-to 'az keyvault secret set --vault-name prod --name \"$SYNCPROOF_VAULT_KEY\" --file /dev/stdin'

The cluster is only read. Secret values are never printed or written to disk.
Exit status: 0 the plan is complete, or there is nothing to pin; 1 the plan has a gap; 2 could not run.")]
pub struct Args {
    #[command(flatten)]
    options: PinOptions,

    #[command(flatten, next_help_heading = None)]
    app: AppArgs,
}

pub async fn run(Args { options, app }: Args, globals: &Globals) -> Result<Exit, Failure> {
    let app = app.find(globals).await?;
    let originals = Originals::new(app.destination(), &app.parser.key);
    let input = read_pin_input(&options, &app, &originals, &Spinner::start()).await?;
    input.warnings.iter().for_each(|warning| output::note(&format!("warning: {warning}")));
    let plan = PinPlan::new(&options, &input, &originals).await?;

    if let Some(folder) = &options.output_dir {
        deliver::write_files(folder, &plan)?;
    }
    if let Some(command) = &options.pipe_to {
        deliver::pipe_values(command, &plan, &originals, |key| output::note(&format!("stored {key}"))).await?;
    }
    report::text_output(&plan).show()?;
    Ok(if plan.gaps().is_empty() { Exit::Fine } else { Exit::NotFine })
}
