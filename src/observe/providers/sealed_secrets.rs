//! Parses a SealedSecret.

use std::collections::BTreeSet;

use crate::client::json::Json;
use crate::client::redact::redact;
use crate::model::{
    Advice, KeySet, Kind, LocalId, Meta, ProviderOutput, ProviderState, ProviderTraits, Refresh, SecretProvider,
};
use crate::observe::parse::meta::condition;
use crate::observe::parse::shape::{Shape, check_shape};

const MISSING: Advice = Advice {
    evidence: "The SealedSecret is Synced, but its controller does not undo an edit of the Secret.",
    fix: "Restart the Sealed Secrets controller, which then writes each Secret again.",
};

static CONTROLLER: ProviderTraits =
    ProviderTraits::new("Sealed Secrets", "Check that the Sealed Secrets controller runs", MISSING);

pub fn parse(meta: &Meta, json: &Json) -> Result<SecretProvider, String> {
    let shape =
        [("spec", Shape::Object), ("spec.encryptedData", Shape::Object), ("status.conditions", Shape::ListOfObjects)];
    check_shape(json, &shape)?;
    let (spec, synced) = (&json["spec"], condition(json, "Synced"));
    let entries = spec["encryptedData"].entries().chain(spec.at("template.data").entries());
    let keys: BTreeSet<&str> = entries.map(|(key, _)| key).collect();
    let output = ProviderOutput {
        target: LocalId::new(Kind::Secret, &meta.id.name),
        keys: KeySet::Named(keys.into_iter().map(Into::into).collect()),
        hash: None,
    };
    Ok(SecretProvider {
        // The deprecated `spec.data` seals a whole Secret.
        may_write_other_keys: spec["data"].exists(),
        refresh: Refresh::OnChange,
        synced_generation: json.at("status.observedGeneration").int(),
        state: match synced["status"].str() {
            "True" => ProviderState::Synced,
            "False" => ProviderState::Failing {
                since: synced["lastTransitionTime"].time(),
                message: redact(synced["message"].str(), |word| word == meta.id.name),
            },
            _ => ProviderState::Unreported,
        },
        ..SecretProvider::new(&CONTROLLER, [output])
    })
}
