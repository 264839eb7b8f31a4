//! Builds the URL of the object that an action writes to.

use crate::client::urls::ObjectUrl;
use crate::decide::action::WriteTarget;

impl WriteTarget {
    pub(super) fn url(&self) -> ObjectUrl {
        ObjectUrl::in_version(&self.id, self.version)
    }
}
