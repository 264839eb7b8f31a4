//! The steps that `pin` prints to stop a chart from regenerating its Secrets. They are ordered so that no value is lost
//! and no pod starts without its values.

use std::collections::BTreeMap;

use crate::api::text;
use crate::api::text::shell;
use crate::cli::text_output::TextOutput;
use crate::decide::argocd::generated::advice::{auto_sync_off, mark_render_stable};
use crate::decide::command::{Cluster, Command};
use crate::helm::pin::deliver::{MANIFESTS_FILE, VALUES_FILE};
use crate::helm::pin::plan::{PLACEHOLDER, PinPlan};
use crate::model::{Name, View};

/// An instruction, and the commands or YAML to copy for it.
type Instruction = (String, Vec<String>);

pub fn write(out: &mut TextOutput, plan: &PinPlan) {
    let mut steps = vec![freeze(plan)];
    if !plan.secrets.is_empty() {
        steps.extend([load(plan), create(plan)]);
    }
    steps.push(commit(plan));
    if plan.gaps().is_empty() {
        steps.extend([sync(plan), clean_up(plan)]);
    } else {
        steps.push(("Do not sync. Close the gaps above, and run this again for the last steps.".into(), Vec::new()));
    }
    for (index, (instruction, lines)) in steps.iter().enumerate() {
        out.paragraph(&format!("  {}. ", index + 1), instruction);
        lines.iter().for_each(|lines| out.verbatim(7, lines));
    }
}

fn freeze(plan: &PinPlan) -> Instruction {
    let caution = "Until the sync below, do not sync or hard-refresh the app, and do not restart its pods. Never run \
                   `helm uninstall`: it deletes the workloads and the record of the originals.";
    match (&plan.input.app.auto_sync, &plan.input.app.application_set) {
        (None, _) => (caution.into(), Vec::new()),
        (Some(_), Some(set)) => (format!("Turn auto-sync off in the ApplicationSet {set}. {caution}"), Vec::new()),
        (Some(_), None) => (
            format!("Turn auto-sync off, also in Git if the Application is kept there. {caution}"),
            vec![auto_sync_off(&plan.input.settings.clusters, &plan.input.meta).to_string()],
        ),
    }
}

fn load(plan: &PinPlan) -> Instruction {
    if plan.options.pipe_to.is_some() {
        return ("Done: the originals were piped to your command.".into(), Vec::new());
    }
    let example = match plan.options.key_vault.as_deref() {
        Some(vault) => {
            format!(
                r#"az keyvault secret set --vault-name {} --name "$SYNCPROOF_VAULT_KEY" --file /dev/stdin"#,
                shell(vault)
            )
        }
        None => r#"gcloud secrets create "$SYNCPROOF_VAULT_KEY" --data-file=-"#.into(),
    };
    let instruction = "Load the originals into the vault: run this again with --pipe-to and a command that stores its \
                       standard input, such as";
    (instruction.into(), vec![format!("--pipe-to {}", shell(&example))])
}

fn create(plan: &PinPlan) -> Instruction {
    let mut instruction =
        String::from("Create the new Secrets with kubectl, because a sync would replace the old ones.");
    let file = match &plan.options.output_dir {
        Some(folder) => folder.join(MANIFESTS_FILE).display().to_string(),
        None => {
            instruction += &format!(" Save the manifests below as {MANIFESTS_FILE}, or have --output-dir do so.");
            MANIFESTS_FILE.into()
        }
    };
    if plan.has_placeholder {
        instruction +=
            &format!(" Replace {PLACEHOLDER} there, or pass --secret-store, --cluster-secret-store or --key-vault.");
    }
    instruction += " Then run `syncproof pin` again, without --output-dir and --pipe-to, until it shows each new \
                    Secret as ready.";
    (instruction, vec![at_destination(plan, "kubectl apply -f").arg(file).to_string()])
}

fn commit(plan: &PinPlan) -> Instruction {
    if let Some(values) = &plan.values {
        let file = plan.options.output_dir.as_ref().map(|folder| format!(" ({})", folder.join(VALUES_FILE).display()));
        let instruction =
            format!("Commit the manifests, and add these to the app's Helm values{}:", file.unwrap_or_default());
        return (instruction, vec![values.clone()]);
    }
    let mut instruction =
        String::from("Commit the manifests, with Helm values that make the chart use the new Secrets.");
    let latest = plan.input.versions.revisions.iter().max_by_key(|revision| revision.number);
    if plan.input.analysis.is_some() {
        instruction += " No such value was found, so the chart itself may have to change.";
        return (instruction, Vec::new());
    }
    if let Some(unset) = latest.map(|revision| &revision.unset).filter(|unset| !unset.is_empty()) {
        instruction += &format!(" The release left {} unset.", text::list(unset));
    }
    instruction += " To find and test the right values, and to get the key names that the chart expects, \
                    start over with:";
    let source = plan.input.app.sources.iter().find(|source| !source.path.is_empty());
    let hint = source.map(|source| format!("   # {} at {}", source.path, source.target_revision));
    (
        instruction,
        vec![format!("{}{}", syncproof(plan, "pin").text("--chart CHART"), text::printable(&hint.unwrap_or_default()))],
    )
}

fn sync(plan: &PinPlan) -> Instruction {
    let instruction = "Wait until Argo CD shows that commit, then sync once, without pruning. The pods roll onto the \
                       original values. --allow-unsafe is needed because the old Secrets are still in use.";
    (instruction.into(), vec![syncproof(plan, "sync").text("--allow-unsafe").to_string()])
}

fn clean_up(plan: &PinPlan) -> Instruction {
    let mut dropped: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for secret in plan.obsolete_secrets() {
        dropped.entry(&secret.namespace).or_default().push(&secret.name);
    }
    let delete = |(namespace, names): (&Name, Vec<&Name>)| {
        at_destination(plan, "kubectl delete secret").namespace(namespace).args(names).to_string()
    };
    let mut lines: Vec<_> = dropped.into_iter().map(delete).collect();
    let mut instruction = String::from(
        "When the app works, delete the Secrets that the chart no longer renders: Argo CD never prunes a hook. Remove \
         the ignoreDifferences rules for them, and only then turn auto-sync on, if you want it.",
    );
    for (secret, readers) in &plan.input.shared {
        instruction += &format!(" Keep {} as long as it is read by {}.", secret.local(), text::list(readers));
    }
    if plan.makes_render_stable() {
        instruction += " The annotation tells syncproof that the app is safe to refresh.";
        lines.push(mark_render_stable(&plan.input.settings.clusters, &plan.input.meta, "true").to_string());
    }
    (instruction, lines)
}

fn at_destination(plan: &PinPlan, start: &'static str) -> Command {
    Command::new(&plan.input.settings.clusters, Cluster::Destination, start)
}

fn syncproof(plan: &PinPlan, verb: &'static str) -> Command {
    Command::syncproof(&plan.input.settings, verb, View { meta: &plan.input.meta, facts: &plan.input.app })
}
