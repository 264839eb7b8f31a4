//! Writes the files for `--output-dir`, which contain no secret values, and pipes the values to `--pipe-to`.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use zeroize::Zeroizing;

use super::error::PinError;
use super::originals::Originals;
use super::plan::PinPlan;
use super::recover::Comparison;
use super::secrets_to_pin::key_name;
use super::versions::Origin;
use crate::api::text;

pub const MANIFESTS_FILE: &str = "pinned-secrets.yaml";
pub const VALUES_FILE: &str = "pinned-values.yaml";

/// Writes the manifests and the Helm values. If either file already exists with other content, writes nothing.
pub fn write_files(folder: &Path, plan: &PinPlan) -> Result<(), PinError> {
    let files = [(MANIFESTS_FILE, plan.manifests.as_str()), (VALUES_FILE, plan.values.as_deref().unwrap_or_default())];
    let files = files.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| (folder.join(name), text));
    for (path, text) in files.clone() {
        match std::fs::read(&path) {
            Ok(present) if present == text.as_bytes() => {}
            Ok(_) => return Err(PinError::FileDiffers(path)),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(PinError::Write(path, error)),
        }
    }
    for (path, text) in files {
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text));
        written.map_err(|error| PinError::Write(path, error))?;
    }
    Ok(())
}

/// Fails if a value from the cluster may have been regenerated, unless `--live` names its key. It could overwrite the
/// original in the vault.
fn ensure_no_original_is_at_risk(plan: &PinPlan) -> Result<(), PinError> {
    for (secret, entry) in plan.secrets.iter().flat_map(|secret| secret.entries.iter().map(move |it| (secret, it))) {
        let Some((old, key)) = plan.unconfirmed(entry) else { continue };
        let is_live = matches!(entry.original, Some((Origin::Live, _)));
        let reason = match (plan.input.unreadable.first(), plan.input.cluster.replaced.get(old)) {
            (Some(error), _) => error.clone(),
            _ if is_live && secret.comparison == Comparison::Differs => {
                format!("{} holds other values", secret.object.name)
            }
            (_, Some(code)) => format!("a sync has replaced it ({code})"),
            _ => continue,
        };
        return Err(PinError::MayNotBeOriginal { key: text::shell(&key_name(old, key)), reason });
    }
    Ok(())
}

/// Runs `command` for each value, and stops at the first failure. A second run stores the same values under the same
/// names.
pub async fn pipe_values(
    command: &str,
    plan: &PinPlan<'_>,
    originals: &Originals<'_>,
    on_stored: impl Fn(&str),
) -> Result<(), PinError> {
    ensure_no_original_is_at_risk(plan)?;
    let mut stored = BTreeSet::new();
    for entry in plan.secrets.iter().flat_map(|secret| &secret.entries) {
        let (Some((secret, key)), Some((origin, content))) = (&entry.fill.old, entry.original) else { continue };
        if stored.contains(&entry.vault_key) {
            continue;
        }
        let mut value = originals.value(origin, (secret, key), content.digest).await?;
        if entry.is_encoded() {
            value = Zeroizing::new(BASE64.encode(&*value).into_bytes());
        }
        if let Err(cause) = pipe(command, &entry.vault_key, &value).await {
            return Err(PinError::Pipe { key: entry.vault_key.clone(), stored: stored.len(), cause });
        }
        on_stored(&entry.vault_key);
        stored.insert(&entry.vault_key);
    }
    Ok(())
}

async fn pipe(command: &str, vault_key: &str, value: &[u8]) -> std::io::Result<()> {
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).env("SYNCPROOF_VAULT_KEY", vault_key);
    let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let written = match child.stdin.take() {
        Some(mut stdin) => stdin.write_all(value).await,
        None => Err(ErrorKind::BrokenPipe.into()),
    };
    let status = child.wait().await?;
    if !status.success() {
        return Err(std::io::Error::other(status.to_string()));
    }
    written.map_err(|_| std::io::Error::other("it did not read the value"))
}
