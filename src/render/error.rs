//! The errors from reading or rendering a chart or an Application. No message contains a secret value.

#[derive(Clone, Debug, thiserror::Error)]
pub enum RenderError {
    #[error("cannot read {0}: {1}")]
    Unreadable(String, String),
    #[error("{chart} is not a file or folder, and helm cannot pull it: {cause}")]
    Pull { chart: Box<str>, cause: Box<str> },
    #[error("only one set of values can come from a pipe, standard input or the Application; put the others in files")]
    SeveralStreams,
    #[error("the Application has several sources, and --chart must end in the chart or path of exactly one")]
    SeveralSources,
    #[error("{0} holds an Application, not values. `syncproof check` renders an Application with its own values")]
    ApplicationAsValues(String),
    #[error("cannot run {0}: there is no such program. {1}")]
    NotInstalled(String, &'static str),
    #[error("cannot run {0}: {1}")]
    CannotRun(String, String),
    #[error("helm cannot render {0}: {1} (`helm template` gives the whole message, which may hold values)")]
    RenderFailed(String, String),
    #[error("helm cannot render {0}: dependencies are missing from its charts folder. Run `helm dependency build`")]
    MissingDependencies(String),
    #[error("kustomize cannot build {0}: {1} (`kustomize build` gives the whole message, which may hold values)")]
    BuildFailed(String, String),
    #[error("cannot read what {0} renders: {1}")]
    InvalidOutput(String, String),
    /// A fault in the repository that Argo CD would report too.
    #[error("{0}")]
    Invalid(String),
    /// Completes "it uses …".
    #[error("it uses {0}, which syncproof does not run")]
    Unsupported(String),
    #[error("cannot download {0}: {1}")]
    Unreachable(String, String),
    #[error("{0}")]
    NoCommit(String),
    /// The text completes "The clone is shallow, and …".
    #[error(
        "the checkout is a shallow clone, and {0}. Run `git fetch --unshallow` there, or clone the whole history \
         (`fetch-depth: 0` in GitHub Actions, `GIT_DEPTH: 0` in GitLab)"
    )]
    ShallowClone(String),
}

impl RenderError {
    /// Whether the error is a limit of syncproof or of this machine's network, and says nothing against the app.
    pub fn is_out_of_reach(&self) -> bool {
        matches!(self, Self::Unsupported(_) | Self::Unreachable(..))
    }

    pub fn unreadable(path: impl AsRef<std::path::Path>, cause: impl ToString) -> Self {
        Self::Unreadable(path.as_ref().display().to_string(), cause.to_string())
    }

    pub fn scratch(cause: std::io::Error) -> Self {
        Self::CannotRun("the render".into(), format!("a temporary file cannot be written: {cause}"))
    }
}
