//! Merges kubeconfig files and picks a context by kubectl's rules.
//!
//! kube's own loader fails on a missing file, an empty `current-context`, and some forms of `NO_PROXY` that Go accepts.

use std::path::{Path, PathBuf, is_separator};

use kube::Config;
use kube::config::{AuthInfo, Cluster, ExecAuthCluster, Kubeconfig, KubeconfigError};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use secrecy::ExposeSecret;

use super::url::parse_url;

/// The cluster, user and namespace of one kubeconfig context.
pub struct Selected<'a> {
    pub cluster: &'a Cluster,
    user: Option<&'a AuthInfo>,
    namespace: Option<&'a str>,
}

/// The files in `KUBECONFIG`.
pub fn listed_files() -> Vec<PathBuf> {
    let list = std::env::var_os("KUBECONFIG").unwrap_or_default();
    std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect()
}

pub fn read(given: Option<&Path>) -> Result<Kubeconfig, String> {
    let mut paths = given.map_or_else(listed_files, |path| vec![path.into()]);
    if paths.is_empty() {
        paths.push(std::env::home_dir().ok_or("there is no home folder")?.join(".kube").join("config"));
    }
    if paths.iter().any(|path| path.exists()) {
        paths.retain(|path| path.exists());
    }
    paths.iter().try_fold(Kubeconfig::default(), |merged, path| {
        let mut file = Kubeconfig::read_from(path).map_err(|error| match error {
            KubeconfigError::ReadConfig(cause, _) => format!("{}: {cause}", path.display()),
            // Report only the line number. The parser's message quotes nearby lines, which may contain a token.
            KubeconfigError::Parse(cause) if let Some(place) = cause.location() => {
                format!("{} is not a valid kubeconfig (line {})", path.display(), place.line())
            }
            _ => format!("{} is not a valid kubeconfig", path.display()),
        })?;
        normalize(&mut file);
        merged.merge(file).map_err(|error| error.to_string())
    })
}

/// Applies Go's rules: an empty string is an unset field, and base64 may contain line breaks.
fn normalize(file: &mut Kubeconfig) {
    let unset_empty = |field: &mut Option<String>| drop(field.take_if(|text| text.is_empty()));
    // kube has joined each path to the kubeconfig's folder, so an empty path ends in a separator.
    let unset_empty_path =
        |field: &mut Option<String>| drop(field.take_if(|path| path.is_empty() || path.ends_with(is_separator)));
    let clean_base64 = |text: Option<&str>| Some(text?.replace(['\r', '\n'], "")).filter(|text| !text.is_empty());
    unset_empty(&mut file.current_context);
    for context in file.contexts.iter_mut().filter_map(|it| it.context.as_mut()) {
        unset_empty(&mut context.namespace);
    }
    for cluster in file.clusters.iter_mut().filter_map(|it| it.cluster.as_mut()) {
        unset_empty(&mut cluster.proxy_url);
        unset_empty(&mut cluster.tls_server_name);
        unset_empty_path(&mut cluster.certificate_authority);
        cluster.certificate_authority_data = clean_base64(cluster.certificate_authority_data.as_deref());
    }
    for user in file.auth_infos.iter_mut().filter_map(|it| it.auth_info.as_mut()) {
        unset_empty(&mut user.username);
        unset_empty(&mut user.impersonate);
        unset_empty_path(&mut user.token_file);
        unset_empty_path(&mut user.client_certificate);
        unset_empty_path(&mut user.client_key);
        user.token.take_if(|token| token.expose_secret().is_empty());
        user.client_certificate_data = clean_base64(user.client_certificate_data.as_deref());
        user.client_key_data =
            clean_base64(user.client_key_data.as_ref().map(ExposeSecret::expose_secret)).map(Into::into);
    }
}

pub fn select<'a>(file: &'a Kubeconfig, context: Option<&str>) -> Result<Selected<'a>, String> {
    let given = context.filter(|name| !name.is_empty());
    let name = given.or(file.current_context.as_deref()).ok_or("it has no current context")?;
    let context = file.contexts.iter().find(|it| it.name == name).and_then(|it| it.context.as_ref());
    let context = context.ok_or_else(|| format!("it has no context {name:?}"))?;
    let cluster = file.clusters.iter().find(|it| it.name == context.cluster).and_then(|it| it.cluster.as_ref());
    let user = file.auth_infos.iter().find(|it| Some(&it.name) == context.user.as_ref());
    Ok(Selected {
        cluster: cluster.ok_or_else(|| format!("it has no cluster {:?}", context.cluster))?,
        user: user.and_then(|it| it.auth_info.as_ref()),
        namespace: context.namespace.as_deref(),
    })
}

impl Selected<'_> {
    /// Builds the client configuration, except for the proxy.
    pub fn config(&self) -> Result<Config, String> {
        let server = self.cluster.server.as_deref().and_then(|server| parse_url(server, "https"));
        let mut config = Config::new(server.ok_or("its cluster's server is not a URL")?);
        // This also loads the CA, from its file or from base64.
        let loaded = ExecAuthCluster::try_from(self.cluster).map_err(|error| error.to_string())?;
        if let Some(pem) = loaded.certificate_authority_data.as_ref().filter(|pem| !pem.is_empty()) {
            let roots: Result<_, _> =
                CertificateDer::pem_slice_iter(pem).map(|root| root.map(|it| it.to_vec())).collect();
            config.root_cert = Some(roots.map_err(|_| "its cluster's certificate authority is not valid PEM")?);
        }
        config.default_namespace = self.namespace.unwrap_or("default").into();
        config.accept_invalid_certs = self.cluster.insecure_skip_tls_verify.unwrap_or_default();
        config.disable_compression = self.cluster.disable_compression.unwrap_or_default();
        config.tls_server_name = self.cluster.tls_server_name.clone();
        config.auth_info = self.user.cloned().unwrap_or_default();
        if let Some(exec) = config.auth_info.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
            exec.cluster = Some(loaded);
        }
        Ok(config)
    }
}
