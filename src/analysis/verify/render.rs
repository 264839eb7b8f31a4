//! The claims that Argo CD's render is fresh, and that its hooks have run. Neither follows from Synced.

use super::claim::{Claim, ClaimName, ClaimResult};
use super::evidence::Evidence;
use super::expected::Expected;
use super::images::identifies_build;
use super::sync::{is_at_rest, mended_sync};
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::{Code, Finding, text};
use crate::config::Repair;
use crate::decide::argocd::repair::asks_for;
use crate::decide::argocd::skipped_hooks::rolled_out_without_hooks;
use crate::decide::argocd::sync::{last_full_sync, revisions};
use crate::decide::checks::renders::{hook_changed, render_stale};
use crate::model::{Application, GENERATE_PATHS, View};
use crate::render::synced::RenderComparison;

pub struct RenderClaims<'a> {
    pub snapshot: &'a EvaluatedSnapshot,
    pub app: View<'a, Application>,
    pub expected: &'a Expected,
    pub evidence: &'a Evidence,
}

impl RenderClaims<'_> {
    pub fn claims(&self) -> [Claim; 2] {
        let (comparison, how) = match self.evidence.checkout.as_ref().map(|checkout| &checkout.render) {
            Some(Some(Ok(comparison))) => (Some(comparison), String::new()),
            Some(Some(Err(why))) => (None, format!("--repo could not render the app: {}.", why.trim_end_matches('.'))),
            Some(None) => {
                let waits = "--repo renders the app once it is Synced at the expected revision.";
                return [ClaimName::Render, ClaimName::Hooks].map(|name| name.unchecked(waits).required_if(true));
            }
            None => (None, "Pass --repo with a checkout to check that.".into()),
        };
        let render = self.render(comparison, &how);
        // No sync makes an unchecked render hold.
        let is_final = render.is_final || render.result == ClaimResult::Unchecked;
        [render.final_if(is_final), self.hooks(comparison, &how)]
    }

    /// The operator's or the snapshot's own finding. Muting a finding does not make its claim hold.
    fn reported(&self, code: Code) -> Option<Finding> {
        self.snapshot.reports.get(self.app.id())?.own_findings().find(|finding| finding.code == code).cloned()
    }

    fn failing(&self, name: ClaimName, finding: &Finding, repair: Repair) -> Claim {
        let others = finding.evidence.iter().map(|line| format!(" {line}")).collect::<String>();
        let detail = format!("{}: {}{others} {}", finding.code, finding.message, finding.fix);
        name.fails(detail).final_if(is_at_rest(self.app) && !asks_for(self.app, repair))
    }

    fn is_fully_synced(&self) -> bool {
        last_full_sync(&self.app).is_some_and(|sync| *sync.target == self.app.compared)
    }

    fn render(&self, comparison: Option<&RenderComparison>, how: &str) -> Claim {
        let (app, name, at) = (self.app, ClaimName::Render, revisions(&self.app.compared));
        let is_refreshed = self.evidence.refreshed.as_ref() == Some(&app.compared);
        let stale = match comparison {
            Some(comparison) => render_stale(&self.snapshot.ctx(), app, &comparison.stale),
            None => self.reported(Code::RenderStale).filter(|_| !is_refreshed),
        };
        // A sync applies the cached render, and an image says nothing of the other fields. So neither is proof, but
        // each is enough for an exit status of 0.
        let has_support = self.is_fully_synced()
            || mended_sync(&app).is_some_and(|sync| sync.is_full_sync())
            || comparison.is_some_and(|comparison| comparison.is_as_last_synced)
            || self.expected.images.iter().any(|image| identifies_build(image));
        match (stale, comparison) {
            (Some(finding), _) => self.failing(name, &finding, Repair::HardRefresh),
            (_, Some(it)) if it.doubts.is_empty() => name.holds(format!(
                "A fresh render of {at} matches the cluster, in {}.",
                text::count(it.objects, "object")
            )),
            _ if is_refreshed => name.holds(format!("A hard refresh rendered {at} again.")),
            (_, Some(it)) => {
                let doubts = text::list(&it.doubts);
                name.unchecked(format!("{doubts}. Pass --hard-refresh to rule out a stale render."))
                    .required_if(!has_support)
            }
            _ if has_support => {
                name.unchecked(format!("Argo CD's render of {at} may be stale. {how} Or pass --hard-refresh."))
            }
            _ => {
                let or = "Or pass --hard-refresh, or --image with a tag that identifies one build.";
                let text = format!("No full sync has deployed {at}, so the render may be stale. {how} {or}");
                name.unchecked(text).required_if(true)
            }
        }
    }

    fn hooks(&self, comparison: Option<&RenderComparison>, how: &str) -> Claim {
        let (app, name, at, ctx) = (self.app, ClaimName::Hooks, revisions(&self.app.compared), self.snapshot.ctx());
        let changed = comparison.and_then(|comparison| hook_changed(&ctx, app, &comparison.hooks.pending));
        if let Some(finding) = changed.or_else(|| self.reported(Code::HookPending)) {
            return self.failing(name, &finding, Repair::RunHooks);
        }
        let skipped = text::list(rolled_out_without_hooks(&ctx, app).iter().map(|workload| workload.id().local()));
        let has_hooks = app.resources.iter().any(|entry| entry.hook);
        match comparison {
            Some(it) if it.hook_count == 0 => name.holds(format!("{at} has no hooks.")),
            Some(_) if !skipped.is_empty() => {
                let text = format!("{}: The last sync rolled out {skipped} and ran no hooks.", Code::HookPending);
                name.fails(format!("{text} Start a full sync with `syncproof sync`.")).final_if(true)
            }
            Some(it) if !it.perhaps_stale_hooks.is_empty() => {
                let hooks = text::list(it.perhaps_stale_hooks.iter().map(|hook| hook.local()));
                name.unchecked(format!(
                    "{hooks} changed in a commit outside {GENERATE_PATHS}, so the last sync may have run the old hook. \
                     Add the hook's files to that annotation, and run `syncproof refresh` and `syncproof sync`."
                ))
            }
            Some(it) if it.hooks.unknown.is_empty() => {
                name.holds(format!("Each hook has run as {at} has it, {} in all.", it.hook_count))
            }
            Some(it) => {
                let unknown = text::list(it.hooks.unknown.iter().map(|hook| hook.local()));
                name.unchecked(format!(
                    "Nothing shows how {unknown} last ran. After a full sync, --repo can check that."
                ))
            }
            None if !skipped.is_empty() => name
                .unchecked(format!("The last sync rolled out {skipped} and ran no hooks, if the app has any. {how}")),
            None if !self.is_fully_synced() => {
                name.unchecked(format!("No full sync has run at {at}, so a changed hook may not have run. {how}"))
            }
            None if has_hooks && app.meta.annotations.get(GENERATE_PATHS).is_some() => {
                name.unchecked(format!("A full sync of {at} ran the hooks, but perhaps from an earlier render. {how}"))
            }
            None => name.holds(format!("A full sync of {at} ran its hooks.")),
        }
    }
}
