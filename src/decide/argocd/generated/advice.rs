//! Text and commands that the findings about generated Secrets share.

use jiff::Timestamp;
use serde_json::json;

use super::lookup::OTHER_KEYS;
use crate::api::annotations::RENDER_STABLE;
use crate::api::text;
use crate::config::ClusterFlags;
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::workload::consumers::volumes;
use crate::model::{Application, Meta, Name, View, Workload};

/// Evidence lines that name the workloads and volumes that new values would affect.
pub fn impact<'a>(ctx: &Context<'a>, users: &[View<'a, Workload>]) -> Vec<String> {
    let mut lines = Vec::new();
    if !users.is_empty() {
        let names = users.iter().map(|user| user.id().local());
        lines.push(format!("New values reach {} as their pods restart.", text::list(names)));
    }
    let volumes = volumes(ctx, users, Timestamp::MAX);
    if !volumes.is_empty() {
        lines.push(format!("Data that was set up with the current values stays in {}.", text::list(&volumes)));
    }
    lines
}

/// "key a", "keys a and b".
pub fn keys(keys: &[Name]) -> String {
    let names = keys.iter().map(|key| if key == OTHER_KEYS { "others" } else { key });
    format!("key{} {}", if keys.len() == 1 { "" } else { "s" }, text::list(names))
}

pub fn permanent_fix(pin_command: &Command) -> String {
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
