//! Reads from a live cluster what the checks of some namespaces need.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::Client;

use super::{Failure, Globals, output};
use crate::inputs::Scene;
use crate::model::{Application, Coverage, Kind, Model};
use crate::observe::{self, HmacKey, Parser};
use crate::settings::Settings;

impl Globals {
    /// `None` for all namespaces.
    pub fn scope<'a>(&'a self, client: &'a Client) -> Option<&'a str> {
        (!self.all_namespaces).then(|| self.namespace.as_deref().unwrap_or(client.default_namespace()))
    }
}

/// A parser whose digests die with this process.
pub fn throwaway_parser(settings: &Arc<Settings>) -> Result<Parser, Failure> {
    let key = HmacKey::generate().map_err(|error| format!("the system gives no random bytes: {error}"))?;
    Ok(Parser::new(HmacKey::new(&key), settings.clone()))
}

/// Everything in `namespace` (or in all), the Applications that may manage it, and what its own Applications manage.
pub async fn read(client: &Client, settings: &Arc<Settings>, namespace: Option<&str>) -> Result<Model, Failure> {
    let parser = throwaway_parser(settings)?;
    let mut model = parser.empty_model();
    let wanted = observe::scopes(&settings.selection, namespace.as_slice());
    let mut gaps = observe::load(client, &parser, &wanted, &mut model).await;
    if !model.coverage.iter().any(|(.., coverage)| coverage == Coverage::Complete) {
        let cause = gaps.first().map(|gap| gap.error.to_string()).unwrap_or_default();
        return Err(
            format!("nothing could be read: {cause}. Ask for permission to list, or name a namespace with -n").into()
        );
    }

    if let Some(namespace) = namespace {
        match observe::namespace(client, &parser, namespace).await {
            Ok(object) => object.into_iter().for_each(|object| drop(model.put(object))),
            Err(error) if error.code == 404 => return Err(format!("there is no namespace {namespace:?}").into()),
            Err(_) => {}
        }
        let destinations = destinations(&model, settings, namespace);
        let destinations: Vec<&str> = destinations.iter().map(String::as_str).collect();
        let mut more =
            if destinations.is_empty() { Vec::new() } else { observe::scopes(&settings.selection, &destinations) };
        let homes = settings.judging.argocd_namespaces.iter().filter(|home| *home != namespace);
        more.extend(
            homes
                .flat_map(|home| [(Kind::Application, home.as_str()), (Kind::AppProject, home)])
                .chain([(Kind::Node, "")]),
        );
        // These only add evidence, and each report says what it lacked.
        gaps.extend(
            observe::load(client, &parser, &more, &mut model).await.into_iter().filter(|gap| gap.error.code != 403),
        );
    }
    for gap in gaps {
        let place = if gap.scope.is_empty() { String::new() } else { format!(" in {}", gap.scope) };
        output::note(&format!("warning: could not check {}{place}: {}", gap.kind.endpoint().resource(), gap.error));
    }
    Ok(model)
}

/// The other namespaces that the Applications in `namespace` deploy to.
fn destinations(model: &Model, settings: &Settings, namespace: &str) -> BTreeSet<String> {
    let reports = std::collections::BTreeMap::new();
    let scene = Scene { model, reports: &reports, settings, now: jiff::Timestamp::now() };
    let apps = model.list::<Application>(Kind::Application, namespace).filter(|app| app.destination.local);
    let listed = apps.flat_map(|app| {
        // A tenant's app could list any number of namespaces.
        let resources = app.facts.resources.iter().filter(move |_| scene.believes(app.id()));
        resources.map(|resource| &resource.namespace).chain([&app.facts.destination.namespace])
    });
    listed.filter(|other| !other.is_empty() && *other != namespace).map(ToString::to_string).collect()
}
