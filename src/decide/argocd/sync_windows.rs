//! Decides whether the sync windows of an app's project allow a sync, by Argo CD's rules.

use crate::decide::context::Context;
use crate::decide::window::Window;
use crate::model::matches_glob;
use crate::model::{Application, GlobalProject, Id, Kind, Lookup, Name, Project, SyncWindow, View};

#[derive(Debug, PartialEq)]
pub enum WindowStatus {
    Open,
    /// The text here and in `Unknown` completes "… because".
    Closed(String),
    Unknown(String),
}

/// Who asks for the sync. A window's `manualSync` allows only a person's sync.
#[derive(Clone, Copy, PartialEq)]
pub enum Initiator {
    Person,
    Operator,
}

pub fn sync_windows(ctx: &Context, app: View<Application>, initiator: Initiator) -> WindowStatus {
    let namespace = ctx.controller_namespace(app);
    let id = Id::new(Kind::AppProject, namespace, if app.project.is_empty() { "default" } else { &app.project });
    let project = match ctx.store.lookup::<Project>(&id) {
        Lookup::Found(project) => project,
        Lookup::Absent if ctx.trusts(&id) => return WindowStatus::Open,
        _ => return WindowStatus::Unknown(format!("the sync windows of AppProject {} cannot be read", id.name)),
    };

    let selects = |global: &&GlobalProject| {
        global.name != project.name()
            && global.selector.iter().all(|rule| rule.is_met_by(project.meta.labels.get(&rule.key)))
    };
    let globals = ctx.argocd_config(app).found().into_iter().flat_map(|config| &config.global_projects).filter(selects);
    let inherited =
        globals.filter_map(|global| ctx.store.find(Kind::AppProject, namespace, &global.name)?.view::<Project>());

    let mut windows = Vec::new();
    for window in
        inherited.chain([project]).flat_map(|project| &project.facts.windows).filter(|window| applies(window, app))
    {
        match Window::new(&window.schedule, &window.duration, &window.time_zone) {
            Ok(times) => windows.push((window, times.next_open(ctx.now) == Some(ctx.now))),
            Err(error) => return WindowStatus::Unknown(format!("a sync window of {id} cannot be read: {error}")),
        }
    }
    let matching = |allows: bool, active: bool| {
        windows.iter().filter(move |window| (window.0.allows, window.1) == (allows, active)).map(|window| window.0)
    };
    let blocks = |window: &SyncWindow| initiator == Initiator::Operator || !window.manual_sync;
    match (matching(false, true).next(), matching(true, true).next()) {
        (Some(_), _) if matching(false, true).any(blocks) => {
            WindowStatus::Closed(format!("a sync window of {id} denies it"))
        }
        (None, None) if matching(true, false).any(blocks) => {
            WindowStatus::Closed(format!("no sync window of {id} is open"))
        }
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
