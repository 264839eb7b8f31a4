//! Tokens, client certificates, exec plugins and OIDC.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use base64::Engine;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::*;

const API_VERSION: &str = "client.authentication.k8s.io/v1beta1";
/// Arguments for openssl that write a self-signed certificate to `crt` and its key to `key`.
const NEW_CERTIFICATE: &str = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out crt \
    -subj /CN=me -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
/// Embedded because OpenSSL 3.2 and later do not create version 1 certificates by default. Its key was discarded.
const VERSION_1_CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----
MIIBFTCBvQIUC5GP9mH08S2GT9e0EVG7y+ZT+xEwCgYIKoZIzj0EAwIwDTELMAkG
A1UEAwwCbWUwIBcNMjYxMjI2MDcyMzI3WhgPMjEyNjEyMDIwNzIzMjdaMA0xCzAJ
BgNVBAMMAm1lMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEBiCNFkwlbb1cLeaF
sNlrufIoLQ1BpsuRnzsWBF6a6kdAAX5ER7e32DXlaMmHO+VxbPY6gD1ndftptZPR
Qe8cwzAKBggqhkjOPQQDAgNHADBEAiAHSYBY4i9IPF61KlXZQTYnTTcp2GjO+c0v
5quYIGFsTgIgfnuxUjB5qn4bo2AZgIUosYyx2Q+7kgZvkSdZbw0+ErU=
-----END CERTIFICATE-----";

impl Home {
    /// Makes `script` the exec plugin. Each run is recorded.
    fn set_plugin(&mut self, script: &str) {
        let record = format!("echo \"$KUBERNETES_EXEC_INFO\" >> {}/runs", self.folder.path().display());
        let plugin = self.write("plugin", format!("#!/bin/sh\n{record}\n{script}\n"));
        std::fs::set_permissions(plugin, PermissionsExt::from_mode(0o700)).unwrap();
        self.write("runs", "");
        // A relative command is resolved against the kubeconfig's folder.
        self.set_user(json!({"exec": {"apiVersion": API_VERSION, "command": "./plugin"}}));
    }

    fn set_exec(&mut self, field: &str, value: impl Into<Value>) {
        self.config["users"][0]["user"]["exec"][field] = value.into();
    }

    /// The `KUBERNETES_EXEC_INFO` that the plugin got in each run.
    fn runs(&self) -> Vec<Value> {
        self.read("runs").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }
}

/// A script that prints a credential with this status.
fn printing(status: Value) -> String {
    format!("printf '%s\\n' '{}'", json!({"apiVersion": API_VERSION, "kind": "ExecCredential", "status": status}))
}

#[test]
fn a_token_may_end_in_a_newline_and_a_broken_one_is_not_shown() {
    let mut home = Home::new();
    home.write("token", format!("{}\r\n", home.token));
    for user in [
        json!({"tokenFile": "token"}),
        json!({"token": format!("{}\n", home.token)}),
        json!({"token": home.token, "tokenFile": "absent"}),
    ] {
        home.set_user(user);
        assert_connects(&mut home.scan());
    }
    home.set_user(json!({"token": "MARKER\nMARKER"}));
    let failure = home.scan().run();
    assert!(!failure.stderr.contains("MARKER"));
    assert_one_message(failure, &["token"]);
    home.set_user(json!({"tokenFile": "absent"}));
    assert_one_message(home.scan().run(), &["absent"]);
}

#[test]
fn a_plugin_runs_once_with_its_arguments_and_its_prompts_show() {
    let mut home = Home::new();
    for expiry in [Value::Null, seconds_ago(-50).into(), seconds_ago(-900).into(), "9999-12-31T23:59:59Z".into()] {
        let credential = printing(json!({"token": home.token, "expirationTimestamp": expiry, "clientKeyData": null}));
        home.set_plugin(&format!("echo \"Sign in to $1 as $PROFILE\" >&2; {credential}"));
        home.set_exec("args", json!(["the cloud"]));
        home.set_exec("env", json!([{"name": "PROFILE", "value": "me"}]));
        home.set_exec("provideClusterInfo", true);
        home.config["users"][0]["user"]["username"] = "".into();
        assert_eq!(home.scan().run().exits(0).stderr.matches("Sign in to the cloud as me").count(), 1);

        let [info] = &home.runs()[..] else { panic!("{:#?}", home.runs()) };
        assert_eq!((info.text("/apiVersion"), &info["spec"]["interactive"]), (API_VERSION, &json!(false)));
        assert_eq!(info["spec"]["cluster"]["server"], home.config["clusters"][0]["cluster"]["server"]);
    }
}

#[test]
fn a_plugin_is_interactive_only_on_a_terminal_and_if_it_may_be() {
    let mut home = Home::new();
    for (mode, is_interactive) in [("IfAvailable", true), ("Never", false)] {
        home.set_plugin(&printing(json!({"token": home.token})));
        home.set_exec("interactiveMode", mode);
        let scan = home.scan();
        let mut terminal = in_environment_of(&scan, "script");
        let line = format!("'{}' scan -n {}", scan.get_program().display(), home.ns.name);
        terminal.args(["--quiet", "--return", "--command", &line, "/dev/null"]).run().ok();
        assert_eq!(home.runs().iter().map(|info| &info["spec"]["interactive"]).collect::<Vec<_>>(), [is_interactive]);
    }
    home.set_exec("interactiveMode", "Always");
    assert_one_message(home.scan().run(), &["plugin", "terminal"]);
}

#[test]
fn a_plugin_that_is_not_installed_is_named_with_its_hint() {
    let mut home = Home::new();
    home.set_user(json!({"exec": {"apiVersion": API_VERSION, "command": "absent-kubelogin"}}));
    home.set_exec("installHint", "Install it with\n  az aks install-cli");
    assert_one_message(home.scan().run(), &["absent-kubelogin", "not installed", "az aks install-cli"]);
}

#[test]
fn what_a_failing_plugin_printed_is_never_shown() {
    let mut home = Home::new();
    let credential = printing(json!({"token": "MARKER"}));
    let expired = printing(json!({"token": home.token, "expirationTimestamp": seconds_ago(1)}));
    let runs = home.folder.path().join("runs");
    for (script, words) in [
        (format!("{credential}; exit 3"), "exit status: 3"),
        (format!("echo 'Logged in: welcome: back'; {credential}"), "ExecCredential"),
        (printing(json!("MARKER")), "ExecCredential"),
        (printing(json!({"tokn": "MARKER"})), "ExecCredential"),
        (format!("[ $(wc -l < {}) = 1 ] && {expired} && exit; {credential}; exit 4", runs.display()), "exit status: 4"),
    ] {
        home.set_plugin(&script);
        home.set_exec("args", json!(["--secret=MARKER"]));
        let failure = home.scan().run();
        assert!(!failure.stderr.contains("MARKER"), "{}", failure.stderr);
        assert_one_message(failure, &["plugin", words]);
    }

    home.set_plugin(&format!("{credential}; exit 3"));
    let plugin = home.folder.path().join("plugin");
    home.set_user(json!({"auth-provider": {"name": "gcp", "config": {"cmd-path": plugin}}}));
    let failure = home.scan().run();
    assert!(!failure.stderr.contains("MARKER"), "{}", failure.stderr);
    assert_one_message(failure, &["/plugin", "exit status: 3"]);
}

#[test]
fn a_token_that_the_server_stops_accepting_is_replaced() {
    let mut home = Home::new();
    let runs = home.folder.path().join("runs");
    home.set_plugin(&printing(json!({"token": "run-'$(wc -l < RUNS)'"})).replace("RUNS", runs.to_str().unwrap()));
    home.intercept(|request, status, body| match (request.header("authorization"), request.target.as_str()) {
        ("Bearer run-1", "/api") | ("Bearer run-2", _) => response(status, &[], &body),
        _ => response(401, &[], b""),
    });
    // As with kubectl, the refused request fails and the next has a new token.
    home.scan().run().exits(2);
    assert_eq!(home.runs().len(), 2);
}

#[test]
fn a_plugin_may_give_a_client_certificate() {
    let mut home = Home::new();
    home.openssl(NEW_CERTIFICATE);
    home.set_plugin(&printing(json!({"clientCertificateData": home.read("crt"), "clientKeyData": home.read("key")})));
    // The test cluster trusts no client certificate, so use a server that requires this one.
    let server = tls_server(&home, true, |_| response(418, &[], b""));
    home.config["clusters"][0]["cluster"] = json!({"server": server, "insecure-skip-tls-verify": true});
    assert_one_message(home.scan().run(), &["418"]);
    assert_eq!(home.runs().len(), 1);
}

#[test]
fn a_version_1_client_certificate_is_explained() {
    let mut home = Home::new();
    home.write("crt", VERSION_1_CERTIFICATE);
    home.openssl("genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out key");
    home.set_user(json!({"client-certificate": "crt", "client-key": "key"}));
    assert_one_message(home.scan().run(), &["client certificate", "X.509 version 1", "extendedKeyUsage"]);
}

#[test]
fn an_expired_oidc_token_is_refreshed() {
    let mut home = Home::new();
    let jwt = |expiry: u64| {
        format!("e30.{}.x", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string()))
    };
    home.openssl(NEW_CERTIFICATE);
    let issuer = tls_server(&home, false, move |request| {
        let body = match request.target.as_str() {
            "/token" if request.body.contains("refresh_token=valid") => json!({"id_token": jwt(9_000_000_000)}),
            "/token" => return response(400, &[], b""),
            _ => json!({"token_endpoint": format!("https://{}/token", request.header("host"))}),
        };
        response(200, &[], body.to_string().as_bytes())
    });
    let sent = Arc::new(Mutex::new(std::collections::BTreeSet::new()));
    let seen = sent.clone();
    home.intercept(move |request, status, body| {
        seen.lock().unwrap().insert(request.header("authorization").to_owned());
        response(status, &[], &body)
    });
    let mut scan = |refresh: &str| {
        let config = json!({"idp-issuer-url": issuer, "client-id": "me", "id-token": jwt(1), "refresh-token": refresh});
        home.set_user(json!({"auth-provider": {"name": "oidc", "config": config}}));
        home.scan().env("SSL_CERT_FILE", home.folder.path().join("crt")).run()
    };
    scan("valid").ok();
    assert_eq!(*sent.lock().unwrap(), [format!("Bearer {}", jwt(9_000_000_000))].into());
    assert_one_message(scan("revoked"), &["ID token expired"]);
}

/// Starts a TLS server with the home's `crt` and `key`, and returns its URL. If `is_mutual`, clients must present the
/// same certificate.
fn tls_server(home: &Home, is_mutual: bool, respond: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> String {
    let certificate = CertificateDer::from_pem_slice(home.read("crt").as_bytes()).unwrap();
    let key = PrivateKeyDer::from_pem_slice(home.read("key").as_bytes()).unwrap();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(certificate.clone()).unwrap();
    #[expect(deprecated, reason = "the product uses ring too")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = rustls::server::WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
    let verifier = if is_mutual { verifier } else { verifier.allow_unauthenticated() };
    let config = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = config.with_client_cert_verifier(verifier.build().unwrap());
    let config = Arc::new(config.with_single_cert(vec![certificate], key).unwrap());
    let address = serve(move |stream| {
        let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), stream);
        let request = Request::read(&mut stream);
        let _ = stream.write_all(&respond(&request));
    });
    format!("https://{address}")
}
