//! An object in a set that is ordered by name. A map would hold each name a second time.

use std::borrow::Borrow;
use std::cell::Cell;
use std::cmp::Ordering;

use super::Object;

#[derive(Debug)]
pub struct Slot {
    pub object: Box<Object>,
    /// Cleared when a list starts, so that what the list lacks can be found.
    pub listed: Cell<bool>,
}

impl Borrow<str> for Slot {
    fn borrow(&self) -> &str {
        &self.object.meta.id.name
    }
}

impl Ord for Slot {
    fn cmp(&self, other: &Self) -> Ordering {
        self.object.meta.id.name.cmp(&other.object.meta.id.name)
    }
}

impl PartialOrd for Slot {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Slot {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Slot {}
