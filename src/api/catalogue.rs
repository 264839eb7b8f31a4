//! The finding codes, with the description, fix and causes of each.
//!
//! `docs/findings.md`, `explain CODE` and the Helm chart's lists of codes are generated from this file.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::condition::ConditionType;

/// Findings of equal severity sort in this order, which follows the chain from Git to the pod.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
pub enum Code {
    LastAppliedPoisoned,
    SyncRefused,
    SyncNotRetried,
    SyncStuck,
    SyncLoop,
    HookSecretRecreated,
    HookVolumeRecreated,
    SecretRegenerated,
    SelfHealRotatesSecrets,
    IgnoreRuleIneffective,
    VaultSyncStale,
    VaultSecretMismatch,
    SourceMissing,
    SecretContested,
    SecretFlapping,
    CredentialNewerThanVolume,
    CertificateAuthorityReplaced,
    RotationUnobservable,
    RestartStuck,
    RestartReverted,
    RestartHeld,
    NotRestartable,
    PodsRunOldConfig,
    AnnotationInvalid,
    SurgeUnschedulable,
    RolloutIncomplete,
    ReplicaDigestsDiverge,
    ImageSkew,
    ParameterOverride,
    RenderStale,
    HookPending,
    RefreshOverdue,
    MutableImageTag,
    RevisionUnconfirmed,
}

pub struct CatalogueEntry {
    pub condition: ConditionType,
    pub reported_when: &'static str,
    pub not_reported_when: &'static str,
    /// The general fix. A check usually replaces this text with a fix that names the objects.
    pub fix: &'static str,
    /// Workarounds that people try first, and why each one fails.
    pub shortcuts: &'static [&'static str],
    /// The codes that can be the cause of this finding, the likeliest first. Cause and effect must have an object in
    /// common: the one that they are about, or a related one.
    pub caused_by: &'static [Code],
    /// Only the operator can detect this finding, because it takes a baseline or a watch. One-shot commands copy the
    /// finding from the operator's report.
    pub needs_history: bool,
    /// The claim of `verify` that fails if a workload has this finding.
    pub blocks_verify: Option<VerifyClaim>,
    /// One fault often raises this finding in many namespaces, so the chart's alerts group it across the cluster.
    pub has_cluster_wide_cause: bool,
}

const DEFAULTS: CatalogueEntry = CatalogueEntry {
    condition: ConditionType::Ready,
    reported_when: "",
    not_reported_when: "",
    fix: "",
    shortcuts: &[],
    caused_by: &[],
    needs_history: false,
    blocks_verify: None,
    has_cluster_wide_cause: false,
};

#[derive(Clone, Copy, PartialEq)]
pub enum VerifyClaim {
    /// The app's containers run the same versions.
    Images,
    /// No pod runs old configuration.
    Config,
}

const IGNORE_SECRETS: &str = "ignoreDifferences does not fix this: it hides the diff while syncs still write the \
    Secret, and it never applies to hooks.";
const SELF_HEAL: &str = "Self-heal does not fix this: it applies each new render, so the values rotate unattended.";
const BACK_TO_HELM: &str = "Going back to `helm upgrade` by hand does not fix this: it gives up GitOps, and the chart \
    still needs `lookup` to keep its values.";
const SYNC_AGAIN: &str = "A hard refresh or another sync renders new values again.";
const RESTART_SURVIVORS: &str = "A restart replaces the pods that still hold the working value.";

impl Code {
    pub fn condition(self) -> ConditionType {
        self.entry().condition
    }

    pub fn entry(self) -> CatalogueEntry {
        match self {
            Code::LastAppliedPoisoned => CatalogueEntry {
                condition: ConditionType::SyncBlocked,
                reported_when: "The last-applied annotation of a custom resource holds `resourceVersion`, usually \
                    because someone applied an export. Every later client-side apply is refused. Critical once a \
                    sync has failed on it. `check` reports a manifest of any kind that has `resourceVersion`.",
                not_reported_when: "For built-in kinds, which accept such an apply, or for the copy of the annotation \
                    on a Secret that a secret provider writes.",
                fix: "Run `syncproof repair`, or start the operator with `--repair=last-applied`. \
                    `ignoreDifferences` cannot help, since it changes the comparison and not the apply. Do not force \
                    or re-create the object: that deletes the Secret it owns.",
                shortcuts: &[
                    "`ignoreDifferences` changes only the comparison, but the failure is in the apply.",
                    "Retrying sends the same patch, which is refused again, so it never corrects the annotation.",
                    "Forcing the sync, or deleting the object, also deletes what it owns.",
                ],
                has_cluster_wide_cause: true,
                ..DEFAULTS
            },
            Code::SyncRefused => CatalogueEntry {
                condition: ConditionType::SyncBlocked,
                reported_when: "The API server or Argo CD refused an object for a known reason, such as a change to a \
                    field that is immutable. It is reported at the first failure, or for a webhook that cannot be \
                    called, once the sync has ended. An unknown error is only quoted, once the sync has ended, and \
                    by `SyncNotRetried` if auto-sync is on.",
                not_reported_when: "For an error that passes, such as a conflict or a timeout, or after a new commit.",
                fix: "Do what the finding says: the cure depends on the error.",
                shortcuts: &[
                    "`Force=true` deletes the object, with its pods or its data, and then creates it again.",
                    "`Replace=true` cannot change an immutable field either.",
                ],
                ..DEFAULTS
            },
            Code::SyncNotRetried => CatalogueEntry {
                condition: ConditionType::SyncBlocked,
                reported_when: "The app is OutOfSync, and auto-sync has given up on this revision.",
                not_reported_when: "If the app is Synced again, there is a new commit, or auto-sync is off.",
                fix: "Remove what made the sync fail, then run `syncproof sync APP`: Argo CD does not retry a failed \
                    revision by itself.",
                shortcuts: &["Waiting or refreshing starts no sync at a revision that has failed."],
                caused_by: &[Code::LastAppliedPoisoned, Code::SyncRefused],
                has_cluster_wide_cause: true,
                ..DEFAULTS
            },
            Code::SyncStuck => CatalogueEntry {
                condition: ConditionType::SyncBlocked,
                reported_when: "A sync has run for longer than `--sync-stuck-after`. The finding names what the sync \
                    is waiting for.",
                not_reported_when: "If the sync is waiting for a sync window.",
                fix: "Fix or remove what the sync is waiting for. If you only terminate the sync, the next one waits \
                    again.",
                shortcuts: &["If you terminate the sync and start another, the new sync waits for the same thing."],
                caused_by: &[
                    Code::LastAppliedPoisoned,
                    Code::SyncRefused,
                    Code::HookVolumeRecreated,
                    Code::SourceMissing,
                    Code::RolloutIncomplete,
                ],
                ..DEFAULTS
            },
            Code::SyncLoop => CatalogueEntry {
                condition: ConditionType::SyncBlocked,
                reported_when: "Syncs of one revision succeed, and an object goes OutOfSync or is pruned again after \
                    each. The finding names the field and the other writer. Critical while a Secret or ConfigMap that \
                    a workload requires is pruned.",
                not_reported_when: "For a self-heal after an edit by hand, or once the app stays Synced.",
                fix: "Leave each field to one writer: remove it from Git, or put it under `ignoreDifferences` and set \
                    `RespectIgnoreDifferences=true`.",
                shortcuts: &[
                    "`ignoreDifferences` alone ends the self-heals, but each other sync still overwrites the field.",
                    "Without self-heal the app stays OutOfSync, and the next commit overwrites the field again.",
                ],
                caused_by: &[Code::SecretContested, Code::SecretRegenerated],
                ..DEFAULTS
            },
            Code::HookSecretRecreated => CatalogueEntry {
                condition: ConditionType::SyncUnsafe,
                reported_when: "A Secret is a hook that each full sync deletes and re-creates, and a long-lived \
                    workload uses it.",
                not_reported_when: "If only Jobs use the Secret, or Argo CD does not manage it.",
                fix: "Keep the values in a secret manager, and make the chart use an existing Secret; \
                    `syncproof pin APP` prepares that. If the values are fixed already, remove the hook annotations \
                    or set `syncproof.dev/render-stable: \"true\"` on the app.",
                shortcuts: &[IGNORE_SECRETS, SELF_HEAL, BACK_TO_HELM],
                caused_by: &[Code::SecretRegenerated],
                ..DEFAULTS
            },
            Code::HookVolumeRecreated => CatalogueEntry {
                condition: ConditionType::SyncUnsafe,
                reported_when: "A bound PersistentVolumeClaim is a hook, so the next full sync deletes it with its \
                    data.",
                not_reported_when: "If only Jobs use the claim, it is not bound, or Argo CD does not manage it.",
                fix: "Remove the hook annotations from the claim before the next sync.",
                shortcuts: &["`ignoreDifferences` and `Prune=false` do not stop a hook from being deleted."],
                ..DEFAULTS
            },
            Code::SecretRegenerated => CatalogueEntry {
                condition: ConditionType::SyncUnsafe,
                reported_when: "The app renders different values each time: a Secret is OutOfSync, or got new data \
                    from Argo CD, at a revision that was already synced. Also reported if a Secret from `helm \
                    install` is OutOfSync before the app's first sync.",
                not_reported_when: "If someone edited the Secret by hand, it changed once with a new commit, or a \
                    plugin reads its values from a vault.",
                fix: "Recover the original values, keep them in a secret manager, and set the Helm values that make \
                    the chart use existing Secrets; `syncproof pin APP` prepares that.",
                shortcuts: &[IGNORE_SECRETS, SELF_HEAL, BACK_TO_HELM],
                needs_history: true,
                ..DEFAULTS
            },
            Code::SelfHealRotatesSecrets => CatalogueEntry {
                condition: ConditionType::SyncUnsafe,
                reported_when: "Auto-sync is on for an app whose Secrets are regenerated, so they rotate unattended.",
                not_reported_when: "If auto-sync is off, or the app renders the same values each time.",
                fix: "Turn auto-sync off until the Secrets are pinned.",
                shortcuts: &["If you turn off only self-heal, the next commit still rotates the Secrets."],
                caused_by: &[Code::SecretRegenerated],
                needs_history: true,
                ..DEFAULTS
            },
            Code::IgnoreRuleIneffective => CatalogueEntry {
                condition: ConditionType::SyncUnsafe,
                reported_when: "An `ignoreDifferences` rule cannot have its intended effect: it targets a hook, \
                    Secret data that a sync still writes, or server-set metadata, or it can match nothing. A warning \
                    if the rule is for Secrets, otherwise info.",
                not_reported_when: "For ordinary rules, such as a rule on `replicas`.",
                fix: "Remove the rule, and fix the cause of the diff that it hides.",
                shortcuts: &["A broader rule hides more of the diff, but does not change what a sync applies."],
                caused_by: &[Code::SecretRegenerated, Code::HookSecretRecreated],
                ..DEFAULTS
            },
            Code::VaultSyncStale => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "Values have stopped arriving from a secret source: it is failing or overdue, has not \
                    acted on its spec, or its store is not ready. Also reported if a copy by Reflector is behind its \
                    source, or a workload reads a key that its source has stopped writing.",
                not_reported_when: "For objects that only serve the env injector, or whose refresh policy does not \
                    poll.",
                fix: "Read the controller's Event in the evidence. If all objects stopped together, look at the \
                    controller and its identity.",
                shortcuts: &[
                    "A sync does not make the controller reach the vault.",
                    "Deleting the Secret loses the last good value, and nothing can fetch it again.",
                ],
                caused_by: &[Code::VaultSyncStale],
                has_cluster_wide_cause: true,
                ..DEFAULTS
            },
            Code::VaultSecretMismatch => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "A Secret has not matched the hash in its AzureKeyVaultSecret for longer than one poll \
                    period.",
                not_reported_when: "For the short mismatch during a rotation, or if the Secret cannot be compared \
                    with the hash.",
                fix: "Stop whatever else writes the key. akv2k8s restores the value at its next successful poll.",
                shortcuts: &["A manual edit of the Secret lasts only until the next poll."],
                caused_by: &[Code::SecretContested],
                ..DEFAULTS
            },
            Code::SourceMissing => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "A Secret, ConfigMap or key that a workload requires, or that a secret provider should \
                    write, has been missing for longer than `--missing-grace`.",
                not_reported_when: "If the reference is optional, or for a CSI-synced Secret before the first mount.",
                fix: "Restore the missing object or key. Do not restart the workload until then: its running pods may \
                    be the only ones that work.",
                shortcuts: &[
                    "A restart replaces working pods with ones that cannot start.",
                    "Marking the reference optional starts the pods without the value.",
                ],
                caused_by: &[Code::SyncLoop, Code::VaultSyncStale, Code::SecretContested, Code::SourceMissing],
                ..DEFAULTS
            },
            Code::SecretContested => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "Two writers manage the same key.",
                not_reported_when: "If several writers share a Secret, but each writes different keys.",
                fix: "Leave one writer per key. Do not delete the Secret.",
                shortcuts: &["Deleting the Secret stops neither writer, so the conflict starts again."],
                ..DEFAULTS
            },
            Code::SecretFlapping => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "A Secret or ConfigMap that a workload uses changed `--flap-count` times within \
                    `--flap-window`. The finding names the writers.",
                not_reported_when: "If no workload uses the object, or only its metadata changes.",
                fix: "Stop one of the writers. Restarts back off meanwhile, and the final value is still delivered.",
                shortcuts: &["Deleting the Secret stops neither writer, so the conflict starts again."],
                caused_by: &[Code::SecretContested],
                needs_history: true,
                ..DEFAULTS
            },
            Code::CredentialNewerThanVolume => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "A sync changed a generated or hook Secret, and a workload that uses it has a volume \
                    from before the change. Critical when the Secret's consumers crash-loop. For any other Secret that \
                    a sync wrote, only if new pods crash while old ones work.",
                not_reported_when: "If the consumers that started after the change stay ready.",
                fix: "Put the original value back; `syncproof pin APP` finds it if Helm installed the app, and \
                    otherwise a running pod has it. Do not restart the pods that still work.",
                shortcuts: &[
                    RESTART_SURVIVORS,
                    SYNC_AGAIN,
                    "Deleting the volume makes the new password work, and loses the data.",
                ],
                caused_by: &[Code::SecretRegenerated, Code::HookSecretRecreated],
                needs_history: true,
                ..DEFAULTS
            },
            Code::CertificateAuthorityReplaced => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "A sync replaced a generated CA, or a leaf certificate no longer chains to the CA in \
                    the same Secret. Info for a hook Secret that no workload uses.",
                not_reported_when: "If a leaf certificate is renewed under the same CA.",
                fix: "Put the original CA back and pin it, or give the new CA to everything that trusted the old one.",
                shortcuts: &[SYNC_AGAIN, RESTART_SURVIVORS],
                caused_by: &[Code::SecretRegenerated, Code::HookSecretRecreated],
                needs_history: true,
                ..DEFAULTS
            },
            Code::RotationUnobservable => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "Rotated values cannot reach the pods or cannot be detected, because the workload uses \
                    the akv2k8s env injector, or a CSI driver with rotation off. Always info.",
                not_reported_when: "If an AzureKeyVaultSecret with an output reads the same vault object, or the CSI \
                    driver has rotation on.",
                fix: "Give the AzureKeyVaultSecret an output, or start the driver with `--enable-secret-rotation`.",
                shortcuts: &["Opting in to restarts has no effect while changes cannot be detected."],
                ..DEFAULTS
            },
            Code::RestartStuck => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "A restart has made no progress for `--stuck-after`, its workload passed its progress \
                    deadline, or its Rollout was aborted.",
                not_reported_when: "If the restart is making progress, or a Rollout is going through its steps, is \
                    waiting for promotion, or keeps its old pods after promotion.",
                fix: "Find out why the new pods are not ready. If the new value is bad, correct it: that change \
                    restarts the workload again.",
                shortcuts: &["Deleting the old pods removes the pods that work, and does not make the new pods ready."],
                caused_by: &[Code::SourceMissing, Code::CredentialNewerThanVolume, Code::SurgeUnschedulable],
                needs_history: true,
                ..DEFAULTS
            },
            Code::RestartReverted => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "Another writer, which the finding names, keeps removing the restart marker while old \
                    pods remain.",
                not_reported_when: "If the marker was removed by a rollout that replaces the pods anyway.",
                fix: "Set `syncproof.dev/restart-strategy: evict`, which does not change the workload's spec.",
                shortcuts: &["If you set the marker again, the other writer removes it again."],
                needs_history: true,
                ..DEFAULTS
            },
            Code::RestartHeld => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "A restart is due, but is on hold. The finding says why, and what ends the hold. Info \
                    if the restart only waits for a window or for a short time.",
                not_reported_when: "If the restart is only waiting for its quiet period to end.",
                fix: "The finding says what ends the hold.",
                shortcuts: &[
                    "Restarting by hand ends the hold but does not fix its cause, so the new pods may not work.",
                ],
                caused_by: &[
                    Code::SourceMissing,
                    Code::SecretRegenerated,
                    Code::HookSecretRecreated,
                    Code::CredentialNewerThanVolume,
                    Code::SurgeUnschedulable,
                ],
                needs_history: true,
                blocks_verify: Some(VerifyClaim::Config),
                ..DEFAULTS
            },
            Code::NotRestartable => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "A workload is opted in, but changing its template would not replace its pods: it is a \
                    bare Pod, uses `OnDelete` or a partition, or is paused, or a sync would remove the restart \
                    marker.",
                not_reported_when: "If the workload uses the evict strategy.",
                fix: "Set `syncproof.dev/restart-strategy: evict`, or remove the obstacle.",
                shortcuts: &["Using Reloader's annotations instead runs into the same obstacle."],
                ..DEFAULTS
            },
            Code::PodsRunOldConfig => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "A value or a mounted file changed after the containers that read it started. For a \
                    workload that has not opted in, the finding is info. It says \"probably\" unless the operator \
                    watched the value change. It is more severe if a server and its clients now have different passwords.",
                not_reported_when: "For unused keys, for files that are reloaded, if the operator watched only a label \
                    change, or while a restart is progressing normally.",
                fix: "Run `kubectl rollout restart`, or opt in with `syncproof.dev/restart: \"true\"`.",
                shortcuts: &[
                    "At most, waiting refreshes mounted files. Environment variables and `subPath` files are read \
                    when a container starts.",
                    "A sync does not change the pod template, so it does not replace the pods.",
                ],
                caused_by: &[
                    Code::CredentialNewerThanVolume,
                    Code::SecretRegenerated,
                    Code::HookSecretRecreated,
                    Code::SyncLoop,
                    Code::SecretFlapping,
                    Code::RestartStuck,
                    Code::RestartReverted,
                    Code::RestartHeld,
                    Code::NotRestartable,
                ],
                needs_history: true,
                blocks_verify: Some(VerifyClaim::Config),
                ..DEFAULTS
            },
            Code::AnnotationInvalid => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "A syncproof or Reloader annotation is malformed or misspelt, is past a size limit, or \
                    is in a place where it has no effect.",
                not_reported_when: "If the annotation is valid, even if it names a Secret or ConfigMap that does not \
                    exist yet, or if a chart has put it on all its objects, the workload included.",
                fix: "Correct or move the annotation.",
                ..DEFAULTS
            },
            Code::SurgeUnschedulable => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "Required anti-affinity leaves no node for a surge pod, and no pod may be \
                    unavailable.",
                not_reported_when: "If a node is free, or the strategy allows an old pod to be removed first.",
                fix: "Set `maxSurge: 0` and `maxUnavailable: 1`.",
                shortcuts: &["Deleting the pending pod creates another pod that cannot be scheduled either."],
                ..DEFAULTS
            },
            Code::RolloutIncomplete => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "Past its deadline, a rollout still has old pods, or new ones that are not ready. That \
                    includes a StatefulSet that waits for a broken pod of an earlier revision.",
                not_reported_when: "For a canary that is waiting by design.",
                fix: "Find out why the new pods are not ready, or roll back.",
                shortcuts: &["Deleting the old pods removes the pods that work, and does not make the new pods ready."],
                caused_by: &[
                    Code::SourceMissing,
                    Code::CredentialNewerThanVolume,
                    Code::SurgeUnschedulable,
                    Code::PodsRunOldConfig,
                ],
                ..DEFAULTS
            },
            Code::ReplicaDigestsDiverge => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "Pods of one template, whose image has only a tag, run different digests.",
                not_reported_when: "If the image is pinned by digest, or the nodes have different architectures.",
                fix: "Pin the image by digest or by a tag that never moves.",
                shortcuts: &[
                    "`imagePullPolicy: Always` gives each new pod whichever image the tag points to at that moment.",
                ],
                blocks_verify: Some(VerifyClaim::Images),
                ..DEFAULTS
            },
            Code::ImageSkew => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "Within one app, a CronJob, Job or init container uses a workload's image repository \
                    at another version. A hook that has been deleted counts with its images in the last sync.",
                not_reported_when: "For finished runs that were superseded, during a sync, or for shared utility \
                    images.",
                fix: "Set both images from one value in Git.",
                shortcuts: &["A Job that succeeds proves nothing: old code succeeds too."],
                blocks_verify: Some(VerifyClaim::Images),
                ..DEFAULTS
            },
            Code::ParameterOverride => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "Someone set a Helm parameter, inline values, a Kustomize image or replica count, or a \
                    plugin's variable on the Application, through Argo CD's web interface or CLI. That beats the value \
                    in Git, and the app is still Synced.",
                not_reported_when: "If it is declared with the rest of the Application, or Image Updater set it.",
                fix: "Put the value that you want in Git, and then remove the override.",
                shortcuts: &["A refresh, a sync or a restart of the repo server renders with the override again."],
                ..DEFAULTS
            },
            Code::RenderStale => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "A fresh render of the synced revision differs from what Argo CD compares or has \
                    applied. The finding names the object and the field. It takes `--argocd-server`, or `verify \
                    --repo`.",
                not_reported_when: "If the field differs in each render, or a default, a mutating webhook or an \
                    ignore rule explains it.",
                fix: "Run `syncproof refresh APP`. If the app has `argocd.argoproj.io/manifest-generate-paths`, make \
                    that list every path that its render reads.",
                shortcuts: &["A sync applies the cached render again, and a normal refresh reuses it."],
                ..DEFAULTS
            },
            Code::HookPending => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "A hook differs from the one that last ran, which takes `--argocd-server`, `verify \
                    --repo` or `check --base`. Also reported if a partial sync rolled out a new pod template without \
                    the app's hooks.",
                not_reported_when: "If the commit changed no hook, the field differs in each render, or a self-heal \
                    only undid an edit.",
                fix: "Run `syncproof sync APP`, which runs the hooks.",
                shortcuts: &["Argo CD never compares hooks, so neither a refresh nor self-heal runs one."],
                caused_by: &[Code::RenderStale],
                ..DEFAULTS
            },
            Code::RefreshOverdue => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "Argo CD has not compared the app for `--refresh-overdue-after`. Also reported if it \
                    has ignored a refresh request, or its comparisons or its source hydrator have failed, for \
                    `--refresh-grace`.",
                not_reported_when: "If the app has the annotation `argocd.argoproj.io/skip-reconcile`.",
                fix: "Look at the application controller and the repo server.",
                caused_by: &[Code::SyncRefused, Code::PodsRunOldConfig],
                has_cluster_wide_cause: true,
                ..DEFAULTS
            },
            Code::MutableImageTag => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "An image has a tag that names no build, such as `latest`, `dev` or `1.2-SNAPSHOT`, or no \
                    tag. A sync replaces no pod when such a tag moves. Always info.",
                not_reported_when: "If the image is pinned by digest, or its tag is a version or a commit.",
                fix: "Pin the image by digest or by a tag that never moves.",
                shortcuts: &[
                    "`imagePullPolicy: Always` gives each new pod whichever image the tag points to at that moment.",
                ],
                ..DEFAULTS
            },
            Code::RevisionUnconfirmed => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "The app is Synced at a revision that no full sync deployed, so hooks may be pending \
                    or the render stale. Normal in a monorepo, and always info.",
                not_reported_when: "If a full sync ran at that revision, or `--argocd-server` shows that nothing has \
                    changed.",
                fix: "Run `syncproof verify APP --repo DIR` for proof, or `syncproof sync APP` to run the hooks.",
                shortcuts: &["A normal refresh reuses the cached render, and runs no hook."],
                caused_by: &[Code::ParameterOverride, Code::RenderStale, Code::HookPending],
                ..DEFAULTS
            },
        }
    }
}
