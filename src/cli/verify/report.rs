//! Prints the result of `verify`.

use jiff::SignedDuration;
use serde_json::json;

use crate::analysis::verify::claim::ClaimResult;
use crate::analysis::verify::proof::Proof;
use crate::api::text;
use crate::cli::exit::{Exit, Failure};
use crate::cli::output;
use crate::cli::text_output::{BAD, BOLD, GOOD, TextOutput};
use crate::model::Id;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn show(proof: &Proof, app: &Id, format: Format, strict: bool, timeout: SignedDuration) -> Result<Exit, Failure> {
    let exit = if proof.blocking(strict).next().is_none() { Exit::Fine } else { Exit::NotFine };
    if format == Format::Json {
        return output::json(&json!({ "proven": proof.is_proven(), "claims": proof.claims })).map(|()| exit);
    }
    let mut out = TextOutput::new();
    for claim in &proof.claims {
        let mark = match claim.result {
            ClaimResult::Holds => "✓ ",
            ClaimResult::Fails => "✗ ",
            ClaimResult::Unchecked => "? ",
        };
        out.paragraph(mark, &claim.detail);
    }
    let unchecked = proof.claims.iter().filter(|claim| claim.result == ClaimResult::Unchecked).count();
    let (style, conclusion) = match exit {
        Exit::Fine if unchecked == 0 => (GOOD, format!("{app} is proven.")),
        Exit::Fine => (
            BOLD,
            format!(
                "No claim about {app} fails, with {} unchecked. --strict would fail.",
                text::count(unchecked, "claim")
            ),
        ),
        Exit::NotFine if proof.cannot_get_better(strict) => {
            (BAD, format!("{app} is not proven, and waiting cannot change that."))
        }
        Exit::NotFine if timeout.is_zero() => (BAD, format!("{app} is not proven.")),
        Exit::NotFine => (BAD, format!("{app} is not proven after {}.", text::duration(timeout))),
    };
    out.gap();
    out.line([(style, &conclusion)]);
    out.show().map(|()| exit)
}
