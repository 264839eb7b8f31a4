//! `HookSecretRecreated`, by each spelling of a hook and of its delete policy.

use super::support::*;

fn fires(annotations: &[(&str, &str)]) -> bool {
    let hook = annotations.iter().fold(secret("db", &[("k", "v")]), |hook, (key, value)| hook.annotated(key, value));
    let world = World::settled(&[], [hook, deployment("web").env_from("db"), application("shop", &["/Secret/db"])]);
    world.codes("Application/shop").contains(&Code::HookSecretRecreated)
}

#[test]
fn it_fires_where_a_sync_deletes_the_secret() {
    const INSTALL: (&str, &str) = ("helm.sh/hook", "pre-install, pre-upgrade");
    assert!(fires(&[INSTALL]));
    assert!(fires(&[INSTALL, ("helm.sh/hook-delete-policy", "never")]));
    assert!(fires(&[INSTALL, ("helm.sh/resource-policy", "keep")]));
    assert!(fires(&[
        ("argocd.argoproj.io/hook", "PostSync"),
        ("argocd.argoproj.io/hook-delete-policy", "HookFailed,BeforeHookCreation")
    ]));

    assert!(!fires(&[]));
    assert!(!fires(&[("helm.sh/hook", "test")]));
    assert!(!fires(&[INSTALL, ("helm.sh/hook-delete-policy", "hook-failed")]));
    assert!(!fires(&[INSTALL, ("argocd.argoproj.io/hook", "Skip")]));
}
