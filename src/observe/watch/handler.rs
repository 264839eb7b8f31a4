//! The handler that receives a watch's objects, cache status and errors.

use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::model::CacheStatus;

pub trait WatchHandler: Send + Sync + 'static {
    /// Called when a list starts. An object that is not applied again before the status becomes `Synced` has been
    /// deleted.
    fn begin_list(&self);
    fn apply(&self, version: &'static str, object: &Json);
    fn delete(&self, object: &Json);
    /// Reports whether the objects applied so far match the cluster, and if not, why.
    fn set_status(&self, status: CacheStatus);
    /// Called with each failure, and with `None` once the watch works again.
    fn set_error(&self, error: Option<&ApiError>);
}
