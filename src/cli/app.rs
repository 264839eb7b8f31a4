//! The arguments that name an Application and the cluster that it deploys to.

use super::exit::Failure;
use super::globals::Globals;
use crate::config::{CheckSettings, Settings};
use crate::observe::key::HmacKey;
use crate::observe::parse::parser::Parser;
use crate::observe::snapshot::app::App;
use crate::observe::snapshot::spoke::Spoke;

/// The arguments of a command that works on one Application.
#[derive(Clone, Debug, clap::Args)]
pub struct AppArgs {
    /// The Application, as NAME or NAMESPACE/NAME
    #[arg(value_name = "APP")]
    pub app: String,

    #[command(flatten)]
    pub destination: DestinationArgs,

    #[command(flatten)]
    pub checks: CheckSettings,
}

#[derive(Clone, Debug, clap::Args)]
pub struct DestinationArgs {
    /// The kubeconfig context of a cluster that Argo CD deploys to, if that is not its own. It is matched to a
    /// destination by its server URL or its name, or as DESTINATION=CONTEXT. Can be repeated
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub destination_context: Vec<String>,
}

/// Builds a parser with a random HMAC key, so its digests can be compared only within this process.
pub fn one_shot_parser(checks: CheckSettings, globals: &Globals) -> Result<Parser, Failure> {
    Ok(Parser::new(HmacKey::ephemeral()?, Settings::for_one_shot(checks, globals.cluster_flags())?.into()))
}

impl DestinationArgs {
    pub fn spokes(&self, parser: &Parser, globals: &Globals) -> Result<Vec<Spoke>, Failure> {
        Ok(Spoke::parse_all(&self.destination_context, &globals.connection, &parser.settings)?)
    }
}

impl AppArgs {
    pub async fn find(self, globals: &Globals) -> Result<App, Failure> {
        let parser = one_shot_parser(self.checks, globals)?;
        let spokes = self.destination.spokes(&parser, globals)?;
        let hub = globals.connection.connect().await?;
        Ok(App::find(&self.app, globals.namespace.as_deref(), hub, &spokes, parser).await?)
    }
}
