//! Connects to a cluster, choosing the cluster, credentials and proxy the way kubectl does.

mod credentials;
mod http2;
pub mod hub;
mod kubeconfig;
mod plugin;
mod proxy;
mod url;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kube::client::RustlsTlsError;
use kube::config::Kubeconfig;
use kube::{Client, Config};

use self::credentials::Token;
use self::http2::{Http2, Pings};
use self::url::address;
use super::error::ApiError;
use super::request::get;

/// kubectl's flags for choosing a cluster.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig context
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
}

/// The operator's clients.
pub struct Clients {
    pub client: Client,
    http2: Option<Http2>,
}

impl Clients {
    /// A client for the lists and watches of one scope. Each scope gets its own, because an API server may allow only
    /// 100 streams on a connection.
    pub fn for_watches(&self) -> Client {
        self.pinging(Pings::NORMAL)
    }

    fn pinging(&self, pings: Pings) -> Client {
        self.http2.as_ref().map_or_else(|| self.client.clone(), |http2| http2.client(pings))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("cannot load the kubeconfig: {0}. Pass --kubeconfig or --context, or set KUBECONFIG")]
    Config(String),
    #[error("{0}")]
    Proxy(String),
    #[error("cannot log in: {0}")]
    Login(String),
    #[error(
        "cannot reach the cluster at {route}: {cause}. Check the network and the credentials, or choose another \
         cluster with --context or --kubeconfig"
    )]
    Unreachable { route: String, cause: ApiError },
}

impl ConnectError {
    /// The error without its advice, which holds only for the cluster of `--kubeconfig` and `--context`.
    pub fn cause(&self) -> ApiError {
        match self {
            Self::Config(cause) => ApiError::Login(format!("cannot load the kubeconfig: {cause}")),
            Self::Unreachable { route, cause } => ApiError::Connection(format!("cannot reach {route}: {cause}")),
            other => ApiError::Login(other.to_string()),
        }
    }
}

impl Connection {
    /// Builds a client, and checks that the API server responds to it.
    pub async fn connect(&self) -> Result<Client, ConnectError> {
        Ok(Self::open(&mut self.config()?).await?.0)
    }

    pub async fn connect_operator(&self) -> Result<Clients, ConnectError> {
        // Inside a cluster, compression would only cost the API server CPU.
        let mut config = self.config()?;
        config.disable_compression = true;
        let (client, token) = Self::open(&mut config).await?;
        let mut http2 = Http2::new(&config, token);
        // A load balancer that ends TLS may not offer HTTP/2.
        if let Some(candidate) = &http2
            && get(&candidate.client(Pings::NORMAL), "/api").await.is_err_and(|error| error.code().is_none())
        {
            http2 = None;
        }
        if http2.is_none() {
            tracing::info!("HTTP/2 is not available on this connection, so each watch takes a connection of its own");
        }
        Ok(Clients { client, http2 })
    }

    async fn open(config: &mut Config) -> Result<(Client, Option<Arc<Token>>), ConnectError> {
        config.connect_timeout = Some(Duration::from_secs(10));
        // Callers retry by reconciling again. kube's retries could send a write long after it was decided.
        config.default_retry = false;
        let proxy = config.proxy_url.as_ref().map(|proxy| format!(" through the proxy {}", address(proxy)));
        let route = address(&config.cluster_url) + &proxy.unwrap_or_default();

        let token = credentials::take(&mut config.auth_info).await.map_err(ConnectError::Login)?.map(Arc::new);
        let client = Client::try_from(config.clone()).map_err(client_build_error)?;
        let client = credentials::authenticating(client, token.clone());
        match get(&client, "/api").await {
            Ok(_) | Err(ApiError::Status { code: 403 | 429, .. }) => Ok((client, token)),
            Err(cause) => Err(ConnectError::Unreachable { route, cause }),
        }
    }

    /// The cluster's server URL, as written in the kubeconfig.
    pub fn server(&self) -> Option<String> {
        kubeconfig::select(&self.read().ok()?, self.context.as_deref()).ok()?.cluster.server.clone()
    }

    pub fn namespace(&self) -> Option<String> {
        Some(self.config().ok()?.default_namespace)
    }

    /// The name of the context that is used.
    pub fn context_name(&self) -> Option<String> {
        self.context.clone().or_else(|| self.read().ok()?.current_context)
    }

    fn read(&self) -> Result<Kubeconfig, String> {
        kubeconfig::read(self.kubeconfig.as_deref())
    }

    fn config(&self) -> Result<Config, ConnectError> {
        match self.read() {
            Ok(file) => {
                let selected = kubeconfig::select(&file, self.context.as_deref()).map_err(ConnectError::Config)?;
                let mut config = selected.config().map_err(ConnectError::Config)?;
                let variable = |name: &str| std::env::var(name).ok();
                config.proxy_url = proxy::choose(&config.cluster_url, selected.cluster.proxy_url.as_deref(), variable)
                    .map_err(ConnectError::Proxy)?;
                Ok(config)
            }
            // If the user chose a kubeconfig or context, do not fall back: the pod may be in a different cluster.
            Err(error) if self.is_explicit() => Err(ConnectError::Config(error)),
            Err(error) => Config::incluster().map_err(|_| ConnectError::Config(error)),
        }
    }

    fn is_explicit(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some() || !kubeconfig::listed_files().is_empty()
    }
}

fn client_build_error(error: kube::Error) -> ConnectError {
    match error {
        // rustls reports an invalid key, and does not export the type of the real cause, so match on its text.
        kube::Error::RustlsTls(RustlsTlsError::InvalidPrivateKey(cause))
            if cause.to_string().contains("UnsupportedCertVersion") =>
        {
            ConnectError::Login(
                "the client certificate is X.509 version 1, and only version 3 is supported. Have it issued again with \
                 an extension, such as extendedKeyUsage=clientAuth"
                    .into(),
            )
        }
        error @ kube::Error::Auth(_) => ConnectError::Login(ApiError::from(error).to_string()),
        error => ConnectError::Config(error.to_string()),
    }
}
