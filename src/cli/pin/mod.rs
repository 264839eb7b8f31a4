//! `syncproof pin`.

mod deliver;
mod gather;
mod report;
mod steps;

use std::path::PathBuf;

use self::gather::Case;
use super::app::AppArgs;
use super::preflight::{HelmFlags, values_yaml};
use super::{Failure, Globals, Outcome};
use crate::model::{Kind, Vault};
use crate::observe::chart::Originals;
use crate::plan::pin::{Choice, Pinned, manifests, recover};

/// Stands for the vault's name where none is known.
const PLACEHOLDER: &str = "CHANGE-ME";

#[derive(clap::Args)]
#[command(mut_group("helm_flags", |group| group.requires("chart")))]
#[command(after_help = "Examples:
  syncproof pin scanner                                    What can be recovered, and from where
  syncproof pin scanner --chart ./scanner --secret-store vault --output-dir pinned
  syncproof pin scanner --chart ./scanner --key-vault prod \\
    --pipe-to 'az keyvault secret set --vault-name prod --name \"$SYNCPROOF_VAULT_KEY\" --file /dev/stdin'

It only reads the cluster. Values are never printed or written to disk.
Exit status: 0 the plan is whole, or there is nothing to pin; 1 it has a gap; 2 could not run.")]
pub struct Args {
    /// The app's chart, as for preflight. With it, the chart's values to set are found and proven
    #[arg(long, value_name = "CHART")]
    chart: Option<String>,

    /// Write the manifests and the values into this folder, instead of printing them
    #[arg(long, value_name = "FOLDER")]
    output_dir: Option<PathBuf>,

    /// Pin this Secret too
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Originals")]
    secret: Vec<String>,

    /// The Helm release that came before Argo CD [default: the one that applied the app's Secrets]
    #[arg(long, value_name = "NAME", help_heading = "Originals")]
    release: Option<String>,

    /// Ignore the release's revisions after this one
    #[arg(long, value_name = "N", help_heading = "Originals")]
    release_revision: Option<u32>,

    /// Take the live value, because it was changed on purpose since the release
    #[arg(long, value_name = "SECRET[/KEY]", value_delimiter = ',', help_heading = "Originals")]
    live: Vec<String>,

    /// Say which old key fills a new one, where that is ambiguous or wrong. Both are SECRET/KEY
    #[arg(long, value_name = "NEW=OLD", value_parser = parse_choice, requires = "chart", help_heading = "Originals")]
    fill: Vec<Choice>,

    /// Write ExternalSecrets for this SecretStore [default: the one vault that the namespace uses]
    #[arg(long, value_name = "NAME", group = "vault", help_heading = "Vault")]
    secret_store: Option<String>,

    /// Write ExternalSecrets for this ClusterSecretStore
    #[arg(long, value_name = "NAME", group = "vault", help_heading = "Vault")]
    cluster_secret_store: Option<String>,

    /// Write AzureKeyVaultSecrets for this Azure Key Vault
    #[arg(long, value_name = "NAME", group = "vault", help_heading = "Vault")]
    key_vault: Option<String>,

    /// How the names in the vault start [default: the namespace]
    #[arg(long, value_name = "TEXT", help_heading = "Vault")]
    vault_prefix: Option<String>,

    /// Run this shell command for each value, with the value on standard input and its name in
    /// $SYNCPROOF_VAULT_KEY. Its output is discarded, as it may repeat the value
    #[arg(long, value_name = "COMMAND", help_heading = "Vault")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pipe_to: Option<String>,

    #[command(flatten)]
    helm: HelmFlags,

    #[command(flatten, next_help_heading = None)]
    app: AppArgs,
}

fn parse_choice(text: &str) -> Result<Choice, &'static str> {
    let (new, old) = text.split_once('=').ok_or("expected NEW=OLD, such as web-pinned/tls.key=web/tls.key")?;
    Ok(Choice { new: new.into(), old: old.into() })
}

/// All that is printed.
struct Plan<'a> {
    args: &'a Args,
    case: &'a Case,
    secrets: Vec<Pinned<'a>>,
    has_placeholder: bool,
    manifests: String,
    /// The chart's values to set, if any were found.
    values: Option<String>,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Outcome, Failure> {
    let app = args.app.clone().find(globals).await?;
    let originals = Originals::new(app.destination())?;
    let case = gather::gather(&args, &app, &originals).await?;
    let secrets = recover(&case.wanted, &case.copies, args.vault_prefix.as_deref());

    let vault = vault(&args, &originals, &case.app.destination.namespace).await;
    let (kind, name) = match &vault {
        Vault::Store { name, .. } => (Kind::ExternalSecret, name),
        Vault::KeyVault(name) => (Kind::AzureKeyVaultSecret, name),
    };
    let version = originals.served(kind).await.unwrap_or(kind.endpoint().versions[0]);
    let documents =
        manifests(&secrets, &vault, version).iter().map(serde_saphyr::to_string).collect::<Result<Vec<_>, _>>()?;
    let settings = case.examined.as_ref().map(|found| found.settings()).filter(|settings| !settings.is_empty());
    let plan = Plan {
        args: &args,
        case: &case,
        secrets,
        has_placeholder: name == PLACEHOLDER,
        manifests: documents.join("---\n"),
        values: settings.as_deref().map(values_yaml),
    };

    if let Some(folder) = &args.output_dir {
        deliver::write_files(folder, &plan)?;
    }
    if let Some(command) = &args.pipe_to {
        deliver::ensure_no_original_is_at_risk(&plan)?;
        deliver::pipe_values(command, &plan.secrets, &originals).await?;
    }
    report::page(&plan).show()?;
    Ok(if report::gaps(&plan).is_empty() { Outcome::Fine } else { Outcome::NotFine })
}

async fn vault(args: &Args, originals: &Originals<'_>, namespace: &str) -> Vault {
    let store = |kind: &str, name: &str| Vault::Store { kind: kind.into(), name: name.into() };
    let named = (args.secret_store.as_deref().map(|name| store("SecretStore", name)))
        .or(args.cluster_secret_store.as_deref().map(|name| store("ClusterSecretStore", name)))
        .or(args.key_vault.as_deref().map(|name| Vault::KeyVault(name.into())));
    if let Some(vault) = named {
        return vault;
    }
    if let [only] = Vec::from_iter(originals.vaults(namespace).await).as_slice() {
        return only.clone();
    }
    let only_akv2k8s = originals.served(Kind::ExternalSecret).await.is_none()
        && originals.served(Kind::AzureKeyVaultSecret).await.is_some();
    if only_akv2k8s { Vault::KeyVault(PLACEHOLDER.into()) } else { store("SecretStore", PLACEHOLDER) }
}
