//! The steps that `pin` prints to stop a chart from regenerating its Secrets. They are ordered so that no value is lost
//! and no pod starts without its values.

use std::collections::BTreeSet;

use super::handover;
use super::instruction::{Instruction, at_destination, on_each};
use crate::api::annotations::ALLOW_SYNC;
use crate::api::text;
use crate::api::text::shell;
use crate::cli::text_output::TextOutput;
use crate::decide::argocd::generated::advice::{auto_sync_off, mark_render_stable};
use crate::decide::command::Command;
use crate::helm::pin::deliver::{MANIFESTS_FILE, VALUES_FILE};
use crate::helm::pin::input::PinInput;
use crate::helm::pin::plan::{PLACEHOLDER, PinPlan};
use crate::helm::pin::versions::backup_of;
use crate::model::{ObjectKey, View};

pub fn write(out: &mut TextOutput, plan: &PinPlan) {
    let is_complete = plan.gaps().is_empty();
    let mut steps = vec![Some(freeze(plan)), (!plan.has_loaded_vault()).then(|| load(plan))];
    // A plan with a gap must not overwrite a Secret that is in use.
    if is_complete || handover::to_overwrite(plan).next().is_none() {
        steps.extend([
            handover::protect(plan),
            handover::back_up(plan),
            (!plan.has_new_secrets()).then(|| create(plan)),
        ]);
        steps.extend([(!plan.has_committed_manifests()).then(|| place_of_manifests(plan)), set_values(plan)]);
    }
    if is_complete {
        steps.extend([Some(sync(plan)), handover::restart(plan), handover::untrack(plan), Some(clean_up(plan))]);
    } else {
        steps.push(Some((
            "Do not sync. Close the gaps above, and run this again for the last steps.".into(),
            Vec::new(),
        )));
    }
    for (index, (instruction, lines)) in steps.iter().flatten().enumerate() {
        out.paragraph(&format!("  {}. ", index + 1), instruction);
        lines.iter().for_each(|lines| out.verbatim(7, lines));
    }
}

/// The manifests are printed until they are applied, but not in the run that only loads the vault.
pub fn prints_manifests(plan: &PinPlan) -> bool {
    plan.options.output_dir.is_none() && plan.options.pipe_to.is_none() && !plan.has_new_secrets()
}

fn freeze(plan: &PinPlan) -> Instruction {
    let caution = "Until a step says so, do not sync or hard-refresh the app, and do not restart its pods. Never run \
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
    let mut instruction = String::from("Apply the manifests with kubectl, because a sync would generate new values.");
    let file = match &plan.options.output_dir {
        Some(folder) => folder.join(MANIFESTS_FILE).display().to_string(),
        None => {
            instruction += &match prints_manifests(plan) {
                true => format!(" Save the manifests below as {MANIFESTS_FILE}, or have --output-dir do so."),
                false => format!(" A run without --pipe-to prints them, to be saved as {MANIFESTS_FILE}."),
            };
            MANIFESTS_FILE.into()
        }
    };
    if plan.has_placeholder {
        instruction +=
            &format!(" Replace {PLACEHOLDER} there, or pass --secret-store, --cluster-secret-store or --key-vault.");
    }
    instruction += " Then run `syncproof pin` again, without --output-dir and --pipe-to, until it shows each new \
                    Secret as ready.";
    let mut lines = vec![at_destination(plan, "kubectl apply -f").arg(file).to_string()];
    if plan.key_vault.is_some() && handover::to_overwrite(plan).next().is_some() {
        instruction += " akv2k8s writes no Secret that it did not create, so delete the chart's own. Running pods keep \
                        their values.";
        lines.extend(on_each(plan, "kubectl delete", handover::to_overwrite(plan), |delete| delete));
    }
    (instruction, lines)
}

/// Where the manifests go in Git, and the YAML for that.
fn place_of_manifests(plan: &PinPlan) -> Instruction {
    let (sources, index) = (&plan.input.app.sources, plan.input.chart.as_ref().map(|chart| chart.source));
    let second_source = "commit them to a folder in your own repository, and add that to the app's spec.sources. Argo \
                         CD then ignores spec.source, so the chart must be in that list too";
    match sources.get(index.unwrap_or_default()) {
        Some(source) if !source.is_chart => {
            let folder = format!("{}/templates", source.path.trim_end_matches('/'));
            (format!("Commit the manifests to {folder}. If the chart is not yours, {second_source}."), Vec::new())
        }
        _ => {
            let yaml = "sources:\n  - THE CHART'S SOURCE, UNCHANGED\n  \
                        - {repoURL: REPOSITORY, targetRevision: HEAD, path: FOLDER}";
            (format!("The manifests cannot go into a chart that is not in Git, so {second_source}:"), vec![yaml.into()])
        }
    }
}

fn set_values(plan: &PinPlan) -> Option<Instruction> {
    let Some(chart) = &plan.input.chart else { return Some(find_values(plan)) };
    let file = plan.options.output_dir.as_ref().map(|folder| format!(" ({})", folder.join(VALUES_FILE).display()));
    let mut instruction = format!("Add these to the app's Helm values{}.", file.unwrap_or_default());
    if !chart.overridden.is_empty() {
        let overridden = text::list(&chart.overridden);
        instruction += &format!(" Remove what the app sets for {overridden} today, also in its parameters.");
    }
    Some((instruction, vec![plan.values.clone()?]))
}

fn find_values(plan: &PinPlan) -> Instruction {
    let mut instruction = String::from("Set Helm values that make the chart use the new Secrets.");
    let latest = plan.input.versions.revisions.iter().max_by_key(|revision| revision.number);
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
    let instruction = format!(
        "Wait until Argo CD shows the changes, then sync once, without pruning. --allow-unsafe is needed because the \
         old objects are still in use. It also sets {ALLOW_SYNC}, so that the guard lets this revision through."
    );
    (instruction, vec![syncproof(plan, "sync").text("--allow-unsafe").to_string()])
}

fn clean_up(plan: &PinPlan) -> Instruction {
    let cluster = &plan.input.cluster;
    let copied = plan.input.versions.backups.keys().chain(handover::to_overwrite(plan));
    let backups: BTreeSet<ObjectKey> = copied.map(backup_of).collect();
    let mut lines = on_each(plan, "kubectl delete", plan.obsolete_secrets().chain(&backups), |delete| delete);
    let mut instruction = String::from(
        "When the app works, delete the Secrets that nothing uses any more: Argo CD never prunes a hook. Remove the \
         ignoreDifferences rules for Secrets that the chart no longer renders, and only then turn auto-sync on, if you \
         want it.",
    );
    for (secret, readers) in cluster.shared.iter().filter(|(secret, _)| !cluster.handed_over.contains_key(secret)) {
        instruction += &format!(" Keep {} as long as it is read by {}.", secret.local(), text::list(readers));
    }
    if plan.makes_render_stable() {
        instruction += " The annotation tells syncproof that the app is safe to refresh.";
        let PinInput { settings, meta, .. } = plan.input;
        lines.push(mark_render_stable(&settings.clusters, meta, &cluster.render_stable).to_string());
    }
    (instruction, lines)
}

fn syncproof(plan: &PinPlan, verb: &'static str) -> Command {
    Command::syncproof(&plan.input.settings, verb, View { meta: &plan.input.meta, facts: &plan.input.app })
}
