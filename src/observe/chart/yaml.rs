//! YAML as leniently as Helm reads it, within limits, and with errors that quote nothing.

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Error, NonFiniteFloatPolicy};

const MAX_DEPTH: usize = 64;
const MAX_NODES: usize = 1_000_000;
const MAX_ALIASED_NODES: usize = 100_000;

/// The documents in `text`. An error completes "… cannot be read: ".
pub fn documents(text: &str) -> Result<Vec<Value>, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_events: 2 * MAX_NODES,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_NODES },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map(|at| format!("line {}: ", at.line())).unwrap_or_default();
        format!("{line}{}", cause(&error))
    })
}

fn cause(error: &Error) -> String {
    match error {
        Error::UnknownAnchor { .. } => "an alias names no anchor".into(),
        Error::Budget { .. }
        | Error::AliasError { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => {
            format!(
                "it is beyond the limit of {MAX_DEPTH} levels, {MAX_NODES} nodes, or {MAX_ALIASED_NODES} from aliases"
            )
        }
        _ => "it is not valid YAML; check the indentation, quotes and brackets".into(),
    }
}
