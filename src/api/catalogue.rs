//! The finding codes, and all that is known about each.
//!
//! `docs/findings.md`, `explain CODE` and the Helm chart's lists of codes are generated from this file.

use serde::{Deserialize, Serialize};

use super::condition::{ConditionType, Severity};

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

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
    SyncNotRetried,
    SyncStuck,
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
    RefreshOverdue,
    MutableImageTag,
    RevisionUnconfirmed,
}

pub struct CatalogueEntry {
    pub condition: ConditionType,
    pub reported_when: &'static str,
    pub not_reported_when: &'static str,
    /// The general fix. A check usually replaces it with one that names the objects.
    pub fix: &'static str,
    /// What people try first, and why it fails.
    pub shortcuts: &'static [&'static str],
    /// The findings that explain this one.
    pub caused_by: &'static [Cause],
    /// Only the operator can prove it, by a baseline or by watching. Commands take it from the operator's report.
    pub needs_history: bool,
    /// The claim of `verify` that fails if a workload has this finding.
    pub blocks_verify: Option<VerifyClaim>,
    /// One fault tends to raise it in many namespaces, so the chart's alerts group it across the cluster.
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

pub struct Cause {
    pub code: Code,
    /// A less severe finding of that code explains nothing.
    pub min_severity: Severity,
    /// The cause may also be on an object that the Application manages.
    pub may_be_inherited: bool,
}

impl Cause {
    const fn on_object(code: Code, min_severity: Severity) -> Self {
        Self { code, min_severity, may_be_inherited: false }
    }

    const fn in_app(code: Code, min_severity: Severity) -> Self {
        Self { code, min_severity, may_be_inherited: true }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum VerifyClaim {
    /// The app's containers run the same versions.
    Images,
    /// No pod runs old configuration.
    Config,
}

const IGNORE_SECRETS: &str =
    "ignoreDifferences is no fix: it hides the diff while syncs still write the Secret, and it never applies to hooks.";
const SELF_HEAL: &str = "Self-heal is no fix: it writes each new render, so the values rotate with nobody watching.";
const BACK_TO_HELM: &str = "Going back to `helm upgrade` by hand is no fix: it gives up GitOps and leaves the cause, \
    which is a chart that needs `lookup` to keep its values.";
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
                    sync has failed on it.",
                not_reported_when: "Built-in kinds, which accept such an apply, and the copy of the annotation on a \
                    generated Secret.",
                fix: "Run `syncproof repair`, or start the operator with `--repair=last-applied`. \
                    `ignoreDifferences` cannot help, since it changes the comparison and not the apply. Do not force \
                    or re-create the object: that deletes the Secret it owns.",
                shortcuts: &[
                    "`ignoreDifferences` changes the comparison, and it is the apply that fails.",
                    "Retrying sends the same patch, and the refused patch is the one that would correct the annotation.",
                    "Forcing the sync, or deleting the object, also deletes what it owns.",
                ],
                has_cluster_wide_cause: true,
                ..DEFAULTS
            },
            Code::SyncNotRetried => CatalogueEntry {
                condition: ConditionType::SyncBlocked,
                reported_when: "The app is OutOfSync, and auto-sync has given up on this revision.",
                not_reported_when: "The app is Synced again, there is a new commit, or it is synced by hand.",
                fix: "Remove what made the sync fail, then run `syncproof sync APP`: Argo CD does not retry a failed \
                    revision by itself.",
                shortcuts: &["Waiting or refreshing starts no sync at a revision that has failed."],
                caused_by: const { &[Cause::in_app(Code::LastAppliedPoisoned, Severity::Critical)] },
                has_cluster_wide_cause: true,
                ..DEFAULTS
            },
            Code::SyncStuck => CatalogueEntry {
                condition: ConditionType::SyncBlocked,
                reported_when: "A sync has run for longer than `--sync-stuck-after`. The finding names what it waits \
                    for.",
                not_reported_when: "The sync waits for a sync window.",
                fix: "Fix or remove what it waits for. Terminating it alone only repeats the wait.",
                shortcuts: &["Terminating the sync and starting another repeats the wait."],
                ..DEFAULTS
            },
            Code::HookSecretRecreated => CatalogueEntry {
                condition: ConditionType::SyncUnsafe,
                reported_when: "A Secret is a hook that each full sync deletes and creates anew, and a long-lived \
                    workload uses it.",
                not_reported_when: "Only Jobs use it, or Argo CD does not manage it.",
                fix: "Keep the values in a secret manager under a new Secret name and point the chart at it; \
                    `syncproof pin APP` prepares that. If the values are fixed already, remove the hook annotations \
                    or set `syncproof.dev/render-stable: \"true\"` on the app.",
                shortcuts: &[IGNORE_SECRETS, SELF_HEAL, BACK_TO_HELM],
                ..DEFAULTS
            },
            Code::HookVolumeRecreated => CatalogueEntry {
                condition: ConditionType::SyncUnsafe,
                reported_when: "A bound PersistentVolumeClaim is a hook, so the next full sync deletes it with its \
                    data.",
                not_reported_when: "Only Jobs use it, it is not bound, or Argo CD does not manage it.",
                fix: "Remove the hook annotations from the claim before the next sync.",
                shortcuts: &["`ignoreDifferences` and `Prune=false` do not stop a hook from being deleted."],
                ..DEFAULTS
            },
            Code::SecretRegenerated => CatalogueEntry {
                condition: ConditionType::SyncUnsafe,
                reported_when: "The app's render changes by itself: a Secret differs, or got new data from Argo CD, \
                    at a revision that was already synced. Also a Secret left by `helm install` that differs before \
                    the app's first sync.",
                not_reported_when: "Someone edited the Secret by hand, or it changed once with a new commit.",
                fix: "Recover the original values, keep them in a secret manager under new Secret names, and set the \
                    chart's `existingSecret` values; `syncproof pin APP` prepares that.",
                shortcuts: &[IGNORE_SECRETS, SELF_HEAL, BACK_TO_HELM],
                needs_history: true,
                ..DEFAULTS
            },
            Code::SelfHealRotatesSecrets => CatalogueEntry {
                condition: ConditionType::SyncUnsafe,
                reported_when: "Auto-sync is on for an app whose Secrets are regenerated, so they rotate unattended.",
                not_reported_when: "The app is synced by hand, or its render is stable.",
                fix: "Turn auto-sync off until the Secrets are pinned.",
                shortcuts: &["With only self-heal off, the next commit still rotates them."],
                caused_by: const { &[Cause::in_app(Code::SecretRegenerated, Severity::Warning)] },
                needs_history: true,
                ..DEFAULTS
            },
            Code::IgnoreRuleIneffective => CatalogueEntry {
                condition: ConditionType::SyncUnsafe,
                reported_when: "An `ignoreDifferences` rule cannot do what it is there for: it aims at a hook, at \
                    Secret data that a sync still writes, at server metadata, or at nothing. A warning on Secrets, \
                    otherwise info.",
                not_reported_when: "Ordinary rules, such as one on `replicas`.",
                fix: "Remove the rule and the cause that it hides.",
                shortcuts: &["A broader rule hides more of the diff, and changes nothing that is applied."],
                ..DEFAULTS
            },
            Code::VaultSyncStale => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "The heartbeat of an AzureKeyVaultSecret is overdue, or an ExternalSecret is failing \
                    or overdue.",
                not_reported_when: "Objects that only serve the env injector, and refresh policies that do not poll.",
                fix: "Read the controller's Event in the evidence. If all objects stopped together, look at the \
                    controller and its identity.",
                shortcuts: &[
                    "A sync does not make the controller reach the vault.",
                    "Deleting the Secret loses the last good value, and nothing can fetch it again.",
                ],
                has_cluster_wide_cause: true,
                ..DEFAULTS
            },
            Code::VaultSecretMismatch => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "A Secret has disagreed with the hash in its AzureKeyVaultSecret for longer than a \
                    poll.",
                not_reported_when: "The short gap during a rotation, and cases where agreement cannot be judged.",
                fix: "Stop whatever else writes the key. akv2k8s restores the value at its next successful poll.",
                shortcuts: &["Editing the Secret by hand lasts until the next poll."],
                caused_by: const { &[Cause::on_object(Code::SecretContested, Severity::Warning)] },
                ..DEFAULTS
            },
            Code::SourceMissing => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "A Secret, ConfigMap or key that a workload requires, or that a source promises, has \
                    been absent for longer than `--missing-grace`.",
                not_reported_when: "It is optional, or it is a CSI-synced Secret before the first mount.",
                fix: "Restore it. Do not restart the workload meanwhile: its running pods may be the only ones that \
                    work.",
                shortcuts: &[
                    "A restart replaces working pods with ones that cannot start.",
                    "Marking the reference optional starts the pods without the value.",
                ],
                caused_by: const {
                    &[
                        Cause::on_object(Code::VaultSyncStale, Severity::Warning),
                        Cause::on_object(Code::SecretContested, Severity::Warning),
                    ]
                },
                ..DEFAULTS
            },
            Code::SecretContested => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "Two writers claim the same key.",
                not_reported_when: "Several writers share a Secret, each with keys of its own.",
                fix: "Leave one writer per key. Do not delete the Secret.",
                shortcuts: &["Deleting the Secret leaves both writers, which start over."],
                ..DEFAULTS
            },
            Code::SecretFlapping => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "A Secret or ConfigMap that a workload uses changed `--flap-count` times within \
                    `--flap-window`. The finding names the writers.",
                not_reported_when: "No workload uses it, or only its metadata changes.",
                fix: "Stop one of the writers. Restarts back off meanwhile, and the final value is still delivered.",
                shortcuts: &["Deleting the Secret leaves both writers, which start over."],
                caused_by: const { &[Cause::on_object(Code::SecretContested, Severity::Warning)] },
                needs_history: true,
                ..DEFAULTS
            },
            Code::CredentialNewerThanVolume => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "A sync changed a generated or hook Secret that a workload with an older volume uses. \
                    Critical when its consumers crash-loop.",
                not_reported_when: "Consumers that started since then stay ready.",
                fix: "Put the original value back; `syncproof pin APP` finds it. Do not restart the pods that still \
                    work.",
                shortcuts: &[
                    RESTART_SURVIVORS,
                    SYNC_AGAIN,
                    "Deleting the volume makes the new password work, and loses the data.",
                ],
                needs_history: true,
                ..DEFAULTS
            },
            Code::CertificateAuthorityReplaced => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "A sync replaced a generated CA, or a leaf certificate no longer chains to the CA \
                    beside it.",
                not_reported_when: "A leaf is renewed under the same CA.",
                fix: "Put the original CA back and pin it, or give the new one to everything that trusted the old.",
                shortcuts: &[SYNC_AGAIN, RESTART_SURVIVORS],
                needs_history: true,
                ..DEFAULTS
            },
            Code::RotationUnobservable => CatalogueEntry {
                condition: ConditionType::SecretDrifted,
                reported_when: "Rotations cannot arrive or cannot be seen: the akv2k8s env injector, or a CSI driver \
                    with rotation off. Always info.",
                not_reported_when: "An AzureKeyVaultSecret with an output reads the same vault object, or the driver \
                    rotates.",
                fix: "Give the AzureKeyVaultSecret an output, or start the driver with `--enable-secret-rotation`.",
                shortcuts: &["Opting in to restarts does nothing while no change can be seen."],
                ..DEFAULTS
            },
            Code::RestartStuck => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "A restart has made no progress for `--stuck-after`, or its Deployment passed its \
                    progress deadline.",
                not_reported_when: "The restart advances, or a Rollout waits for promotion.",
                fix: "Find out why the new pods are not ready. If the new value is bad, correct the source: that \
                    restarts the workload again.",
                shortcuts: &["Deleting the old pods removes the ones that work, and makes no new one ready."],
                caused_by: const {
                    &[
                        Cause::on_object(Code::SourceMissing, Severity::Warning),
                        Cause::on_object(Code::SurgeUnschedulable, Severity::Critical),
                    ]
                },
                needs_history: true,
                ..DEFAULTS
            },
            Code::RestartReverted => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "Another writer, which the finding names, keeps removing the restart marker while old \
                    pods remain.",
                not_reported_when: "The marker was removed by a rollout that replaces the pods anyway.",
                fix: "Set `syncproof.dev/restart-strategy: evict`, which leaves the spec alone.",
                shortcuts: &["A marker that is set again is removed again."],
                needs_history: true,
                ..DEFAULTS
            },
            Code::RestartHeld => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "A due restart is withheld. The finding says why and what ends the hold. Info for a \
                    window or a short wait.",
                not_reported_when: "The restart only waits out its quiet period.",
                fix: "Do what the finding says. `kubectl rollout restart` settles any hold.",
                shortcuts: &["Restarting by hand ends the hold and not its cause, so the new pods may not work."],
                caused_by: const { &[Cause::on_object(Code::SourceMissing, Severity::Warning)] },
                needs_history: true,
                blocks_verify: Some(VerifyClaim::Config),
                ..DEFAULTS
            },
            Code::NotRestartable => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "A workload is opted in, but changing its template would not replace its pods: a bare \
                    Pod, `OnDelete`, a partition, a pause, or a sync that would wipe the marker.",
                not_reported_when: "It uses the evict strategy.",
                fix: "Set `syncproof.dev/restart-strategy: evict`, or remove the obstacle.",
                shortcuts: &["Reloader's annotations meet the same obstacle."],
                ..DEFAULTS
            },
            Code::PodsRunOldConfig => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "Running containers started before a value that they read at start changed. Without a \
                    baseline the evidence is only `managedFields` times, so it is info and says \"probably\".",
                not_reported_when: "Unused keys, files that the kubelet refreshes (unless opted in), and a restart \
                    in its normal course.",
                fix: "Run `kubectl rollout restart`, or opt in with `syncproof.dev/restart: \"true\"`.",
                shortcuts: &[
                    "Waiting refreshes mounted files at most. Variables and `subPath` files are read when a container starts.",
                    "A sync changes no pod template, so it replaces no pod.",
                ],
                needs_history: true,
                blocks_verify: Some(VerifyClaim::Config),
                ..DEFAULTS
            },
            Code::AnnotationInvalid => CatalogueEntry {
                condition: ConditionType::PodsStale,
                reported_when: "An annotation of syncproof's or Reloader's is malformed, or has no effect where it \
                    stands.",
                not_reported_when: "It is valid, even if it names a source that does not exist yet.",
                fix: "Correct or move the annotation.",
                ..DEFAULTS
            },
            Code::SurgeUnschedulable => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "Required anti-affinity leaves no node for a surge pod, and no pod may be \
                    unavailable.",
                not_reported_when: "A node is free, or the strategy lets a pod go first.",
                fix: "Set `maxSurge: 0` and `maxUnavailable: 1`.",
                shortcuts: &["Deleting the pending pod gives another that fits on no node."],
                ..DEFAULTS
            },
            Code::RolloutIncomplete => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "Past its deadline, a rollout still has old pods, or new ones that are not ready.",
                not_reported_when: "A canary that waits by design.",
                fix: "Find out why the new pods are not ready, or roll back.",
                shortcuts: &["Deleting the old pods removes the ones that work, and makes no new one ready."],
                caused_by: const {
                    &[
                        Cause::on_object(Code::SourceMissing, Severity::Warning),
                        Cause::on_object(Code::SurgeUnschedulable, Severity::Critical),
                    ]
                },
                ..DEFAULTS
            },
            Code::ReplicaDigestsDiverge => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "Pods of one template, whose image has only a tag, run different digests.",
                not_reported_when: "The image is pinned by digest, or the nodes have different architectures.",
                fix: "Pin the image by digest or by a tag that never moves.",
                shortcuts: &["`imagePullPolicy: Always` gives each new pod whatever the tag means at that moment."],
                blocks_verify: Some(VerifyClaim::Images),
                ..DEFAULTS
            },
            Code::ImageSkew => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "Within one app, a CronJob, Job or init container uses a workload's image repository \
                    at another version.",
                not_reported_when: "Finished runs that were superseded, a sync in progress, and shared utility \
                    images.",
                fix: "Set both from one value in Git.",
                shortcuts: &["A Job that succeeds proves nothing: old code succeeds too."],
                blocks_verify: Some(VerifyClaim::Images),
                ..DEFAULTS
            },
            Code::RefreshOverdue => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "Argo CD has not compared the app for `--refresh-overdue-after`; or for \
                    `--refresh-grace` it has ignored a refresh, or its comparisons have failed.",
                not_reported_when: "The app has `argocd.argoproj.io/skip-reconcile`.",
                fix: "Look at the application controller and the repo server.",
                has_cluster_wide_cause: true,
                ..DEFAULTS
            },
            Code::MutableImageTag => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "An image has the tag `latest`, or none. Always info.",
                not_reported_when: "The image is pinned by digest.",
                fix: "Pin the image by digest or by a tag that never moves.",
                shortcuts: &["`imagePullPolicy: Always` gives each new pod whatever the tag means at that moment."],
                ..DEFAULTS
            },
            Code::RevisionUnconfirmed => CatalogueEntry {
                condition: ConditionType::RolloutUnproven,
                reported_when: "The app is Synced at a revision that no full sync deployed, so hooks may be pending \
                    or the render stale. Normal in a monorepo, and always info.",
                not_reported_when: "A full sync ran at that revision.",
                fix: "Run `syncproof verify APP` for proof, or `syncproof sync APP` to run the hooks.",
                shortcuts: &["A normal refresh reuses the cached render, and runs no hook."],
                ..DEFAULTS
            },
        }
    }
}
