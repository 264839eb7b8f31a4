//! `syncproof completions`: prints a shell completion script.

use super::exit::{Exit, Failure};
use super::output;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(syncproof completions bash)
  syncproof completions zsh > \"${fpath[1]}/_syncproof\"
  syncproof completions fish > ~/.config/fish/completions/syncproof.fish")]
pub struct Args {
    /// The shell to generate the script for
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut command: clap::Command) -> Result<Exit, Failure> {
    // Generate into a buffer, because clap_complete panics if a write fails, as it does on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "syncproof", &mut script);
    output::result(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Fine)
}
