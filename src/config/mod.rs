//! The settings. Each field is a flag, so its default and its help text are written in one place.

mod argocd_api;
mod checks;
mod hub;
mod restarts;
mod selection;
mod settings;
mod values;

pub use argocd_api::ArgoCdApi;
pub use checks::CheckSettings;
pub use restarts::MarkerStyle;
pub use selection::{ReloaderKeys, Selection};
pub use settings::{ClusterFlags, Repair, Settings};
pub use values::{LabelSelector, PrivateUrl, at_least_a_second, parse_duration, parse_switch};
