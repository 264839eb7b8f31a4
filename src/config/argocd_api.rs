//! The flags that let the operator read renders from Argo CD's API server.

use std::path::PathBuf;

use reqwest::Url;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Argo CD's API")]
pub struct ArgoCdApi {
    /// The URL of argocd-server. With it, the operator proves pending hooks and stale renders
    #[arg(long, value_name = "URL", requires = "argocd_token_file", value_parser = parse_server)]
    pub argocd_server: Option<Url>,

    /// A file with an Argo CD token that may get applications. It is read again for each request
    #[arg(long, value_name = "FILE", requires = "argocd_server")]
    pub argocd_token_file: Option<PathBuf>,

    /// A file with the PEM certificates to trust for argocd-server [default: the system's]
    #[arg(long, value_name = "FILE", requires = "argocd_server")]
    pub argocd_ca_file: Option<PathBuf>,
}

fn parse_server(text: &str) -> Result<Url, &'static str> {
    // A query could hold `refresh` or `noCache`.
    let is_plain = |url: &Url| {
        ["http", "https"].contains(&url.scheme()) && url.query().is_none() && !url.authority().contains('@')
    };
    text.parse()
        .ok()
        .filter(is_plain)
        .ok_or("expected a URL such as https://argocd-server.argocd.svc, with no user or query")
}
