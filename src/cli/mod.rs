//! Arguments, one file per command, and rendering.

#[allow(dead_code, reason = "shared by the commands about one Application")]
mod app;
mod crd;
mod live;
mod logging;
#[allow(dead_code, reason = "shared by the commands about one Application")]
mod look;
mod output;
mod progress;
mod refresh;
mod render;
mod request;
mod run;
mod scan;
mod suggest;
mod sync;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::observe::Connection;

/// Argo CD says Synced. Are the pods really running it?
#[derive(Parser)]
#[command(name = "syncproof", version, args_override_self = true, max_term_width = 120)]
#[command(after_help = "Exit status: 0 fine; 1 findings, refused or not proven; 2 could not run.")]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    globals: Globals,
}

/// kubectl's flags.
#[derive(Clone, Debug, clap::Args)]
struct Globals {
    #[command(flatten)]
    connection: Connection,

    /// The namespace [default: the context's]
    #[arg(short, long, global = true, value_name = "NAME", help_heading = "Cluster")]
    namespace: Option<String>,

    /// All namespaces
    #[arg(short = 'A', long, global = true, help_heading = "Cluster")]
    all_namespaces: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the operator
    Run(Box<run::Args>),
    /// Check a cluster once, with reads only
    Scan(scan::Args),
    /// Have Argo CD render an Application anew, if that is safe
    Refresh(refresh::Args),
    /// Start a full sync of an Application, hooks included, if that is safe
    Sync(sync::Args),
    /// Print the DriftReport CRD
    Crd,
}

/// How a command that could run has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Fine,
    /// Findings, a refusal, or something not proven.
    NotFine,
}

/// Why a command could not run: one message, with the remedy.
type Failure = Box<dyn std::error::Error>;

/// Runs the `syncproof` command with the arguments of this process.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    // This fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but it builds statically without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // The work is bound by the API server, and one thread keeps the memory low.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.map_err(Failure::from).and_then(|runtime| runtime.block_on(dispatch(cli))) {
        Ok(Outcome::Fine) => ExitCode::SUCCESS,
        Ok(Outcome::NotFine) => ExitCode::from(1),
        Err(failure) => {
            output::note(&format!("error: {failure}"));
            ExitCode::from(2)
        }
    }
}

async fn dispatch(Cli { command, globals }: Cli) -> Result<Outcome, Failure> {
    match command {
        Command::Run(args) => run::run(*args, &globals).await,
        Command::Scan(args) => scan::run(args, &globals).await,
        Command::Refresh(args) => refresh::run(args, &globals).await,
        Command::Sync(args) => sync::run(args, &globals).await,
        Command::Crd => crd::run(),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_do_not_clash() {
        super::Cli::command().debug_assert();
    }
}
