//! Parses cert-manager's Certificate.

use jiff::Timestamp;

use crate::client::json::Json;
use crate::client::redact::redact;
use crate::model::{
    Advice, KeySet, Kind, LocalId, ProviderOutput, ProviderState, ProviderTraits, Refresh, SecretProvider,
};
use crate::observe::parse::meta::condition;
use crate::observe::parse::shape::{Shape, check_shape};

const MISSING: Advice = Advice {
    evidence: "The Certificate is Ready, although a running cert-manager notices a missing Secret at once.",
    fix: "Check that the cert-manager controller runs, and read its log.",
};

static CONTROLLER: ProviderTraits =
    ProviderTraits::new("cert-manager", "Check that the cert-manager controller runs", MISSING);

pub fn parse(json: &Json) -> Result<SecretProvider, String> {
    check_shape(json, &[("spec", Shape::Object), ("status.conditions", Shape::ListOfObjects)])?;
    let (spec, status) = (&json["spec"], &json["status"]);
    let output = spec["secretName"].non_empty().map(|name| ProviderOutput {
        target: LocalId::new(Kind::Secret, name),
        keys: KeySet::Named(vec!["tls.crt".into(), "tls.key".into()]),
        hash: None,
    });
    let renewal = status["renewalTime"].time().filter(|_| spec.at("renewal.policy").str() != "Disabled");
    Ok(SecretProvider {
        // Only some issuers give `ca.crt`, and the spec can ask for keystores.
        may_write_other_keys: true,
        refresh: renewal.map_or(Refresh::OnChange, Refresh::At),
        synced_generation: condition(json, "Ready")["observedGeneration"].int(),
        state: state(json),
        expires: status["notAfter"].time(),
        ..SecretProvider::new(&CONTROLLER, output)
    })
}

/// A Certificate stays Ready while its renewal fails or hangs, so `Issuing` is read first.
fn state(json: &Json) -> ProviderState {
    let (ready, issuing, status) = (condition(json, "Ready"), condition(json, "Issuing"), &json["status"]);
    let failing = |since: Option<Timestamp>, condition: &Json| ProviderState::Failing {
        since,
        message: redact(condition["message"].str(), |_| false),
    };
    let changed = |condition: &Json| condition["lastTransitionTime"].time();
    match (status["failedIssuanceAttempts"].count().unwrap_or(0), status["lastFailureTime"].time()) {
        _ if ready["reason"].str() == "IncorrectCertificate" => ProviderState::Refused,
        // Each attempt has a new time, so only the first says when the failures began.
        (2.., _) => failing(Some(Timestamp::UNIX_EPOCH), issuing),
        (_, Some(failed)) => failing(Some(failed), issuing),
        _ if ready["status"].str() == "False" => failing(changed(ready), ready),
        _ if issuing["status"].str() == "True" => failing(changed(issuing), issuing),
        _ if ready["status"].str() == "True" => ProviderState::Synced,
        _ => ProviderState::Unreported,
    }
}
