//! Decides where the values of an app's Secret come from. A new value at the same revision is a fault if a chart
//! generated it, and a rotation if a plugin read it from a vault.

use crate::decide::argocd::render_stable::is_render_stable;
use crate::decide::context::Context;
use crate::model::{AppSource, Application, CHART_LABEL, MANAGED_BY_LABEL, Meta, Tool, View};

/// Words in the name of a plugin, or of one of its settings, that show that it fetches or decrypts secrets.
const VAULT_WORDS: [&str; 9] =
    ["vault", "keyvault", "avp", "sops", "ksops", "vals", "1password", "doppler", "infisical"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// Plain manifests and Jsonnet render the same every time.
    Git,
    /// A plugin reads the values from a secret manager.
    Vault,
    /// A chart whose only input is Git. It may generate the values.
    Chart,
    /// The render has inputs outside Git, and may generate values too. `render-stable` settles which.
    Unknown,
}

pub fn origin(ctx: &Context, app: View<Application>, secret: &Meta) -> Origin {
    if !app.sources.is_empty() && !uses(&app, &[Tool::Helm, Tool::Plugin, Tool::Kustomize, Tool::Unknown]) {
        return Origin::Git;
    }
    let runs_chart = || {
        app.sources.is_empty()
            || uses(&app, &[Tool::Helm, Tool::Unknown])
            || app.sources.iter().any(|source| source.plugin_words.contains("helm"))
            || is_from_chart(secret)
            || ctx.store.readers(&secret.id).iter().any(|reader| is_from_chart(reader.meta))
    };
    let reads_vault =
        || app.sources.iter().any(names_vault) || secret.annotations.iter().any(|(key, _)| key.starts_with("avp."));
    let reads_beyond_git = uses(&app, &[Tool::Plugin]) || app.sources.iter().any(|source| source.has_remote_values);
    match reads_beyond_git {
        false if runs_chart() => Origin::Chart,
        // Kustomize can still run a chart that sets no label, or fetch a remote base.
        false if is_render_stable(ctx, app) => Origin::Git,
        true if is_render_stable(ctx, app) || (reads_vault() && !runs_chart()) => Origin::Vault,
        _ => Origin::Unknown,
    }
}

/// Whether the Secret's values can be generated at all. If not, evidence of regeneration is ignored.
pub fn may_be_generated(ctx: &Context, app: View<Application>, secret: &Meta) -> bool {
    matches!(origin(ctx, app, secret), Origin::Chart | Origin::Unknown)
}

/// Whether the user has vouched for the Secret's values, or they come from a vault.
pub fn is_vouched_for(ctx: &Context, app: View<Application>, secret: &Meta) -> bool {
    is_render_stable(ctx, app) || origin(ctx, app, secret) == Origin::Vault
}

pub fn uses(app: &Application, tools: &[Tool]) -> bool {
    app.sources.iter().any(|source| tools.contains(&source.tool))
}

pub fn is_from_chart(object: &Meta) -> bool {
    object.labels.get(MANAGED_BY_LABEL) == Some("Helm") || object.labels.get(CHART_LABEL).is_some()
}

fn names_vault(source: &AppSource) -> bool {
    source.plugin_words.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| VAULT_WORDS.contains(&word))
}
