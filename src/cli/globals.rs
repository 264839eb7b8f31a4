//! The flags that every command takes.

use kube::Client;

use crate::client::connect::Connection;
use crate::config::ClusterFlags;

/// The connection and namespace flags, named as in kubectl.
#[derive(Clone, Debug, clap::Args)]
pub struct Globals {
    #[command(flatten)]
    pub connection: Connection,

    /// The namespace [default: the context's]
    #[arg(short, long, global = true, value_name = "NAME", help_heading = "Cluster")]
    pub namespace: Option<String>,

    /// All namespaces
    #[arg(short = 'A', long, global = true, help_heading = "Cluster")]
    pub all_namespaces: bool,
}

impl Globals {
    pub fn cluster_flags(&self) -> ClusterFlags {
        let kubeconfig = self.connection.kubeconfig.as_ref().map(|path| path.display().to_string());
        ClusterFlags { kubeconfig, context: self.connection.context.clone(), ..ClusterFlags::default() }
    }
}

impl Globals {
    /// The namespace to read, or `None` for all namespaces.
    pub fn scope<'a>(&'a self, client: &'a Client) -> Option<&'a str> {
        (!self.all_namespaces).then(|| self.namespace.as_deref().unwrap_or(client.default_namespace()))
    }
}
