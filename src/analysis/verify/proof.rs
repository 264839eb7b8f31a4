//! Checks everything that must be true before a rollout counts as done. Does no I/O and does not read the clock.

use std::collections::BTreeMap;

use super::claim::{Claim, ClaimName, ClaimResult};
use super::evidence::Evidence;
use super::expected::Expected;
use super::images::ImageClaims;
use super::render::RenderClaims;
use super::sync;
use super::workloads::{Unprovable, Workloads};
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::config::Repair;
use crate::decide::argocd::repair::asks_for;
use crate::decide::checks::skew::deleted_hooks;
use crate::model::{Application, Id, View};

#[derive(Default)]
pub struct Proof {
    pub claims: Vec<Claim>,
    /// The claim about configuration fails, and the operator may be about to say that no value changed.
    pub awaits_operator: bool,
    /// How often the containers of each running pod have restarted.
    restarts: BTreeMap<Id, u32>,
}

impl Proof {
    pub fn of<'a>(
        snapshot: &'a EvaluatedSnapshot,
        app: View<'a, Application>,
        expected: &'a Expected,
        evidence: &'a Evidence,
    ) -> Result<Self, Unprovable> {
        let workloads = Workloads::of(snapshot, app)?;
        let images = ImageClaims::of(&expected.images, &workloads, &deleted_hooks(&snapshot.ctx(), app));
        let mut claims = sync::claims(app, expected, evidence);
        claims.extend(sync::health(app, !workloads.all.is_empty() || !workloads.bare_pods.is_empty()));
        claims.extend(RenderClaims { snapshot, app, expected, evidence }.claims());
        claims.extend(workloads.rollouts());
        claims.extend(images.claims);
        claims.extend(workloads.jobs(|finding| images.named.contains(&finding.object)));
        if expected.ignore_config {
            claims.push(
                ClaimName::Config
                    .unchecked("Leave out --ignore-config to check for pods with old configuration.")
                    .final_if(true),
            );
        } else {
            claims.extend(workloads.config()?);
        }

        // A fault of the release before the expected one may be gone once that arrives.
        let has_arrived = match expected.revisions.is_empty() {
            true => images.have_arrived,
            false => expected.is_reached(&app, evidence.checkout.as_ref()),
        };
        let may_be_repaired = [Repair::HardRefresh, Repair::RunHooks].into_iter().any(|repair| asks_for(app, repair));
        for claim in &mut claims {
            claim.is_final &= !(may_be_repaired && [ClaimName::Image, ClaimName::Jobs].contains(&claim.name));
            claim.is_final &= has_arrived && (claim.name == ClaimName::Synced || sync::is_at_rest(app));
        }
        let restarts =
            workloads.pods().map(|pod| (pod.id().clone(), pod.containers.iter().map(|it| it.restarts).sum()));
        let awaits_operator = !expected.ignore_config && workloads.awaits_operator();
        Ok(Self { claims, awaits_operator, restarts: restarts.collect() })
    }

    pub fn failing(claim: Claim) -> Self {
        Self { claims: vec![claim], ..Self::default() }
    }

    pub fn is_proven(&self) -> bool {
        self.claims.iter().all(|claim| claim.result == ClaimResult::Holds)
    }

    /// The claims that keep `verify` from exiting 0.
    pub fn blocking(&self, strict: bool) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(move |claim| claim.blocks(strict))
    }

    pub fn cannot_get_better(&self, strict: bool) -> bool {
        self.claims.iter().any(|claim| claim.is_final && (strict || claim.result == ClaimResult::Fails))
    }

    /// A pod that has restarted a container since `earlier`. It may have been ready at both times.
    pub fn restarted_since(&self, earlier: &Proof) -> Option<&Id> {
        let has_restarted = |(pod, count): &(&Id, &u32)| earlier.restarts.get(pod).is_some_and(|before| before < count);
        self.restarts.iter().find(has_restarted).map(|(pod, _)| pod)
    }
}
