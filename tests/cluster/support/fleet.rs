//! A hub and a spoke on two control planes, and a network link between them that a test can cut.

use std::net::{Shutdown, SocketAddr, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::*;

/// The namespace has the same name in both clusters. The hub knows the spoke by that name too.
pub struct Fleet {
    pub hub: Namespace,
    pub spoke: Namespace,
    pub link: Link,
    pub folder: tempfile::TempDir,
}

impl Fleet {
    pub fn new() -> Self {
        let hub = Namespace::new();
        let (spoke, folder) = (Namespace::named(&Cluster::shared_spoke(), &hub.name), hub.cluster.scratch());
        let fleet = Self { link: Link::to(&hub.cluster), hub, spoke, folder };
        let config = std::fs::read_to_string(fleet.hub.cluster.product_kubeconfig()).unwrap();
        let config: Value = serde_saphyr::from_str(&config).unwrap();
        let config = config.with("/clusters/0/cluster/server", format!("https://{}", fleet.link.address));
        std::fs::write(fleet.hub_kubeconfig(), config.to_string()).unwrap();
        fleet
    }

    pub fn hub_kubeconfig(&self) -> PathBuf {
        self.folder.path().join("hub")
    }

    /// An operator in the spoke.
    #[track_caller]
    pub fn operator(&self, flags: &[&str]) -> Operator {
        let (hub, name) = (format!("--argocd-kubeconfig={}", self.hub_kubeconfig().display()), &self.hub.name);
        self.spoke
            .operator_with(&[&[hub.as_str(), &format!("--local-cluster={name},https://{name}.test")], flags].concat())
    }

    /// An Application for the hub that deploys to the spoke.
    pub fn application(&self, name: &str) -> Value {
        application(name, &self.spoke)
            .with("/spec/destination", json!({"name": self.hub.name, "namespace": self.spoke.name}))
    }

    /// Like [`Namespace::app_with_hook_secret`], with the objects in the spoke.
    pub fn app_with_hook_secret(&self, app: &str) {
        let [hook, consumer] = self.spoke.hook_secret_and_consumer(app);
        self.hub.apply(self.application(app).runs_hook(&hook).manages(&consumer));
    }

    /// What the spoke's report helpers take for an Application of the hub.
    pub fn in_spoke(&self, app: &str) -> String {
        format!("application/{app}.{}", self.hub.name)
    }
}

/// Forwards TCP connections to a cluster's API server.
pub struct Link {
    pub address: SocketAddr,
    /// The open connections. `None` while the link is cut.
    open: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Link {
    pub fn to(cluster: &Cluster) -> Self {
        let server = cluster.config().text("/clusters/0/cluster/server").replace("https://", "");
        let open = Arc::new(Mutex::new(Some(Vec::new())));
        let connections = open.clone();
        let address = serve(move |client| {
            let Some(()) = connections.lock().unwrap().as_mut().map(|all| all.push(client.try_clone().unwrap())) else {
                return;
            };
            let upstream = TcpStream::connect(&server).unwrap();
            let copy = |mut from: &TcpStream, mut to: &TcpStream| {
                let _ = (to.set_nodelay(true), std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both));
            };
            std::thread::scope(|scope| {
                scope.spawn(|| copy(&client, &upstream));
                copy(&upstream, &client);
            });
        });
        Self { address, open }
    }

    pub fn cut(&self) {
        self.open.lock().unwrap().take().into_iter().flatten().for_each(|client| drop(client.shutdown(Shutdown::Both)));
    }

    pub fn restore(&self) {
        self.open.lock().unwrap().get_or_insert_default();
    }
}
