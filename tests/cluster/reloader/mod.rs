//! syncproof as a replacement for Reloader: its annotations, flags, markers and notifications.

mod annotations;
mod batch;
mod csi;
mod e2e;
mod flags;
mod markers;
mod namespaces;
mod notifications;
pub mod table;

const AUTO: &str = "reloader.stakater.com/auto";
const SECRET_AUTO: &str = "secret.reloader.stakater.com/auto";
const CONFIG_AUTO: &str = "configmap.reloader.stakater.com/auto";
const CLASS_AUTO: &str = "secretproviderclass.reloader.stakater.com/auto";
const SECRETS: &str = "secret.reloader.stakater.com/reload";
const CONFIGS: &str = "configmap.reloader.stakater.com/reload";
const CLASSES: &str = "secretproviderclass.reloader.stakater.com/reload";
const SEARCH: &str = "reloader.stakater.com/search";
const MATCH: &str = "reloader.stakater.com/match";
