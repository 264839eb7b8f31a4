//! Whether the sync windows of an app's project allow a sync, by Argo CD's rules.

use super::glob::matches_glob;
use crate::decide::context::Context;
use crate::decide::window::Window;
use crate::model::{Application, Id, Kind, Lookup, Name, Project, SyncWindow, View};

#[derive(Debug, PartialEq)]
pub enum WindowStatus {
    Open,
    /// Both complete "… because".
    Closed(String),
    Unknown(String),
}

/// Only a person's sync passes through a window that has `manualSync`.
#[derive(Clone, Copy, PartialEq)]
pub enum Initiator {
    Person,
    Operator,
}

pub fn sync_windows(ctx: &Context, app: View<Application>, initiator: Initiator) -> WindowStatus {
    // Projects live beside the controller. A tenant could name any namespace as that.
    let mut homes = ctx.settings.checks.argocd_namespaces.iter().map(String::as_str);
    let home = homes.find(|home| *home == app.controller_namespace).unwrap_or(app.namespace());
    let id = Id::new(Kind::AppProject, home, if app.project.is_empty() { "default" } else { &app.project });
    let project = match ctx.store.lookup::<Project>(&id) {
        Lookup::Found(project) => project,
        Lookup::Absent if ctx.trusts(&id) => return WindowStatus::Open,
        _ => return WindowStatus::Unknown(format!("the sync windows of AppProject {} cannot be read", id.name)),
    };

    let mut windows = Vec::new();
    for window in project.facts.windows.iter().filter(|window| applies(window, app)) {
        match Window::new(&window.schedule, &window.duration, &window.time_zone) {
            Ok(times) => windows.push((window, times.next_open(ctx.now) == Some(ctx.now))),
            Err(fault) => return WindowStatus::Unknown(format!("a sync window of {id} cannot be read: {fault}")),
        }
    }
    let of = |allows: bool, active: bool| {
        windows.iter().filter(move |window| (window.0.allows, window.1) == (allows, active)).map(|window| window.0)
    };
    let stops = |window: &SyncWindow| initiator == Initiator::Operator || !window.manual_sync;
    match (of(false, true).next(), of(true, true).next()) {
        (Some(_), _) if of(false, true).any(stops) => WindowStatus::Closed(format!("a sync window of {id} denies it")),
        (None, None) if of(true, false).any(stops) => WindowStatus::Closed(format!("no sync window of {id} is open")),
        _ => WindowStatus::Open,
    }
}

fn applies(window: &SyncWindow, app: View<Application>) -> bool {
    let lists: [(&[Name], &str); 3] = [
        (&window.applications, app.name()),
        (&window.namespaces, &app.destination.namespace),
        (&window.clusters, &app.destination.cluster),
    ];
    let given = lists.iter().filter(|(patterns, _)| !patterns.is_empty());
    let matches: Vec<bool> = given
        .map(|(patterns, name)| patterns.iter().any(|pattern| matches_glob(pattern.trim_end_matches('/'), name)))
        .collect();
    matches.contains(&true) && !(window.match_all && matches.contains(&false))
}
