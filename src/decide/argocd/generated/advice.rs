//! The words that these findings share.

use jiff::Timestamp;
use serde_json::json;

use super::history::OTHER_KEYS;
use crate::api::annotations::RENDER_STABLE;
use crate::api::text;
use crate::config::ClusterFlags;
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::workload::consumers::volumes;
use crate::model::{Application, Meta, Name, View, Workload};

/// What a new value would hit.
pub fn impact<'a>(ctx: &Context<'a>, users: &[View<'a, Workload>]) -> Vec<String> {
    let (names, kept) = (users.iter().map(|user| user.id().local()), volumes(ctx, users, Timestamp::MAX));
    let workloads = format!("New values reach {} as their pods restart.", text::list(names));
    let data = format!("Data set up with the present values stays in {}.", text::list(&kept));
    [(!users.is_empty()).then_some(workloads), (!kept.is_empty()).then_some(data)].into_iter().flatten().collect()
}

/// "key a", "keys a and b".
pub fn keys(keys: &[Name]) -> String {
    let names = keys.iter().map(|key| if key == OTHER_KEYS { "others" } else { key });
    format!("key{} {}", if keys.len() == 1 { "" } else { "s" }, text::list(names))
}

pub fn real_fix(pin_command: &Command) -> String {
    format!(
        "Do not sync or hard-refresh yet. Keep the working values in a secret manager, deliver them under new Secret \
         names, and set the chart's `existingSecret` and CA values to those. `{pin_command}` finds the original values \
         and prepares that."
    )
}

pub fn render_stable_hint(ctx: &Context, app: View<Application>) -> String {
    let how = match &app.application_set {
        Some(set) => format!("set {RENDER_STABLE}: \"true\" in the template of ApplicationSet {set}"),
        None => format!("run `{}`", mark_render_stable(&ctx.settings.clusters, app.meta)),
    };
    format!("If `syncproof preflight` finds the render stable, {how}.")
}

pub fn mark_render_stable(flags: &ClusterFlags, app: &Meta) -> Command {
    Command::kubectl(flags, "annotate", app).setting(RENDER_STABLE, "true")
}

pub fn auto_sync_off(flags: &ClusterFlags, app: &Meta) -> Command {
    Command::kubectl(flags, "patch", app).merging(&json!({ "spec": { "syncPolicy": { "automated": null } } }))
}
