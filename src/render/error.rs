//! The errors from reading or rendering a chart. No message contains a secret value.

#[derive(Debug, thiserror::Error)]
pub enum ChartError {
    #[error("cannot read {0}: {1}")]
    Unreadable(String, String),
    #[error("{chart} is not a file or folder, and helm cannot pull it: {cause}")]
    Pull { chart: Box<str>, cause: Box<str> },
    #[error("only one set of values can come from a pipe, standard input or the Application; put the others in files")]
    SeveralStreams,
    #[error("the Application has several sources, and --chart must end in the chart or path of exactly one")]
    SeveralSources,
    #[error("cannot run {0}: {1}")]
    CannotRun(String, String),
    #[error("helm cannot render {0}: {1} (`helm template` gives the whole message, which may hold values)")]
    RenderFailed(String, String),
    #[error("cannot read what {0} renders: {1}")]
    InvalidOutput(String, String),
}

impl ChartError {
    /// Whether the chart failed with the given values, so that other values may still work.
    pub fn rejects_values(&self) -> bool {
        matches!(self, Self::RenderFailed(..) | Self::InvalidOutput(..))
    }
}
