//! The flags of `pin`.

use std::path::PathBuf;

use super::secrets_to_pin::Choice;
use crate::render::flags::HelmFlags;

#[derive(clap::Args)]
pub struct PinOptions {
    /// The app's chart, as for preflight. With it, pin finds and tests the Helm values to set
    #[arg(long, value_name = "CHART")]
    pub chart: Option<String>,

    /// Write the manifests and the values into this folder, instead of printing them
    #[arg(long, value_name = "FOLDER")]
    pub output_dir: Option<PathBuf>,

    /// Pin this Secret too
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Originals")]
    pub secret: Vec<String>,

    /// The Helm release that installed the app before Argo CD [default: the release that applied the app's Secrets]
    #[arg(long, value_name = "NAME", help_heading = "Originals")]
    pub release: Option<String>,

    /// Ignore the release's revisions after this one
    #[arg(long, value_name = "N", help_heading = "Originals")]
    pub release_revision: Option<u32>,

    /// Take the live value, because it was changed on purpose since the release
    #[arg(long, value_name = "SECRET[/KEY]", value_delimiter = ',', help_heading = "Originals")]
    pub live: Vec<String>,

    /// Choose the old key that fills a new key, if the mapping is ambiguous or wrong. Both are SECRET/KEY
    #[arg(long, value_name = "NEW=OLD", value_parser = parse_choice, requires = "chart", help_heading = "Originals")]
    pub fill: Vec<Choice>,

    /// Write ExternalSecrets for this SecretStore [default: the one vault that the namespace uses]
    #[arg(long, value_name = "NAME", group = "vault", help_heading = "Vault")]
    pub secret_store: Option<String>,

    /// Write ExternalSecrets for this ClusterSecretStore
    #[arg(long, value_name = "NAME", group = "vault", help_heading = "Vault")]
    pub cluster_secret_store: Option<String>,

    /// Write AzureKeyVaultSecrets for this Azure Key Vault
    #[arg(long, value_name = "NAME", group = "vault", help_heading = "Vault")]
    pub key_vault: Option<String>,

    /// The prefix of the names in the vault [default: the namespace]
    #[arg(long, value_name = "TEXT", help_heading = "Vault")]
    pub vault_prefix: Option<String>,

    /// Run this shell command for each value, with the value on standard input and its name in
    /// $SYNCPROOF_VAULT_KEY. Its output is discarded, as it may repeat the value
    #[arg(long, value_name = "COMMAND", help_heading = "Vault")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub pipe_to: Option<String>,

    #[command(flatten)]
    pub helm: HelmFlags,
}

fn parse_choice(text: &str) -> Result<Choice, &'static str> {
    let (new, old) = text.split_once('=').ok_or("expected NEW=OLD, such as web-pinned/tls.key=web/tls.key")?;
    Ok(Choice { new: new.into(), old: old.into() })
}
