//! Searches all custom kinds, for `repair`, for poisoned last-applied annotations: those that contain a
//! resourceVersion.

use futures::StreamExt;
use kube::Client;
use kube::api::ListParams;

use super::error::SnapshotError;
use crate::api::text;
use crate::client::discovery::{CustomKind, custom_kinds};
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::client::request::get;
use crate::client::urls::ObjectUrl;
use crate::model::{INSTANCE_LABELS, Id, Kind, Name, Poison, TRACKING_ID};
use crate::observe::parse::parser::Parser;
use crate::observe::progress::Progress;

const PARALLEL_LISTS: usize = 6;

pub struct PoisonedObject {
    pub url: ObjectUrl,
    pub namespace: Name,
    /// `RESOURCE/NAME`.
    pub name: String,
    /// The Application that its tracking annotation or label names.
    pub app: Name,
    pub poison: Poison,
}

/// Returns the poisoned objects in `namespace` (or in all), and how many kinds were searched. `object` limits the
/// search to one kind and name. Each API group or kind that could not be read is added to `gaps`.
pub async fn find_poisoned(
    client: &Client,
    namespace: Option<&str>,
    object: Option<(&str, &str)>,
    gaps: &mut Vec<(String, ApiError)>,
    progress: &dyn Progress,
) -> Result<(Vec<PoisonedObject>, usize), SnapshotError> {
    if let Some(namespace) = namespace
        && get(client, ObjectUrl::of(&Id::new(Kind::Namespace, "", namespace))).await.is_err_and(|it| it.has_code(404))
    {
        return Err(SnapshotError::NoNamespace(namespace.into()));
    }
    progress.set_message("Looking for custom kinds");
    let (mut kinds, failed_groups) =
        custom_kinds(client).await.map_err(|error| SnapshotError::unreadable("the API's groups", error))?;
    match object {
        Some((typed, _)) => kinds.retain(|kind| kind.is_called(typed)),
        None => kinds.retain(|kind| kind.namespaced || namespace.is_none()),
    }
    // An API group whose discovery failed is not a gap if the named kind was found in another group.
    if object.is_none() || kinds.is_empty() {
        gaps.extend(failed_groups);
    }
    if let Some((typed, _)) = object {
        require_one(&kinds, typed, namespace)?;
    }

    let (lister, name) = (Lister::new(client), object.map(|(_, name)| name));
    let search = async |kind: &CustomKind| {
        progress.set_message(&format!("Reading {}", kind.resource()));
        search_kind(&lister, kind, namespace.unwrap_or_default(), name).await
    };
    let results: Vec<_> = futures::stream::iter(&kinds).map(search).buffered(PARALLEL_LISTS).collect().await;
    let (mut poisoned, mut searched) = (Vec::new(), 0);
    for (kind, result) in kinds.iter().zip(results) {
        match result {
            Ok(found) => {
                poisoned.extend(found);
                searched += 1;
            }
            Err(error) if name.is_some() => return Err(error.into()),
            Err(error) => gaps.push((kind.resource(), error)),
        }
    }
    match gaps.first() {
        Some((_, error)) if searched == 0 => Err(SnapshotError::NothingReadable(error.clone())),
        _ => Ok((poisoned, searched)),
    }
}

/// Fails unless exactly one kind matches `typed`, with a namespace if the kind needs one. `kinds` are the matches.
fn require_one(kinds: &[CustomKind], typed: &str, namespace: Option<&str>) -> Result<(), SnapshotError> {
    match kinds {
        [only] if only.namespaced && namespace.is_none() => Err(SnapshotError::NamespaceNeeded),
        [_] => Ok(()),
        [] => Err(SnapshotError::NoKind(typed.into())),
        several => {
            let found = text::list(several.iter().map(CustomKind::resource));
            Err(SnapshotError::AmbiguousKind { typed: typed.into(), found })
        }
    }
}

async fn search_kind(
    lister: &Lister,
    kind: &CustomKind,
    namespace: &str,
    name: Option<&str>,
) -> Result<Vec<PoisonedObject>, ApiError> {
    let mut found = Vec::new();
    let mut check = |object: &Json| {
        let metadata = &object["metadata"];
        let Some(poison) = Parser::poison(metadata) else { return };
        let (namespace, name) = (metadata["namespace"].name(), metadata["name"].str());
        let tracked = metadata["annotations"][TRACKING_ID].str().split_once(':').map(|(app, _)| app);
        let labelled = INSTANCE_LABELS.iter().find_map(|key| metadata["labels"][*key].non_empty());
        found.push(PoisonedObject {
            url: ObjectUrl::new(kind.url(&namespace), name),
            name: format!("{}/{name}", kind.resource()),
            app: tracked.or(labelled).unwrap_or_default().into(),
            namespace,
            poison,
        });
    };
    match name {
        Some(name) => check(&get(&lister.client, ObjectUrl::new(kind.url(namespace), name)).await?.json()),
        None => lister.list_distinct(&kind.url(namespace), ListParams::default(), check).await?,
    }
    Ok(found)
}
