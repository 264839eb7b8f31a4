//! Why a command could not read the cluster. Each message ends with the fix, if there is one.

use crate::api::text;
use crate::client::connect::ConnectError;
use crate::client::error::ApiError;
use crate::model::{Id, Name};
use crate::observe::key::NoRandomness;

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Key(#[from] NoRandomness),
    #[error("cannot read {0}: {1}")]
    Unreadable(String, String),
    #[error("nothing could be read: {0}. Ask for permission to list objects, or name a namespace with -n")]
    NothingReadable(ApiError),
    #[error("there is no namespace {0:?}")]
    NoNamespace(String),
    #[error("this cluster lacks Argo CD's Application CRD. Choose the cluster that runs Argo CD with --context")]
    NoArgoCd,
    #[error("{0:?} is not an Application's NAME or NAMESPACE/NAME")]
    InvalidAppName(String),
    #[error("there is no Application {name:?}{place}.{suggestion}")]
    NoApp { name: String, place: String, suggestion: String },
    #[error("{name:?} is ambiguous: there are {found}. Name one as NAMESPACE/NAME")]
    AmbiguousApp { name: String, found: String },
    #[error("{0} is gone")]
    AppGone(Id),
    #[error("{app} deploys to another cluster ({cluster}). Name its context with --destination-context")]
    RemoteApp { app: Id, cluster: Name },
    #[error("--destination-context: {}", .0.cause())]
    SpokeUnreachable(ConnectError),
    #[error("--destination-context: {0:?} is neither CONTEXT nor DESTINATION=CONTEXT")]
    InvalidSpoke(String),
    #[error("--destination-context {typed}: that destination is already given as the context {other}")]
    ContestedDestination { typed: String, other: String },
    #[error("--destination-context {0}: that destination is the cluster that Argo CD runs in, which --context names")]
    NotTheHub(String),
    #[error("{0} deploys to the cluster that Argo CD runs in. Leave out --destination-context")]
    AppOnHub(Id),
    #[error("--local-cluster cannot name one of several clusters. Pass --destination-context DESTINATION=CONTEXT")]
    AmbiguousAliases,
    #[error(
        "{app} deploys to {cluster}, and not to {spokes}. If that is one of your contexts, pass --destination-context \
         {}=CONTEXT",
        text::shell(.cluster)
    )]
    WrongSpoke { app: Id, cluster: Name, spokes: String },
    #[error(
        "no readable Application deploys to {spokes}{others}. Pass --destination-context DESTINATION=CONTEXT, with Argo \
         CD's name for the cluster, or the namespaces of the Applications with --argocd-namespaces"
    )]
    NoAppForSpoke { spokes: String, others: String },
    #[error("found no custom kind {0:?} in this cluster")]
    NoKind(String),
    #[error("{typed:?} is ambiguous: there are {found}")]
    AmbiguousKind { typed: String, found: String },
    #[error("name the object's namespace with -n, in place of -A")]
    NamespaceNeeded,
}

impl SnapshotError {
    pub fn unreadable(what: impl ToString, cause: impl ToString) -> Self {
        Self::Unreadable(what.to_string(), cause.to_string())
    }
}
