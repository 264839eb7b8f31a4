//! `ParameterOverride`: a setting that was made through Argo CD's API beats the value in Git.

use serde_json::{Value, json};

use super::renders::if_safe;
use crate::api::{Code, Finding, Severity, text};
use crate::config::ClusterFlags;
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::{Application, Override, View};

pub fn check<'a>(ctx: &Context<'a>, app: View<'a, Application>, results: &mut Results) {
    let Some(first) = app.overrides.first().filter(|_| !app.meta.deleting) else { return };
    let field = |it: &Override| it.pointer()[1..].replace('/', ".");
    let names = text::list(app.overrides.iter().map(|it| it.name().unwrap_or("inline values")));
    let message = format!(
        "{} has an override of {names}, which beats the values in Git. A refresh or a sync does not change that.",
        app.id()
    );
    let when = first.writer.at.map(|at| format!(", last at {}", text::time(at))).unwrap_or_default();
    let same_field = app.overrides.chunk_by(|a, b| a.pointer() == b.pointer());
    let evidence = same_field.map(|it| format!("{} was written by {}{when}.", field(&it[0]), first.writer.manager));
    let are_added = app.overrides.iter().all(|it| it.is_added);
    let caveat = (!are_added && app.overrides.len() > 1)
        .then_some("A list has one writer, so the Application's manifest may declare some of these entries.");
    let removal = if are_added {
        let patch = Command::kubectl(&ctx.settings.clusters, "patch", app.meta).text("--type json -p");
        format!("remove the override with `{}`. {}", patch.arg(removal(&app.overrides).to_string()), unset(ctx, app))
    } else {
        // Removing the entry could also remove what the Application's manifest declares.
        "make the Application's spec the same as its own manifest again".into()
    };
    let fix = if_safe(
        ctx,
        app,
        format!("Make sure that Git has the value that you want, because it is deployed next. Then {removal}."),
    );
    results.add(
        Finding::about(app.id(), Code::ParameterOverride, Severity::Warning, message)
            .evidence(evidence)
            .evidence(caveat)
            .fix(fix),
    );
}

/// The same removal with Argo CD's CLI, which takes one Git source at a time.
fn unset(ctx: &Context, app: View<Application>) -> String {
    let is_in_own_namespace = ctx.controller_namespace(app) == app.namespace();
    let name = if is_in_own_namespace { app.name().to_owned() } else { format!("{}/{}", app.namespace(), app.name()) };
    let unset = |same_source: &[Override]| {
        let position = same_source[0].source.map(|index| ["--source-position".into(), (index + 1).to_string()]);
        let flags = same_source.iter().flat_map(|it| [it.setting.unset_flag].into_iter().chain(it.name()));
        let command = Command::new(&ClusterFlags::default(), Cluster::ArgoCd, "argocd app unset").arg(&name);
        format!("`{}`", command.args(position.into_iter().flatten()).args(flags))
    };
    format!("{} does the same", text::list(app.overrides.chunk_by(|a, b| a.source == b.source).map(unset)))
}

/// A JSON patch that fails if a list has changed. Later entries go first, so that the indexes stay right.
fn removal(overrides: &[Override]) -> Value {
    let operations = overrides.iter().rev().flat_map(|it| {
        let Some((index, name)) = &it.entry else { return vec![json!({ "op": "remove", "path": it.pointer() })] };
        let path = format!("{}/{index}", it.pointer());
        let named = if it.setting.field == "images" { path.clone() } else { format!("{path}/name") };
        vec![json!({ "op": "test", "path": named, "value": name }), json!({ "op": "remove", "path": path })]
    });
    operations.collect()
}
