//! What each code means. The findings reference and `explain CODE` are made from this.

use super::{Code, ConditionType};

pub struct Entry {
    pub condition: ConditionType,
    pub fires: &'static str,
    pub quiet: &'static str,
    pub remedy: &'static str,
}

impl Code {
    pub fn condition(self) -> ConditionType {
        self.entry().condition
    }

    pub fn entry(self) -> Entry {
        use ConditionType::*;
        let (condition, fires, quiet, remedy) = match self {
            Code::LastAppliedPoisoned => (
                SyncBlocked,
                "The last-applied annotation of a custom resource holds `resourceVersion`, usually because someone \
                 applied an export. Every later client-side apply is refused. Critical once a sync has failed on it.",
                "Built-in kinds, which accept such an apply, and the copy of the annotation on a generated Secret.",
                "Run `syncproof repair`, or start the operator with `--repair=last-applied`. `ignoreDifferences` cannot \
                 help, since it changes the comparison and not the apply. Do not force or re-create the object: that \
                 deletes the Secret it owns.",
            ),
            Code::SyncNotRetried => (
                SyncBlocked,
                "The app is OutOfSync, and auto-sync has given up on this revision.",
                "The app is Synced again, there is a new commit, or it is synced by hand.",
                "Remove what made the sync fail, then run `syncproof sync APP`: Argo CD does not retry a failed \
                 revision by itself.",
            ),
            Code::SyncStuck => (
                SyncBlocked,
                "A sync has run for longer than `--sync-stuck-after`. The finding names what it waits for.",
                "The sync waits for a sync window.",
                "Fix or remove what it waits for. Terminating it alone only repeats the wait.",
            ),
            Code::HookSecretRecreated => (
                SyncUnsafe,
                "A Secret is a hook that each full sync deletes and creates anew, and a long-lived workload uses it.",
                "Only Jobs use it, or Argo CD does not manage it.",
                "Keep the values in a secret manager under a new Secret name and point the chart at it; \
                 `syncproof pin APP` prepares that. If the values are fixed already, remove the hook annotations or \
                 set `syncproof.dev/render-stable: \"true\"` on the app.",
            ),
            Code::HookVolumeRecreated => (
                SyncUnsafe,
                "A bound PersistentVolumeClaim is a hook, so the next full sync deletes it with its data.",
                "Only Jobs use it, it is not bound, or Argo CD does not manage it.",
                "Remove the hook annotations from the claim before the next sync.",
            ),
            Code::SecretRegenerated => (
                SyncUnsafe,
                "The app's render changes by itself: a Secret differs, or got new data from Argo CD, at a revision that \
                 was already synced. Also a Secret left by `helm install` that differs before the app's first sync.",
                "Someone edited the Secret by hand, or it changed once with a new commit.",
                "Recover the original values, keep them in a secret manager under new Secret names, and set the chart's \
                 `existingSecret` values; `syncproof pin APP` prepares that.",
            ),
            Code::SelfHealRotatesSecrets => (
                SyncUnsafe,
                "Auto-sync is on for an app whose Secrets are regenerated, so they rotate unattended.",
                "The app is synced by hand, or its render is stable.",
                "Turn auto-sync off until the Secrets are pinned.",
            ),
            Code::IgnoreRuleIneffective => (
                SyncUnsafe,
                "An `ignoreDifferences` rule cannot do what it is there for: it aims at a hook, at Secret data that a \
                 sync still writes, at server metadata, or at nothing. A warning on Secrets, otherwise info.",
                "Ordinary rules, such as one on `replicas`.",
                "Remove the rule and the cause that it hides.",
            ),
            Code::VaultSyncStale => (
                SecretDrifted,
                "The heartbeat of an AzureKeyVaultSecret is overdue, or an ExternalSecret is failing or overdue.",
                "Objects that only serve the env injector, and refresh policies that do not poll.",
                "Read the controller's Event in the evidence. If all objects stopped together, look at the controller \
                 and its identity.",
            ),
            Code::VaultSecretMismatch => (
                SecretDrifted,
                "A Secret has disagreed with the hash in its AzureKeyVaultSecret for longer than a poll.",
                "The short gap during a rotation, and cases where agreement cannot be judged.",
                "Stop whatever else writes the key. akv2k8s restores the value at its next successful poll.",
            ),
            Code::SourceMissing => (
                SecretDrifted,
                "A Secret, ConfigMap or key that a workload requires, or that a source promises, has been absent for \
                 longer than `--missing-grace`.",
                "It is optional, or it is a CSI-synced Secret before the first mount.",
                "Restore it. Do not restart the workload meanwhile: its running pods may be the only ones that work.",
            ),
            Code::SecretContested => (
                SecretDrifted,
                "Two writers claim the same key.",
                "Several writers share a Secret, each with keys of its own.",
                "Leave one writer per key. Do not delete the Secret.",
            ),
            Code::SecretFlapping => (
                SecretDrifted,
                "A Secret or ConfigMap that a workload uses changed `--flap-count` times within `--flap-window`. The \
                 finding names the writers.",
                "No workload uses it, or only its metadata changes.",
                "Stop one of the writers. Restarts back off meanwhile, and the final value is still delivered.",
            ),
            Code::CredentialNewerThanVolume => (
                SecretDrifted,
                "A sync changed a generated or hook Secret that a workload with an older volume uses. Critical when its \
                 consumers crash-loop.",
                "Consumers that started since then stay ready.",
                "Put the original value back; `syncproof pin APP` finds it. Do not restart the pods that still work.",
            ),
            Code::CertificateAuthorityReplaced => (
                SecretDrifted,
                "A sync replaced a generated CA, or a leaf certificate no longer chains to the CA beside it.",
                "A leaf is renewed under the same CA.",
                "Put the original CA back and pin it, or give the new one to everything that trusted the old.",
            ),
            Code::RotationUnobservable => (
                SecretDrifted,
                "Rotations cannot arrive or cannot be seen: the akv2k8s env injector, or a CSI driver with rotation off. \
                 Always info.",
                "An AzureKeyVaultSecret with an output reads the same vault object, or the driver rotates.",
                "Give the AzureKeyVaultSecret an output, or start the driver with `--enable-secret-rotation`.",
            ),
            Code::RestartStuck => (
                PodsStale,
                "A restart has made no progress for `--stuck-after`, or its Deployment passed its progress deadline.",
                "The restart advances, or a Rollout waits for promotion.",
                "Find out why the new pods are not ready. If the new value is bad, correct the source: that restarts \
                 the workload again.",
            ),
            Code::RestartReverted => (
                PodsStale,
                "Another writer, which the finding names, keeps removing the restart marker while old pods remain.",
                "The marker was removed by a rollout that replaces the pods anyway.",
                "Set `syncproof.dev/restart-strategy: evict`, which leaves the spec alone.",
            ),
            Code::RestartHeld => (
                PodsStale,
                "A due restart is withheld. The finding says why and what ends the hold. Info for a window or a short \
                 wait.",
                "The restart only waits out its quiet period.",
                "Do what the finding says. `kubectl rollout restart` settles any hold.",
            ),
            Code::NotRestartable => (
                PodsStale,
                "A workload is opted in, but changing its template would not replace its pods: a bare Pod, `OnDelete`, \
                 a partition, a pause, or a sync that would wipe the marker.",
                "It uses the evict strategy.",
                "Set `syncproof.dev/restart-strategy: evict`, or remove the obstacle.",
            ),
            Code::PodsRunOldConfig => (
                PodsStale,
                "Running containers started before a value that they read at start changed. Without a baseline the \
                 evidence is only `managedFields` times, so it is info and says \"probably\".",
                "Unused keys, files that the kubelet refreshes (unless opted in), and a restart in its normal course.",
                "Run `kubectl rollout restart`, or opt in with `syncproof.dev/restart: \"true\"`.",
            ),
            Code::AnnotationInvalid => (
                PodsStale,
                "An annotation of syncproof's or Reloader's is malformed, or has no effect where it stands.",
                "It is valid, even if it names a source that does not exist yet.",
                "Correct or move the annotation.",
            ),
            Code::SurgeUnschedulable => (
                RolloutUnproven,
                "Required anti-affinity leaves no node for a surge pod, and no pod may be unavailable.",
                "A node is free, or the strategy lets a pod go first.",
                "Set `maxSurge: 0` and `maxUnavailable: 1`.",
            ),
            Code::RolloutIncomplete => (
                RolloutUnproven,
                "Past its deadline, a rollout still has old pods, or new ones that are not ready.",
                "A canary that waits by design.",
                "Find out why the new pods are not ready, or roll back.",
            ),
            Code::ReplicaDigestsDiverge => (
                RolloutUnproven,
                "Pods of one template, whose image has only a tag, run different digests.",
                "The image is pinned by digest, or the nodes have different architectures.",
                "Pin the image by digest or by a tag that never moves.",
            ),
            Code::ImageSkew => (
                RolloutUnproven,
                "Within one app, a CronJob, Job or init container uses a workload's image repository at another version.",
                "Finished runs that were superseded, a sync in progress, and shared utility images.",
                "Set both from one value in Git.",
            ),
            Code::RefreshOverdue => (
                RolloutUnproven,
                "Argo CD has not compared the app for `--refresh-overdue-after`; or for `--refresh-grace` it has \
                 ignored a refresh, or its comparisons have failed.",
                "The app has `argocd.argoproj.io/skip-reconcile`.",
                "Look at the application controller and the repo server.",
            ),
            Code::MutableImageTag => (
                RolloutUnproven,
                "An image has the tag `latest`, or none. Always info.",
                "The image is pinned by digest.",
                "Pin the image by digest or by a tag that never moves.",
            ),
            Code::RevisionUnconfirmed => (
                RolloutUnproven,
                "The app is Synced at a revision that no full sync deployed, so hooks may be pending or the render \
                 stale. Normal in a monorepo, and always info.",
                "A full sync ran at that revision.",
                "Run `syncproof verify APP` for proof, or `syncproof sync APP` to run the hooks.",
            ),
        };
        Entry { condition, fires, quiet, remedy }
    }
}
