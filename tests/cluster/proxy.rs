//! Reaching the cluster through an HTTP proxy, as many company networks demand.

use std::io::{BufRead, BufReader, Write, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::thread::spawn;

use crate::support::*;

/// Its URL, and the address that each tunnel was asked for.
fn proxy() -> (String, Receiver<String>) {
    let (listener, (asked, tunnels)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&client).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
            let address = head[0].split(' ').nth(1).unwrap();
            let server = TcpStream::connect(address).unwrap();
            let _ = asked.send(address.to_owned());
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                spawn(move || (copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
            }
        }
    });
    (url, tunnels)
}

#[test]
fn https_proxy_is_used_unless_no_proxy_names_the_cluster() {
    let ns = Namespace::new();
    for (exempt, is_used) in [("", true), ("127.0.0.1", false)] {
        let (url, tunnels) = proxy();
        let mut scan = syncproof();
        scan.env("HTTPS_PROXY", url).env("NO_PROXY", exempt).env("KUBECONFIG", ns.cluster.product_kubeconfig());
        assert!(scan.args(["scan", "-n", &ns.name]).run().ok().contains("No findings"));
        assert_eq!(tunnels.try_recv().is_ok(), is_used);
    }
}
