//! The well-known reasons for which the API server or Argo CD refuses an object, and the safe cure for each.
//!
//! The table is matched before a message is redacted, so it is here and not with the checks. The cluster tests get the
//! API server's wording from a real one.

#[derive(Debug, PartialEq)]
pub struct Refusal {
    /// The object's kind, or empty for any.
    kind: &'static str,
    /// The message has each of these. `|` separates wordings of different versions.
    phrases: &'static [&'static str],
    /// Completes "… is refused because".
    pub cause: &'static str,
    /// `COMMAND` stands for the command of `step`.
    pub cure: &'static str,
    pub step: Option<RefusalStep>,
    /// A retry may succeed, so the refusal counts only once the sync has ended.
    pub may_pass: bool,
}

/// A command that the cure runs on the refused object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RefusalStep {
    Delete,
    DeleteKeepingPods,
    ClearRollingUpdate,
    CreateNamespace,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorClass {
    Known(&'static Refusal),
    /// The error passes by itself, or another finding explains it.
    Ignored,
    Unknown,
}

const IGNORED: [&str; 12] = [
    "must be specified for an update",
    "the object has been modified",
    "Operation cannot be fulfilled",
    "unable to return a response in the time allotted",
    "currently unable to handle the request",
    "context deadline exceeded",
    "context canceled",
    "timed out",
    "timeout",
    "Timeout",
    "leader changed",
    "oo many requests",
];

const fn row(kind: &'static str, phrases: &'static [&'static str], cause: &'static str, cure: &'static str) -> Refusal {
    Refusal { kind, phrases, cause, cure, step: None, may_pass: false }
}

impl Refusal {
    const fn with(self, step: RefusalStep) -> Self {
        Self { step: Some(step), ..self }
    }
}

const IMMUTABLE: &str = "field is immutable|may not change once set";
const FIXED_IN_STATEFUL_SET: &str = "updates to statefulset spec for fields other than|field is immutable";
pub const SELECTOR_CURE: &str = "Restore the earlier selector in Git. If the new one is needed, give the workload a new name, and prune the old \
    one when the new one is ready. Do not force the sync: that stops all pods at once.";

/// The first row that matches applies.
static REFUSALS: &[Refusal] = &[
    // A policy's own message can contain any of the later phrases.
    row(
        "",
        &["admission webhook|AdmissionPolicy", "denied the request|denied request"],
        "an admission policy denies it",
        "Change the manifest in Git to satisfy the policy, or ask the policy's owner for an exception. Do not force the \
         sync: the object would be deleted, and its creation denied.",
    ),
    Refusal {
        may_pass: true,
        ..row(
            "",
            &["failed calling webhook"],
            "an admission webhook cannot be called",
            "Repair the pods, the Service or the certificate of the webhook that the error names.",
        )
    },
    row(
        "",
        &["metadata.annotations: Too long"],
        "it is too large for the last-applied annotation of a client-side apply",
        "Give it the annotation `argocd.argoproj.io/sync-options: ServerSideApply=true` in Git, or give the app that sync \
         option. Do not delete or replace it.",
    ),
    row(
        "Job",
        &["field is immutable"],
        "the template of a Job cannot change",
        "If the Job should run for each change, make it a hook with the delete policy BeforeHookCreation. To run it again \
         once, wait until it has finished and run `COMMAND`.",
    )
    .with(RefusalStep::Delete),
    row(
        "",
        &["spec.selector: Invalid value", IMMUTABLE],
        "its selector cannot change",
        SELECTOR_CURE,
    ),
    row(
        "StatefulSet",
        &[FIXED_IN_STATEFUL_SET, "is invalid: ["],
        "it has several errors, one of them in a field that cannot change",
        "Fix each error in Git. Do not delete it or force the sync: its creation could be refused too.",
    ),
    row(
        "StatefulSet",
        &[FIXED_IN_STATEFUL_SET],
        "a field that cannot change differs, such as one in volumeClaimTemplates",
        "Undo that change in Git. Or, if the selector stays the same, run `COMMAND` once, which keeps the pods and their \
         claims. Existing claims keep their size. Do not force the sync, and Replace=true does not help.",
    )
    .with(RefusalStep::DeleteKeepingPods),
    row(
        "PersistentVolumeClaim",
        &["can not be less than"],
        "a claim cannot shrink",
        "Set the size in Git to that of the live claim. Do not force the sync or delete the claim: that loses its data.",
    ),
    row(
        "PersistentVolumeClaim",
        &["only dynamically provisioned pvc can be resized"],
        "its storage class does not allow a resize",
        "Restore the size in Git, or set allowVolumeExpansion on the storage class. Do not force the sync or delete the \
         claim: that loses its data.",
    ),
    row(
        "PersistentVolumeClaim",
        &["spec is immutable after creation"],
        "only the size of a claim can change",
        "Give the claim in Git the storage class, access modes and volume name of the live one, and do not use \
         Replace=true for it. Do not force the sync or delete the claim: that loses its data.",
    ),
    row(
        "Service",
        &["spec.clusterIP", IMMUTABLE],
        "the cluster IP of a Service cannot change",
        "Remove clusterIP from the manifest in Git. To switch to or from a headless Service, give it a new name. Do not \
         force the sync: the Service would get new addresses.",
    ),
    row(
        "",
        &["provided port is already allocated"],
        "another Service has that node port",
        "Choose another nodePort in Git, or remove the field.",
    ),
    row(
        "",
        &["field is immutable when `immutable` is set"],
        "it is marked immutable",
        "Give it a new name in Git, and make the workloads use that name.",
    ),
    row(
        "",
        &["cannot change roleRef"],
        "the role of a binding cannot change",
        "Give the binding a new name in Git, and prune the old one.",
    ),
    row(
        "StorageClass",
        &["updates to|field is immutable"],
        "the settings of a storage class cannot change",
        "Run `COMMAND`, so that the sync creates it again. Existing volumes keep their data and their settings.",
    )
    .with(RefusalStep::Delete),
    row(
        "Deployment",
        &["spec.strategy.rollingUpdate: Forbidden"],
        "it has rollingUpdate settings and the strategy Recreate",
        "Remove rollingUpdate from the manifest in Git if it is there, and from the live object with `COMMAND`.",
    )
    .with(RefusalStep::ClearRollingUpdate),
    row(
        "",
        &["may not specify more than 1|may not be specified when `value` is not empty"],
        "it would have two fields that exclude each other",
        "If the render has both, remove one in Git. Otherwise the live object has kept the old one, so remove that from \
         the live object. Do not force the sync.",
    ),
    row(
        "",
        &[IMMUTABLE],
        "it changes a field that is immutable",
        "Undo the change of that field in Git, or give the object a new name. Do not force the sync before you know what \
         deleting the object would lose.",
    ),
    row(
        "",
        &["could not find version"],
        "the cluster does not serve its API version",
        "Change its apiVersion in Git to one that the cluster serves, or upgrade the CRD.",
    ),
    row(
        "",
        &["Kubernetes API could not find|no matches for kind|could not find the requested resource"],
        "the cluster does not know its kind",
        "Install the CRD first, in an earlier sync wave or in another app. If the kind is built in, change its apiVersion \
         to one that the cluster still serves.",
    ),
    row(
        "",
        &["because it is being terminated"],
        "its namespace is being deleted",
        "Wait until the namespace is gone. Its conditions say what keeps it. Do not remove its finalizers.",
    ),
    row(
        "",
        &["namespaces \"", "\" not found"],
        "its namespace does not exist",
        "Add the Namespace to Git, or run `COMMAND`. CreateNamespace=true creates only the app's destination namespace.",
    )
    .with(RefusalStep::CreateNamespace),
    row(
        "",
        &["is not permitted in project"],
        "the app's AppProject does not permit it",
        "Allow that kind or namespace in the AppProject, or remove the object from the app.",
    ),
    row(
        "",
        &["exceeded quota"],
        "a ResourceQuota of its namespace is used up",
        "Raise the quota, or ask for less in Git.",
    ),
    row(
        "",
        &["is forbidden: User|attempting to grant RBAC permissions"],
        "Argo CD's account lacks a permission",
        "Grant the account the permission that the error names, and no more.",
    ),
    row(
        "",
        &["field not declared in schema|unknown field"],
        "it has a field that the cluster does not know",
        "Correct the field's name or place in Git, or upgrade the CRD. With Validate=false the field would be dropped.",
    ),
    row(
        "",
        &["cannot unmarshal|expected string, got"],
        "a field has the wrong type",
        "Correct the value in Git. A number or a boolean in a label, an annotation or a variable needs quotes.",
    ),
    row(
        "",
        &["Duplicate value|duplicate entries for key"],
        "a list has the same entry twice",
        "Remove the second entry in Git. If the render has only one, the live object has kept the other, so remove that.",
    ),
    row(
        "",
        &["Too long: m|request is too large|Request entity too large"],
        "it, or one of its fields, is too large",
        "Shorten or split it in Git.",
    ),
];

/// `message` is the error with which an object of `kind` was refused.
pub fn classify_error(kind: &str, message: &str) -> ErrorClass {
    let has = |wordings: &&str| wordings.split('|').any(|wording| message.contains(wording));
    let known = REFUSALS.iter().find(|it| (it.kind.is_empty() || it.kind == kind) && it.phrases.iter().all(has));
    match known {
        _ if message.contains(IGNORED[0]) => ErrorClass::Ignored,
        Some(refusal) => ErrorClass::Known(refusal),
        // A manifest can have a field such as `timeoutSeconds`, which a validation error then names.
        None if IGNORED.iter().any(has) && !message.contains(" is invalid: ") => ErrorClass::Ignored,
        None => ErrorClass::Unknown,
    }
}
