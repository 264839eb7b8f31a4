//! Text and commands that the findings about generated Secrets share.

use jiff::Timestamp;
use serde_json::json;

use super::lookup::OTHER_KEYS;
use super::origin::uses;
use crate::api::annotations::RENDER_STABLE;
use crate::api::{Code, text};
use crate::config::ClusterFlags;
use crate::decide::argocd::render_stable::{current_value, is_render_stable, is_version};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::workload::consumers::volumes;
use crate::model::{Application, Id, Meta, Name, Tool, View, Workload};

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
        "Do not sync or hard-refresh yet, and do not restart pods that work. Run `{pin_command}`: it finds the \
         original values, and prints the steps that move them to a secret manager for the chart to use."
    )
}

pub fn render_stable_hint(ctx: &Context, app: View<Application>) -> String {
    let outdated = app.meta.annotations.list(RENDER_STABLE).any(is_version) && !is_render_stable(ctx, app);
    let note = if outdated {
        format!("{RENDER_STABLE} does not list the version that the app renders now. ")
    } else {
        String::new()
    };
    let test = match uses(&app, &[Tool::Plugin]) {
        true => "the plugin generates no value",
        false => "`syncproof preflight` finds the render stable",
    };
    format!("{note}If {test}, {}.", how_to_vouch(ctx, app))
}

/// For an app whose new values may be a rotation.
pub fn rotation_hint(ctx: &Context, app: View<Application>) -> String {
    format!(
        "If the new values are a rotation in a vault, and nothing in the render generates values, {}.",
        how_to_vouch(ctx, app)
    )
}

fn how_to_vouch(ctx: &Context, app: View<Application>) -> String {
    let value = current_value(ctx, app);
    match &app.application_set {
        Some(set) => format!("set {RENDER_STABLE}: \"{value}\" in the template of ApplicationSet {set}"),
        None => format!("run `{}`", mark_render_stable(&ctx.settings.clusters, app.meta, &value)),
    }
}

pub fn mark_render_stable(flags: &ClusterFlags, app: &Meta, value: &str) -> Command {
    Command::kubectl(flags, "annotate", app).setting(RENDER_STABLE, value)
}

/// Replaces the advice to restart or revert, for a workload that uses `secret`.
pub fn keep_old_pods(secret: &Id) -> String {
    format!(
        "Do not restart the pods that still work, and do not revert yet: new pods crash since a sync wrote {}. Follow \
         the fix of {} on that Secret.",
        secret.local(),
        Code::CredentialNewerThanVolume
    )
}

pub fn auto_sync_off(flags: &ClusterFlags, app: &Meta) -> Command {
    Command::kubectl(flags, "patch", app).merging(&json!({ "spec": { "syncPolicy": { "automated": null } } }))
}
