//! Runs an exec credential plugin, such as kubelogin or `aws eks get-token`.
//!
//! kube would run the plugin three times, and hide its prompts unless it is interactive. Errors from this module never
//! include the plugin's arguments or output, because both can contain a token.

use std::io::{ErrorKind, IsTerminal};
use std::process::Stdio;

use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct ExecCredential {
    status: Credential,
}

/// A token, a client certificate with its key, or both.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credential {
    pub token: Option<String>,
    pub expiration_timestamp: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
}

pub async fn run(plugin: &ExecConfig) -> Result<Credential, String> {
    let program = plugin.command.as_deref().ok_or("the exec plugin has no command")?;
    let failure = |what: &str| format!("the exec plugin {program} {what}");
    let interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !interactive {
        return Err(failure("needs a terminal as standard input (interactiveMode: Always)"));
    }
    let mut spec = json!({ "interactive": interactive });
    if let Some(cluster) = &plugin.cluster {
        spec["cluster"] = json!(cluster);
    }
    let info = json!({ "apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec });

    let mut command = tokio::process::Command::new(program);
    command
        .args(plugin.args.iter().flatten())
        .envs(plugin.env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value"))))
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    let output = async { command.spawn()?.wait_with_output().await }.await.map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            let hint = plugin.install_hint.as_deref().unwrap_or_default();
            failure(format!("is not installed. {hint}").trim_end())
        }
        _ => failure(&format!("cannot be started: {error}")),
    })?;
    if !output.status.success() {
        return Err(failure(&format!("failed ({})", output.status)));
    }
    let no_credential = || failure("printed something other than an ExecCredential with a token or a certificate");
    let ExecCredential { mut status } = serde_saphyr::from_slice(&output.stdout).map_err(|_| no_credential())?;
    for field in [&mut status.token, &mut status.client_certificate_data, &mut status.client_key_data] {
        field.take_if(|text| text.is_empty());
    }
    if status.token.is_none() && status.client_certificate_data.is_none() {
        return Err(no_credential());
    }
    Ok(status)
}
