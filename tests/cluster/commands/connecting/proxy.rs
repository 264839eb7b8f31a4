//! Reaching the cluster through an HTTP proxy, as many company networks demand.

use std::io::{Write, copy};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use super::*;

/// A name that does not resolve, so the server can be reached only through the proxy.
const SERVER: &str = "api.lab.test:6443";

/// Starts a proxy whose tunnels all lead to the cluster. Returns its address, and each tunnel's target and credentials.
fn proxy(home: &Home) -> (String, Receiver<String>) {
    let cluster = home.config.text(&format!("{CLUSTER}/server")).trim_start_matches("https://").to_owned();
    let (sender, tunnels) = channel();
    let address = serve(move |mut client| {
        let (request, server) = (Request::read(&mut client), TcpStream::connect(&cluster).unwrap());
        let _ = sender.send(format!("{} {}", request.target, request.header("proxy-authorization")));
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
            std::thread::spawn(move || (copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
        }
    });
    (address.to_string(), tunnels)
}

#[test]
fn https_proxy_is_used_however_it_is_written() {
    let mut home = Home::new();
    let (address, tunnels) = proxy(&home);
    home.set_cluster("server", format!("https://{SERVER}"));
    home.set_cluster("tls-server-name", "kubernetes");
    for (variable, start, credentials) in [
        ("HTTPS_PROXY", "http://", String::new()),
        ("https_proxy", "", String::new()),
        ("HTTPS_PROXY", "http://me:p%40ss@", format!("Basic {}", base64("me:p@ss"))),
    ] {
        assert_connects(home.scan().env(variable, format!("{start}{address}")).env("NO_PROXY", "other.test,"));
        assert_eq!(tunnels.try_iter().last().unwrap(), format!("{SERVER} {credentials}"));
    }
}

#[test]
fn loopback_goes_through_no_proxy_but_the_kubeconfigs_own() {
    let mut home = Home::new();
    let (address, tunnels) = proxy(&home);
    assert_connects(home.scan().env("HTTPS_PROXY", format!("http://{address}")));
    assert!(tunnels.try_recv().is_err());

    home.set_cluster("proxy-url", format!("http://{address}"));
    assert_connects(home.scan().env("NO_PROXY", "*"));
    assert!(tunnels.try_recv().is_ok());
}

#[test]
fn a_proxy_that_fails_is_named_without_its_password() {
    let mut home = Home::new();
    let (_socket, address) = closed_port();
    home.set_cluster("server", format!("https://{SERVER}"));
    for (scheme, words) in
        [("http", [SERVER, &format!("through the proxy {address}")]), ("ftp", ["HTTPS_PROXY", "socks5"])]
    {
        let failure = home.scan().env("HTTPS_PROXY", format!("{scheme}://me:MARKER@{address}")).run();
        assert!(!failure.stderr.contains("MARKER"), "{}", failure.stderr);
        assert_one_message(failure, &words);
    }
}
