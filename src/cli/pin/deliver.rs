//! What leaves the process besides the report: files without values, and values without files.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use zeroize::Zeroizing;

use super::Plan;
use crate::api::text;
use crate::checks::chart::KeyOf;
use crate::cli::{Failure, output};
use crate::observe::chart::Originals;
use crate::plan::pin::{Origin, Pinned, Standing, key_name};

pub const MANIFESTS_FILE: &str = "pinned-secrets.yaml";
pub const VALUES_FILE: &str = "pinned-values.yaml";

/// A file that holds something else is never overwritten, and then none is written.
pub fn write_files(folder: &Path, plan: &Plan) -> Result<(), Failure> {
    let files = [(MANIFESTS_FILE, plan.manifests.as_str()), (VALUES_FILE, plan.values.as_deref().unwrap_or_default())];
    let files = files.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| (folder.join(name), text));
    for (path, text) in files.clone() {
        match std::fs::read(&path) {
            Ok(present) if present == text.as_bytes() => {}
            Ok(_) => {
                return Err(format!(
                    "{} holds something else. Remove it, or choose another --output-dir",
                    path.display()
                )
                .into());
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(format!("cannot write {}: {error}", path.display()).into()),
        }
    }
    for (path, text) in files {
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(())
}

/// A live value may have been regenerated, and must not take the place of an original in the vault by accident.
pub fn ensure_no_original_is_at_risk(plan: &Plan) -> Result<(), Failure> {
    for secret in &plan.secrets {
        let doubt = match plan.case.unreadable.first() {
            Some(fault) => fault.clone(),
            None if secret.standing == Standing::Differs => format!("{} holds other values", secret.object.name),
            None => continue,
        };
        let live = secret.entries.iter().filter(|entry| matches!(entry.original, Some((Origin::Live, _))));
        let may_be_generated = |old: &&KeyOf| plan.case.wanted.generated.as_ref().is_none_or(|all| all.contains(old));
        let mut olds = live.filter_map(|entry| entry.fill.old.as_ref()).filter(may_be_generated);
        if let Some((old, key)) = olds.find(|old| !plan.case.copies.is_taken_live(old)) {
            let name = text::shell(&key_name(old, key));
            return Err(format!(
                "nothing was piped: the live value of {name} may not be the original, as {doubt}. To store it \
                 regardless, pass --live {name}"
            )
            .into());
        }
    }
    Ok(())
}

/// Stops at the first failure. Running it again gives the same names the same values.
pub async fn pipe_values(command: &str, secrets: &[Pinned<'_>], originals: &Originals<'_>) -> Result<(), Failure> {
    let mut stored = BTreeSet::new();
    for entry in secrets.iter().flat_map(|secret| &secret.entries) {
        let (Some((secret, key)), Some((origin, content))) = (&entry.fill.old, entry.original) else { continue };
        if stored.contains(&entry.vault_key) {
            continue;
        }
        let record = if let Origin::Release(revision) = origin { Some(&revision.record) } else { None };
        let mut value = originals.value(record, (secret, key), content.digest).await?;
        if entry.is_encoded() {
            value = Zeroizing::new(BASE64.encode(&*value).into_bytes());
        }
        pipe(command, &entry.vault_key, &value).await.map_err(|cause| {
            format!(
                "--pipe-to failed for {}, after {} stored: {cause}. Its output is discarded because it may repeat the \
                 value; try the command by hand with a harmless one",
                entry.vault_key,
                text::count(stored.len(), "value"),
            )
        })?;
        output::note(&format!("stored {}", entry.vault_key));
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
