//! Parses and displays server and proxy URLs.

/// Parses a URL that has a host. `scheme` is the default if `text` has no scheme.
pub fn parse_url(text: &str, scheme: &str) -> Option<http::Uri> {
    let url = if text.contains("://") { text.parse() } else { format!("{scheme}://{text}").parse() };
    url.ok().filter(|url: &http::Uri| url.host().is_some_and(|host| !host.is_empty()))
}

/// Returns `host:port`, without the user name and password that a URL can contain.
pub fn address(url: &http::Uri) -> String {
    format!("{}:{}", url.host().unwrap_or_default(), port(url))
}

pub fn port(url: &http::Uri) -> u16 {
    url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 })
}
