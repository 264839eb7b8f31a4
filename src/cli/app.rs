//! The arguments that name an Application and the cluster that it deploys to.

use super::exit::Failure;
use super::globals::Globals;
use crate::client::connect::Connection;
use crate::config::{CheckSettings, Settings};
use crate::observe::key::HmacKey;
use crate::observe::parse::parser::Parser;
use crate::observe::snapshot::app::App;
use crate::observe::snapshot::reader::Spoke;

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
    /// The kubeconfig context of the cluster that the Application deploys to, if Argo CD runs in another cluster
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub destination_context: Option<String>,
}

impl DestinationArgs {
    /// Builds a parser with a random HMAC key, so its digests can be compared only within this process.
    pub fn parser(&self, checks: CheckSettings, globals: &Globals) -> Result<Parser, Failure> {
        let settings = Settings::for_one_shot(checks, globals.cluster_flags(self.destination_context.clone()))?;
        Ok(Parser::new(HmacKey::ephemeral()?, settings.into()))
    }

    pub async fn connect(&self, parser: &Parser, globals: &Globals) -> Result<Option<Spoke>, Failure> {
        let Some(context) = self.destination_context.clone() else { return Ok(None) };
        let connection = Connection { context: Some(context.clone()), ..globals.connection.clone() };
        Ok(Some(Spoke {
            client: connection.connect().await.map_err(|error| format!("--destination-context: {error}"))?,
            names: [context].into_iter().chain(connection.server()).collect(),
            aliases: parser.settings.checks.local_cluster.clone(),
        }))
    }
}

impl AppArgs {
    pub async fn find(self, globals: &Globals) -> Result<App, Failure> {
        let parser = self.destination.parser(self.checks, globals)?;
        let hub = globals.connection.connect().await?;
        let spoke = self.destination.connect(&parser, globals).await?;
        Ok(App::find(&self.app, globals.namespace.as_deref(), hub, spoke, parser).await?)
    }
}
