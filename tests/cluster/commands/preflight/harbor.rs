//! Runs preflight on Harbor's real chart, which is not part of this repository.

use std::collections::BTreeSet;

use super::*;

#[test]
#[ignore = "needs a checkout of goharbor/harbor-helm: make test-harbor"]
fn ten_keys_in_five_secrets_drift_until_they_are_pinned() {
    let harbor = std::env::var("HARBOR_CHART").expect("run this test with `make test-harbor`");
    let found = preflight(&harbor, &["-o", "json"]).run().exits(1).json();
    let keys: Vec<_> = found.items("/findings").iter().filter(|found| found["code"] == "SecretRegenerated").collect();
    let secrets: BTreeSet<_> = keys.iter().map(|found| found.text("/object/name")).collect();
    assert_eq!((keys.len(), secrets.len()), (10, 5), "{:#?}", findings(&found));
    assert!(keys.iter().all(|found| !found.items("/stoppedBy").is_empty()), "{found:#}");

    let values = found["fix"]["values"].to_string();
    let pinned = preflight(&harbor, &["-o", "json", "-f", "-"]).run_with_input(values.as_bytes()).exits(0).json();
    assert_eq!(findings(&pinned), [""; 0]);
}
