//! The command line: parses arguments and renders results, with one module per command.

mod app;
mod check;
mod completions;
mod crd;
mod exit;
mod explain;
mod findings;
mod fleet;
mod globals;
mod input;
mod kinds;
mod logging;
mod output;
mod page;
mod pin;
mod polling;
mod preflight;
mod refresh;
mod repair;
mod request;
mod rotation;
mod run;
mod scan;
mod spinner;
mod sync;
mod text_output;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::exit::{Exit, Failure};
use self::globals::Globals;

/// Argo CD says Synced. Are the pods really running it?
#[derive(Parser)]
#[command(name = "syncproof", version, args_override_self = true, max_term_width = 120)]
#[command(after_help = "Examples:
  syncproof check                            Check the apps in this repository
  syncproof scan -A                          List the problems, most severe first
  syncproof explain app/shop                 Show an app's broken link and the fix
  syncproof verify shop --image shop:1.4.2   Wait until the pods run this image
  syncproof rotation secret/db --since 10m   Say whether the old value is safe to revoke

Exit status: 0 success; 1 findings, refused or not proven; 2 could not run.")]
pub struct Cli {
    #[command(subcommand)]
    command: Commands,

    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Commands {
    /// Run the operator
    Run(Box<run::Args>),
    /// Check a cluster, or a dump of one, without changing anything
    Scan(scan::Args),
    /// Check the apps in a Git repository or a folder, with no cluster
    Check(Box<check::Args>),
    /// Hard-refresh an Application, if that is safe
    Refresh(refresh::Args),
    /// Start a full sync of an Application, hooks included, if that is safe
    Sync(sync::Args),
    /// Show the chain around an object and its broken link, or explain a finding code
    Explain(explain::Args),
    /// Wait until the pods prove that an Application is rolled out
    Verify(Box<verify::Args>),
    /// List the containers that still have the old value of a Secret, and say whether it is safe to revoke
    Rotation(Box<rotation::Args>),
    /// Clean poisoned last-applied annotations, which make client-side applies fail
    Repair(repair::Args),
    /// Find what a Helm chart regenerates on each render, before the chart reaches Argo CD
    Preflight(Box<preflight::Args>),
    /// Recover a chart's original secrets, and move them to a vault
    Pin(Box<pin::Args>),
    /// Print the DriftReport CRD
    Crd,
    /// Print the completion script for a shell
    Completions(completions::Args),
}

/// Runs the `syncproof` command with the arguments of this process.
pub fn main() -> ExitCode {
    let cli = parse();
    // Print only a panic's location. Its message can quote the text being processed, which may be a Secret's value.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        output::note(&format!("error: syncproof panicked{place}. This is a bug; please report it"));
    }));
    // Installing fails only if a crypto provider is already installed.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but it builds statically without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // One thread is enough, because the API server is the bottleneck, and it keeps memory use low.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.map_err(Failure::from).and_then(|runtime| runtime.block_on(dispatch(cli))) {
        Ok(Exit::Fine) => ExitCode::SUCCESS,
        Ok(Exit::NotFine) => ExitCode::from(1),
        Err(failure) => {
            output::note(&format!("error: {failure}"));
            ExitCode::from(2)
        }
    }
}

/// Parses the arguments. Usage lines say `kubectl syncproof` if the program runs as the plugin `kubectl-syncproof`.
fn parse() -> Cli {
    let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    let is_plugin = program.file_stem().is_some_and(|name| name == "kubectl-syncproof");
    let command = Cli::command().bin_name(if is_plugin { "kubectl syncproof" } else { "syncproof" });
    Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
}

async fn dispatch(Cli { command, globals }: Cli) -> Result<Exit, Failure> {
    match command {
        Commands::Run(args) => run::run(*args, &globals).await,
        Commands::Scan(args) => scan::run(args, &globals).await,
        Commands::Check(args) => check::run(*args, &globals).await,
        Commands::Refresh(args) => refresh::run(args, &globals).await,
        Commands::Sync(args) => sync::run(args, &globals).await,
        Commands::Explain(args) => explain::run(args, &globals).await,
        Commands::Verify(args) => verify::run(*args, &globals).await,
        Commands::Rotation(args) => rotation::run(*args, &globals).await,
        Commands::Repair(args) => repair::run(args, &globals).await,
        Commands::Completions(args) => completions::run(&args, Cli::command()),
        Commands::Preflight(args) => preflight::run(*args, &globals).await,
        Commands::Pin(args) => pin::run(*args, &globals).await,
        Commands::Crd => crd::run(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_do_not_clash() {
        Cli::command().debug_assert();
    }
}
