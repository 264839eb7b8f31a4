//! What people try first for each finding, and why it fails.

use super::Code;

const IGNORE_SECRETS: &str = "Listing the Secret under `ignoreDifferences` only hides the diff. A sync still writes it, and the rule \
                              never applies to a hook.";
const SELF_HEAL: &str = "Self-heal rotates the values unattended.";
const BACK_TO_HELM: &str = "Going back to `helm upgrade` by hand gives up GitOps and leaves the cause.";
const SYNC_AGAIN: &str = "A hard refresh or another sync renders new values again.";
const RESTART_SURVIVORS: &str = "A restart replaces the pods that still hold the working value.";

impl Code {
    pub fn shortcuts(self) -> &'static [&'static str] {
        match self {
            Code::LastAppliedPoisoned => &[
                "`ignoreDifferences` changes the comparison, and it is the apply that fails.",
                "Retrying sends the same patch, and the refused patch is the one that would correct the annotation.",
                "Forcing the sync, or deleting the object, also deletes what it owns.",
            ],
            Code::SyncNotRetried => &["Waiting or refreshing starts no sync at a revision that has failed."],
            Code::SyncStuck => &["Terminating the sync and starting another repeats the wait."],
            Code::HookSecretRecreated | Code::SecretRegenerated => &[IGNORE_SECRETS, SELF_HEAL, BACK_TO_HELM],
            Code::HookVolumeRecreated => {
                &["`ignoreDifferences` and `Prune=false` do not stop a hook from being deleted."]
            }
            Code::SelfHealRotatesSecrets => &["With only self-heal off, the next commit still rotates them."],
            Code::IgnoreRuleIneffective => {
                &["A broader rule hides more of the diff, and changes nothing that is applied."]
            }
            Code::VaultSyncStale => &[
                "A sync does not make the controller reach the vault.",
                "Deleting the Secret loses the last good value, and nothing can fetch it again.",
            ],
            Code::VaultSecretMismatch => &["Editing the Secret by hand lasts until the next poll."],
            Code::SourceMissing => &[
                "A restart replaces working pods with ones that cannot start.",
                "Marking the reference optional starts the pods without the value.",
            ],
            Code::SecretContested | Code::SecretFlapping => {
                &["Deleting the Secret leaves both writers, which start over."]
            }
            Code::CredentialNewerThanVolume => {
                &[RESTART_SURVIVORS, SYNC_AGAIN, "Deleting the volume makes the new password work, and loses the data."]
            }
            Code::CertificateAuthorityReplaced => &[SYNC_AGAIN, RESTART_SURVIVORS],
            Code::RotationUnobservable => &["Opting in to restarts does nothing while no change can be seen."],
            Code::RestartStuck | Code::RolloutIncomplete => {
                &["Deleting the old pods removes the ones that work, and makes no new one ready."]
            }
            Code::RestartReverted => &["A marker that is set again is removed again."],
            Code::RestartHeld => &["Restarting by hand ends the hold and not its cause, so the new pods may not work."],
            Code::NotRestartable => &["Reloader's annotations meet the same obstacle."],
            Code::PodsRunOldConfig => &[
                "Waiting refreshes mounted files at most. Variables and `subPath` files are read when a container starts.",
                "A sync changes no pod template, so it replaces no pod.",
            ],
            Code::SurgeUnschedulable => &["Deleting the pending pod gives another that fits on no node."],
            Code::ReplicaDigestsDiverge | Code::MutableImageTag => {
                &["`imagePullPolicy: Always` gives each new pod whatever the tag means at that moment."]
            }
            Code::ImageSkew => &["A Job that succeeds proves nothing: old code succeeds too."],
            Code::RevisionUnconfirmed => &["A normal refresh reuses the cached render, and runs no hook."],
            Code::AnnotationInvalid | Code::RefreshOverdue => &[],
        }
    }
}
