//! One look at a live cluster, with reads only.

use std::cell::RefCell;

use futures::StreamExt;
use kube::Client;

use super::{ApiError, Parser, Target, coverage_after, get, path_of};
use crate::model::{Coverage, Id, Kind, Model};

const PARALLEL_LISTS: usize = <Kind as strum::EnumCount>::COUNT;

/// A kind that could not be read.
#[derive(Debug)]
pub struct Gap {
    pub kind: Kind,
    /// Empty for all namespaces.
    pub scope: String,
    pub error: ApiError,
}

/// Lists each kind in its scope into `model`. What fails is recorded in the coverage, and stops nothing else.
pub async fn load(client: &Client, parser: &Parser, scopes: &[(Kind, &str)], model: &mut Model) -> Vec<Gap> {
    let model = RefCell::new(model);
    let load_one = async |&(kind, scope): &(Kind, &str)| {
        let target = Target::new(kind, scope);
        let outcome = async {
            let Some(version) = target.served_version(client).await? else { return Ok(Coverage::NotInstalled) };
            let store = |item: &super::Json| {
                if let Some(object) = parser.parse(kind, version, item) {
                    model.borrow_mut().put(object);
                }
            };
            target.list(client, version, store).await.map(|()| Coverage::Complete)
        }
        .await;
        model.borrow_mut().coverage.set(kind, scope, outcome.clone().unwrap_or_else(|error| coverage_after(&error)));
        outcome.err().map(|error| Gap { kind, scope: scope.to_owned(), error })
    };
    let gaps: Vec<_> = futures::stream::iter(scopes).map(load_one).buffered(PARALLEL_LISTS).collect().await;
    gaps.into_iter().flatten().collect()
}

/// Reads one Namespace, which a Role within it can allow although it cannot allow a list.
pub async fn namespace(client: &Client, parser: &Parser, name: &str) -> Result<Option<crate::model::Object>, ApiError> {
    let answer = get(client, &path_of(&Id::new(Kind::Namespace, "", name))).await?;
    Ok(parser.parse(Kind::Namespace, "v1", &answer.json()))
}
