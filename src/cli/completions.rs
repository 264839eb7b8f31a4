//! `syncproof completions`.

use clap::CommandFactory;

use super::{Cli, Failure, Outcome, output};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(syncproof completions bash)
  syncproof completions zsh > \"${fpath[1]}/_syncproof\"
  syncproof completions fish > ~/.config/fish/completions/syncproof.fish")]
pub struct Args {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    // The generator panics if it cannot write, as on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "syncproof", &mut script);
    output::result(&String::from_utf8_lossy(&script))?;
    Ok(Outcome::Fine)
}
