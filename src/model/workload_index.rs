//! Finds the workloads of one namespace by their named lists and by their images.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::key::LocalId;
use super::kind::Kind;
use super::name::Name;
use super::name_list::may_match;
use super::view::View;
use super::workload::{ImageRole, Workload};

#[derive(Debug, Default)]
pub struct WorkloadIndex {
    /// Each workload's [`Workload::reload_lists`], unless that is empty.
    reload_lists: BTreeMap<LocalId, Arc<str>>,
    /// The base name of each image, and the workload that runs it.
    images: BTreeSet<(Name, ImageRole, LocalId)>,
}

impl WorkloadIndex {
    pub fn replace(&mut self, old: Option<View<Workload>>, new: Option<View<Workload>>) {
        if let Some(old) = old {
            self.reload_lists.remove(&old.id().local());
            for (name, role) in old.image_names() {
                self.images.remove(&(name.into(), role, old.id().local()));
            }
        }
        if let Some(new) = new {
            if !new.reload_lists.is_empty() {
                self.reload_lists.insert(new.id().local(), new.reload_lists.clone());
            }
            self.images.extend(new.image_names().map(|(name, role)| (name.into(), role, new.id().local())));
        }
    }

    pub fn possibly_listing(&self, name: &str) -> impl Iterator<Item = &LocalId> {
        let listing = self.reload_lists.iter().filter(|(_, list)| list.split(',').any(|entry| may_match(entry, name)));
        listing.map(|(workload, _)| workload)
    }

    pub fn with_image(&self, base_name: &str, role: ImageRole) -> impl Iterator<Item = &LocalId> {
        let first = (base_name.into(), role, LocalId::new(<Kind as strum::VariantArray>::VARIANTS[0], ""));
        let entries = self.images.range(first..).take_while(move |entry| entry.0 == base_name && entry.1 == role);
        entries.map(|(.., workload)| workload)
    }
}
