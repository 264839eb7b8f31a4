//! One statement that `verify` checks and prints.

use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct Claim {
    pub name: ClaimName,
    pub result: ClaimResult,
    /// The confirmed fact, the fault, or how the claim could be checked.
    pub detail: String,
    /// An unchecked claim for which nothing else speaks, so that it fails even without `--strict`.
    #[serde(skip)]
    pub is_required: bool,
    /// Only a commit, a person or another flag can make the claim hold.
    #[serde(skip)]
    pub is_final: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ClaimName {
    Synced,
    Revision,
    Hydration,
    Health,
    Render,
    Hooks,
    Rollout,
    Image,
    Jobs,
    Config,
    /// The operator's own checks ran.
    Checks,
    Stable,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ClaimResult {
    Holds,
    Fails,
    Unchecked,
}

impl ClaimName {
    fn claim(self, result: ClaimResult, detail: impl Into<String>) -> Claim {
        Claim { name: self, result, detail: detail.into(), is_required: false, is_final: false }
    }

    pub fn holds(self, fact: impl Into<String>) -> Claim {
        self.claim(ClaimResult::Holds, fact)
    }

    pub fn fails(self, fault: impl Into<String>) -> Claim {
        self.claim(ClaimResult::Fails, fault)
    }

    pub fn unchecked(self, why: impl Into<String>) -> Claim {
        self.claim(ClaimResult::Unchecked, why)
    }

    /// `faults`, or if there are none, a claim that holds.
    pub fn holds_unless(self, faults: Vec<Claim>, fact: impl Into<String>) -> Vec<Claim> {
        if faults.is_empty() { vec![self.holds(fact)] } else { faults }
    }
}

impl Claim {
    pub fn final_if(self, is_final: bool) -> Self {
        Self { is_final, ..self }
    }

    pub fn required_if(self, is_required: bool) -> Self {
        Self { is_required, ..self }
    }

    pub fn blocks(&self, strict: bool) -> bool {
        self.result == ClaimResult::Fails || (self.result == ClaimResult::Unchecked && (strict || self.is_required))
    }
}
