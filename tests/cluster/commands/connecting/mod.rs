//! The commands must work with the kubeconfigs, logins, proxies and connections that kubectl works with.

mod kubeconfig;
mod load;
mod login;
mod proxy;

use std::path::PathBuf;
use std::process::Command;

use crate::operator::startup::assert_one_message;
use crate::support::*;

const CLUSTER: &str = "/clusters/0/cluster";

/// A user's home folder, with a kubeconfig that the test edits.
struct Home {
    ns: Namespace,
    folder: tempfile::TempDir,
    config: Value,
    /// A bearer token that the cluster accepts.
    token: String,
}

impl Home {
    fn new() -> Self {
        let ns = Namespace::new();
        let (folder, config) = (ns.cluster.scratch(), ns.cluster.config());
        let token = config.text("/users/0/user/token").to_owned();
        Self { ns, folder, config, token }
    }

    fn write(&self, name: &str, content: impl ToString) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, content.to_string()).unwrap();
        path
    }

    fn set_user(&mut self, user: Value) {
        self.config["users"][0]["user"] = user;
    }

    fn set_cluster(&mut self, field: &str, value: impl Into<Value>) {
        self.config = self.config.take().with(&format!("{CLUSTER}/{field}"), value);
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = syncproof();
        command.env("KUBECONFIG", self.write("config", &self.config)).args(args).args(["-n", &self.ns.name]);
        command
    }

    fn scan(&self) -> Command {
        self.command(&["scan"])
    }

    fn openssl(&self, line: &str) {
        Command::new("openssl").args(line.split(' ')).current_dir(&self.folder).run().ok();
    }

    /// Puts a plain HTTP server in front of the cluster. `respond` gets each request and the cluster's response to it.
    fn intercept(&mut self, respond: impl Fn(&Request, u16, Vec<u8>) -> Vec<u8> + Send + Sync + 'static) {
        let api = self.ns.cluster.api.clone();
        let address = serve(move |mut stream| {
            let request = Request::read(&mut stream);
            let (status, body) = api.get(&request.target).map_or_else(|error| (error.code, json!({})), |it| (200, it));
            let _ = std::io::Write::write_all(&mut stream, &respond(&request, status, body.to_string().into_bytes()));
        });
        self.set_cluster("server", format!("http://{address}"));
    }
}

#[track_caller]
fn assert_connects(scan: &mut Command) {
    assert!(scan.run().ok().contains("No findings"));
}
