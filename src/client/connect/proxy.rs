//! Chooses the proxy by the rules of Go's `net/http`, which kubectl follows.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

use super::url::{parse_url, port};

const SCHEMES: [&str; 4] = ["http", "https", "socks5", "socks5h"];

/// Returns the proxy for `server`. `configured` is the kubeconfig's `proxy-url`, to which `NO_PROXY` does not apply.
/// `variable` reads an environment variable.
pub fn choose(
    server: &Uri,
    configured: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>, String> {
    let variable =
        |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|it| !it.is_empty());
    let name = if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" };
    let (name, text) = match (configured, variable(name)) {
        (Some(url), _) => ("the kubeconfig's proxy-url", url.to_owned()),
        (None, Some(url)) if !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()) => (name, url),
        _ => return Ok(None),
    };
    let url = parse_url(&text, "http").filter(|url| url.scheme_str().is_some_and(|it| SCHEMES.contains(&it)));
    // The error omits the URL, which may contain a password.
    url.map(Some).ok_or_else(|| format!("{name} is not an http, https or socks5 URL"))
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let as_address = |text: &str| text.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let (host, port) = (server.host().unwrap_or_default().to_lowercase(), format!(":{}", port(server)));
    let address = as_address(&host);
    let covers = |entry: &str| {
        let name = entry.strip_suffix(&port).unwrap_or(entry);
        match address {
            _ if entry == "*" => true,
            Some(address) => {
                as_address(name) == Some(address) || entry.parse().is_ok_and(|range: IpNet| range.contains(&address))
            }
            None if name.starts_with(['.', '*']) => {
                host.ends_with(&format!(".{}", name.trim_start_matches(['.', '*'])))
            }
            None => host == name || host.ends_with(&format!(".{name}")),
        }
    };
    host == "localhost"
        || address.is_some_and(|address| address.is_loopback())
        || no_proxy.to_lowercase().split(',').map(str::trim).filter(|entry| !entry.is_empty()).any(covers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, no_proxy, is_direct) in [
            ("localhost:6443", "", true),
            ("127.0.0.2", "", true),
            ("[::1]:6443", "", true),
            ("api.lab.test", "", false),
            ("api.lab.test.", ",", false),
            ("api.lab.test", "lab.test", true),
            ("API.lab.test", " other.test ,, Lab.Test ,", true),
            ("api.lab.test", "ab.test", false),
            ("api.lab.test", ".lab.test", true),
            ("api.lab.test", "*.lab.test", true),
            ("lab.test", ".lab.test", false),
            ("api.lab.test", "lab.test:443", true),
            ("api.lab.test:6443", "lab.test:443", false),
            ("10.1.2.3", "*", true),
            ("10.1.2.3:6443", "10.1.2.3:6443", true),
            ("10.1.2.3", "no such name,10.0.0.0/8", true),
            ("10.1.2.3", "10.0.0.0/16,2.3", false),
            ("[fd00::1]", "fd00::/8", true),
            ("[fd00::1]:6443", "[fd00:0::1]:6443", true),
        ] {
            let variable = |name: &str| match name {
                "no_proxy" => Some(no_proxy.to_owned()),
                "HTTPS_PROXY" => Some("proxy.test:3128".to_owned()),
                _ => None,
            };
            let proxy = choose(&format!("https://{server}").parse().unwrap(), None, variable).unwrap();
            assert_eq!(proxy.is_none(), is_direct, "{server} with {no_proxy}");
        }
    }
}
