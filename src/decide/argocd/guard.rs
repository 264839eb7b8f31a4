//! Decides whether the chart's ValidatingAdmissionPolicy should refuse the syncs of an app.
//!
//! The interlock also refuses on a guess. The guard binds everyone, so it refuses only for harm that is proved.

use super::generated::evidence::{Certainty, certainty};
use super::generated::lookup::secret_id;
use super::generated::tracking::SecretHistories;
use super::interlock::{Interlock, hook_secrets_in_use, loses_volume, recreated, regenerated};
use crate::api::{Regeneration, text};
use crate::decide::checks::generated::ignore_rules::keeps_value;
use crate::decide::context::Context;
use crate::model::{Application, ConfigObject, Id, Kind, View};

const MAX_MESSAGE: usize = 2048;

/// The text for `status.unsafeSync`: what a sync would lose, and the way out. It completes "… because".
pub fn proved_harm<'a>(ctx: &Context<'a>, app: View<'a, Application>, secrets: &SecretHistories) -> Option<String> {
    let mut managed = ctx.managed(app);
    managed.retain(|(_, object)| is_current(ctx, &object.meta.id));
    let is_proved = |id: &Id, regeneration: &Regeneration| {
        let entry = managed.iter().find(|(_, object)| object.meta.id == *id).map(|(entry, _)| entry);
        entry.is_some_and(|entry| !entry.hook && (!entry.requires_pruning || !app.comparison_succeeded()))
            && certainty(ctx, app, id, regeneration.evidence) == Certainty::Proved
            && !survives_syncs(ctx, app, id, regeneration)
    };
    let regenerating =
        secrets.iter().filter_map(|(key, history)| Some((secret_id(key), history.regeneration.as_ref()?)));
    let regenerating =
        regenerating.filter(|(id, regeneration)| is_proved(id, regeneration)).map(|(id, _)| id).collect();

    let (volume, hooks) = (loses_volume(ctx, &managed), recreated(ctx, app, &hook_secrets_in_use(ctx, app, &managed)));
    let harms: Vec<Interlock> = [volume, hooks, regenerated(ctx, app, &regenerating)].into_iter().flatten().collect();
    let mut fixes: Vec<&str> = harms.iter().map(|harm| harm.fix.as_str()).collect();
    fixes.dedup_by(|later, earlier| earlier.starts_with(*later));
    let whys: Vec<&str> = harms.iter().map(|harm| harm.why.as_str()).collect();
    (!harms.is_empty()).then(|| text::clip(&format!("{}. {}", whys.join("; "), fixes.join(" ")), MAX_MESSAGE))
}

/// Whether the cached object and its users are up to date. After a failed watch they may not be.
fn is_current(ctx: &Context, object: &Id) -> bool {
    let users = [Kind::Deployment, Kind::StatefulSet].into_iter().filter(|it| !ctx.settings.selection.ignores(*it));
    users.chain([object.kind]).all(|kind| ctx.store.is_known(kind, &object.namespace))
}

/// Whether ignore rules make each sync keep all generated values.
fn survives_syncs(ctx: &Context, app: View<Application>, id: &Id, regeneration: &Regeneration) -> bool {
    let keys = ctx.store.get::<ConfigObject>(id).into_iter().flat_map(|secret| &secret.facts.keys);
    let mut generated =
        keys.filter(|key| regeneration.keys.is_empty() || regeneration.keys.contains(&key.name)).peekable();
    generated.peek().is_some() && generated.all(|key| keeps_value(ctx, app, id, &key.name))
}
