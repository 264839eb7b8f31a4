//! The words that these findings share.

use jiff::Timestamp;
use serde_json::json;

use crate::api::annotations::RENDER_STABLE;
use crate::api::text;
use crate::inputs::generated::{OTHER_KEYS, volumes};
use crate::inputs::{Command, Scene};
use crate::model::{Application, Meta, Name, View, Workload};
use crate::settings::ClusterFlags;

pub const SHORTCUTS: [&str; 3] = [
    "ignoreDifferences is no fix: it hides the diff while syncs still write the Secret, and it never applies to hooks.",
    "Self-heal is no fix: it writes each new render unattended, so the values rotate with nobody watching.",
    "Going back to `helm upgrade` by hand is no fix: it gives up GitOps and leaves the cause, which is a chart that \
     needs `lookup` to keep its values.",
];

/// What a new value would hit.
pub fn stakes<'a>(scene: &Scene<'a>, users: &[View<'a, Workload>]) -> Vec<String> {
    let (names, kept) = (users.iter().map(|user| user.id().local()), volumes(scene, users, Timestamp::MAX));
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

pub fn vouch(scene: &Scene, app: View<Application>) -> String {
    let how = match &app.application_set {
        Some(set) => format!("set {RENDER_STABLE}: \"true\" in the template of ApplicationSet {set}"),
        None => format!("run `{}`", mark_render_stable(&scene.settings.clusters, app.meta)),
    };
    format!("If `syncproof preflight` finds the render stable, {how}.")
}

pub fn mark_render_stable(flags: &ClusterFlags, app: &Meta) -> Command {
    Command::kubectl(flags, "annotate", app).setting(RENDER_STABLE, "true")
}

pub fn auto_sync_off(flags: &ClusterFlags, app: &Meta) -> Command {
    Command::kubectl(flags, "patch", app).merging(&json!({ "spec": { "syncPolicy": { "automated": null } } }))
}
