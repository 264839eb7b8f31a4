//! Parses the Vault Secrets Operator's VaultStaticSecret, VaultDynamicSecret and VaultPKISecret.

use jiff::Timestamp;

use crate::client::json::Json;
use crate::client::redact::redact;
use crate::model::{
    Advice, KeySet, Kind, LocalId, Meta, ProviderOutput, ProviderState, ProviderTraits, Refresh, SecretProvider,
};
use crate::observe::parse::meta::condition;
use crate::observe::parse::shape::{Shape, check_shape};

const MISSING: Advice = Advice {
    evidence: "The Vault Secrets Operator creates the Secret only if spec.destination.create is true.",
    fix: "Set spec.destination.create to true in Git. If it is true already, read the operator's log.",
};

// No annotation is offered for a refresh, because for dynamic secrets that issues new credentials.
static CONTROLLER: ProviderTraits = ProviderTraits {
    fails_silently: true,
    ..ProviderTraits::new(
        "the Vault Secrets Operator",
        "Check that the Vault Secrets Operator runs and can log in, and that the Secret exists unless \
         spec.destination.create is true",
        MISSING,
    )
};

pub fn parse(meta: &Meta, json: &Json) -> Result<SecretProvider, String> {
    let shape =
        [("spec", Shape::Object), ("spec.destination", Shape::Object), ("status.conditions", Shape::ListOfObjects)];
    check_shape(json, &shape)?;
    let (spec, status, ready) = (&json["spec"], &json["status"], health(json));
    let output = spec.at("destination.name").non_empty().map(|name| ProviderOutput {
        target: LocalId::new(Kind::Secret, name),
        keys: KeySet::Named(Vec::new()),
        hash: None,
    });
    let target = |target: &Json| {
        let kind = target["kind"].str().trim_start_matches("argo.").parse().ok()?;
        Some(LocalId::new(kind, target["name"].non_empty()?))
    };
    // Without HMACs the operator cannot tell that the data changed, and restarts nothing.
    let targets = if spec["hmacSecretData"] == Json::Bool(false) { &[] } else { spec["rolloutRestartTargets"].items() };
    let generation = status["lastGeneration"].int().filter(|generation| *generation > 0);
    let (due, expires) = deadlines(status);
    Ok(SecretProvider {
        may_write_other_keys: true,
        refresh: due.map_or(Refresh::Unknown, Refresh::At),
        last_success: ready["lastTransitionTime"].time().filter(|_| ready["status"].str() == "True"),
        synced_generation: generation,
        state: match ready["status"].str() {
            // Each status write gives the conditions a new time, so they do not say when a failure began.
            "False" => ProviderState::Failing { since: None, message: error(json, meta) },
            "" if generation.is_none() => ProviderState::Unreported,
            _ => ProviderState::Synced,
        },
        expires,
        restarts: targets.iter().filter_map(target).collect(),
        ..SecretProvider::new(&CONTROLLER, output)
    })
}

/// The most reliable condition that this version of the operator writes. `SecretSynced` can stay False after a
/// recovery, and versions before 1.0 write no conditions.
fn health<'j, 'a>(json: &'j Json<'a>) -> &'j Json<'a> {
    let mut conditions = ["Ready", "Healthy", "SecretSynced"].into_iter().map(|type_| condition(json, type_));
    conditions.find(|condition| condition.exists()).unwrap_or(&Json::Null)
}

/// Only `SecretSynced` has the error. The text before it has a delay that differs at each retry.
fn error(json: &Json, meta: &Meta) -> Box<str> {
    let synced = condition(json, "SecretSynced");
    let message = if synced["status"].str() == "False" { synced["message"].str() } else { "it is not ready" };
    redact(message.split_once("err=").map_or(message, |(_, error)| error), |word| word == meta.id.name)
}

/// When the value must have been renewed, and when it stops working. A static secret has neither.
fn deadlines(status: &Json) -> (Option<Timestamp>, Option<Timestamp>) {
    let end = |start: &str, seconds: &str| {
        let [start, seconds] = [start, seconds].map(|path| status.at(path).count().filter(|number| *number > 0));
        Timestamp::from_second(i64::from(start?) + i64::from(seconds?)).ok()
    };
    let certificate = status["expiration"].count().filter(|at| *at > 0).map(i64::from);
    let expires =
        end("lastRenewalTime", "secretLease.duration").or(certificate.and_then(|at| Timestamp::from_second(at).ok()));
    (end("staticCredsMetaData.lastVaultRotation", "staticCredsMetaData.rotationPeriod").or(expires), expires)
}
