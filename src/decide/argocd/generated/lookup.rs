//! Finds a Secret's history in its Application's internal state.

use compact_str::format_compact;

use crate::api::SecretHistory;
use crate::decide::context::Context;
use crate::model::{Application, Id, Kind, Name, View};

/// The name under which the keys beyond [`MAX_KEYS`] share one digest. No real key can have this name.
pub const OTHER_KEYS: &str = "*";
pub const MAX_KEYS: usize = 64;

pub fn history_key(secret: &Id) -> Name {
    format_compact!("{}/{}", secret.namespace, secret.name)
}

pub fn history_of<'a>(ctx: &Context<'a>, app: View<Application>, secret: &Id) -> Option<&'a SecretHistory> {
    ctx.internal_state(app.meta)?.secrets.get(&history_key(secret))
}

/// The inverse of [`history_key`].
pub fn secret_id(key: &str) -> Id {
    let (namespace, name) = key.split_once('/').unwrap_or_default();
    Id::new(Kind::Secret, namespace, name)
}
