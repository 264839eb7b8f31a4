//! Follows a value from where the user names it to each secret provider, Secret, ConfigMap and copy that carries it.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{
    ConfigObject, CreationPolicy, Id, Kind, Name, Object, Provenance, Relation, SecretProvider, SecretStore, Store,
    VaultEntry, View,
};

/// Copies of copies are followed this far towards their original. It also ends a cycle.
const MAX_COPY_DEPTH: usize = 8;

/// Some keys of a Secret or ConfigMap. Empty means all of them.
pub type Keys = BTreeSet<Name>;

#[derive(Default)]
pub struct Carriers {
    /// The Secrets and ConfigMaps.
    pub objects: BTreeMap<Id, Carried>,
    /// Each secret provider, and whether it is certain to carry the rotated value.
    pub providers: BTreeMap<Id, bool>,
    /// The providers that read an entry of the same name from another vault.
    pub namesakes: BTreeSet<Id>,
    /// The providers that read such an entry through a store that could not be read.
    pub unresolved: BTreeSet<Id>,
    /// The vault entries that were looked for.
    pub entries: Vec<Wanted>,
}

#[derive(Clone, PartialEq)]
pub struct Carried {
    pub keys: Keys,
    /// Those of `keys` that the user named. A change of another key does not count as their rotation.
    pub named: Keys,
    pub certainty: Certainty,
}

/// Whether an object must change with the rotation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Its provider searches the vault, and gets the latest version of whatever it finds.
    MayBeFound,
    /// It shares one of several values, and the user has not said which was rotated.
    OneOfSeveral,
    Certain,
}

impl Certainty {
    fn given(is_only_value: bool) -> Self {
        if is_only_value { Self::Certain } else { Self::OneOfSeveral }
    }
}

/// The names that a vault goes by. Either is empty if it is not known.
#[derive(Clone, Copy)]
struct Vault<'a> {
    own: &'a str,
    /// The name of the store that leads to it, or what the user typed.
    alias: &'a str,
}

/// An entry to look for.
#[derive(Clone, PartialEq)]
pub struct Wanted {
    own_name: Name,
    alias: Name,
    object: Name,
    property: Name,
    certainty: Certainty,
}

impl Carriers {
    /// Starts from a Secret or ConfigMap, or from a secret provider. `keys` is for the former only.
    pub fn of_object(store: &Store, start: &Id, keys: &Keys) -> Self {
        let mut carriers = Self::default();
        let mut entries: Vec<(View<SecretProvider>, &VaultEntry)> = Vec::new();
        if start.kind.is_provider() {
            carriers.providers.insert(start.clone(), true);
            if let Some(provider) = store.get::<SecretProvider>(start) {
                let certainty = Certainty::given(provider.outputs.len() == 1 || provider.entries.len() <= 1);
                carriers.add_outputs(provider, None, certainty);
                entries.extend(provider.facts.entries.iter().map(|entry| (provider, entry)));
            }
        } else {
            let original = |id: &Id| original_of(store.get(id)?).cloned();
            let lineage = Vec::from_iter(std::iter::successors(Some(start.clone()), original).take(MAX_COPY_DEPTH));
            for id in &lineage {
                carriers.add_object(
                    id.clone(),
                    Carried { keys: keys.clone(), named: keys.clone(), certainty: Certainty::Certain },
                );
                for writer in
                    store.related(Relation::Writes, id).filter_map(Object::view).filter(|it| writes(*it, id, keys))
                {
                    carriers.providers.insert(writer.id().clone(), true);
                    entries.extend(writer.facts.entries.iter().filter(|it| fills(it, id, keys)).map(|it| (writer, it)));
                }
            }
        }
        let named = carriers.objects.clone();
        let searchable = entries.iter().filter(|(_, entry)| !entry.object.is_empty());
        let wanted = searchable.map(|(provider, entry)| {
            let Vault { own, alias } = Vault::of(store, provider.namespace(), entry);
            let (object, property) = (entry.object.clone(), entry.property.clone());
            Wanted {
                own_name: own.into(),
                alias: alias.into(),
                object,
                property,
                certainty: Certainty::given(entries.len() == 1),
            }
        });
        carriers.add_readers_of(store, wanted.collect());
        // The other keys of a split entry hold other values. Any other entry may put this value in further keys.
        if entries.iter().all(|(_, entry)| entry.is_split) {
            carriers.objects.extend(named);
        }
        carriers.with_copies(store)
    }

    pub fn of_vault_entry(store: &Store, vault: &str, object: &str) -> Self {
        let mut carriers = Self::default();
        // A store's name stands for its vault, which other stores can lead to as well.
        let stores = Kind::watched().filter(|kind| kind.is_store()).flat_map(|kind| store.all(kind));
        let named = stores.filter_map(Object::view::<SecretStore>).filter(|it| it.name().eq_ignore_ascii_case(vault));
        let names: BTreeSet<&str> = named.map(|it| it.facts.vault.as_str()).chain([vault]).collect();
        let wanted = |name: &str| Wanted {
            own_name: Name::default(),
            alias: name.into(),
            object: object.into(),
            property: Name::default(),
            certainty: Certainty::Certain,
        };
        carriers.add_readers_of(store, names.into_iter().map(wanted).collect());
        carriers.with_copies(store)
    }

    /// Also follows the entries that the same target has led to in other clusters.
    pub fn with_entries(mut self, store: &Store, entries: &[Wanted]) -> Self {
        self.add_readers_of(store, entries.iter().filter(|it| !self.entries.contains(it)).cloned().collect());
        self.with_copies(store)
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.providers.is_empty() && self.unresolved.is_empty()
    }

    fn add_readers_of(&mut self, store: &Store, wanted: Vec<Wanted>) {
        for provider in all_providers(store).filter(|_| !wanted.is_empty()) {
            for entry in &provider.facts.entries {
                let mut similar = wanted.iter().filter(|wanted| wanted.may_be(entry)).peekable();
                if similar.peek().is_none() {
                    continue;
                }
                let vault = Vault::of(store, provider.namespace(), entry);
                let is_unread = |id: Id| !store.is_known(id.kind, &id.namespace);
                let same = similar.filter(|it| Vault { own: &it.own_name, alias: &it.alias }.may_be(vault));
                if let Some(certainty) = same.map(|wanted| wanted.certainty).max() {
                    let certainty = if entry.object.is_empty() { Certainty::MayBeFound } else { certainty };
                    *self.providers.entry(provider.id().clone()).or_default() |= certainty == Certainty::Certain;
                    self.add_outputs(provider, Some(entry), certainty);
                } else if entry.store.as_ref().is_some_and(|it| is_unread(it.within(provider.namespace()))) {
                    self.unresolved.insert(provider.id().clone());
                } else if !entry.object.is_empty() {
                    self.namesakes.insert(provider.id().clone());
                }
            }
        }
        self.entries.extend(wanted);
    }

    /// Adds the keys that `provider` fills from `entry`, or from any entry.
    fn add_outputs(&mut self, provider: View<SecretProvider>, entry: Option<&VaultEntry>, certainty: Certainty) {
        for output in provider.outputs.iter().filter(|_| provider.creation != CreationPolicy::None) {
            let keys: Keys = match entry.and_then(|entry| entry.keys.as_ref()) {
                Some(filled) => filled.iter().filter(|it| it.0 == output.target).map(|it| it.1.clone()).collect(),
                None if provider.may_write_other_keys => Keys::new(),
                None => output.keys.names().iter().cloned().collect(),
            };
            if !keys.is_empty() || entry.is_none_or(|entry| entry.keys.is_none()) {
                self.add_object(
                    output.target.within(provider.namespace()),
                    Carried { keys, named: Keys::new(), certainty },
                );
            }
        }
    }

    /// Returns whether that added anything.
    fn add_object(&mut self, id: Id, mut carried: Carried) -> bool {
        if let Some(known) = self.objects.get(&id) {
            let is_whole = known.keys.is_empty() || carried.keys.is_empty();
            carried.keys = if is_whole { Keys::new() } else { &known.keys | &carried.keys };
            carried.named = &known.named | &carried.named;
            carried.certainty = carried.certainty.max(known.certainty);
        }
        self.objects.insert(id, carried.clone()) != Some(carried)
    }

    fn with_copies(mut self, store: &Store) -> Self {
        let mut open = Vec::from_iter(self.objects.clone());
        while let Some((id, carried)) = open.pop() {
            for copy in store.related(Relation::PullsFrom, &id).map(|copy| &copy.meta.id) {
                if self.add_object(copy.clone(), carried.clone()) {
                    open.push((copy.clone(), carried.clone()));
                }
            }
        }
        self
    }

    /// Whether Reflector may keep the value in other namespaces too.
    pub fn may_be_copied(&self, store: &Store) -> bool {
        let mut objects = self.objects.keys().filter_map(|id| store.get::<ConfigObject>(id));
        objects.any(|object| object.reflectable.is_some() || original_of(object).is_some())
    }
}

impl<'a> Vault<'a> {
    fn of(store: &'a Store, namespace: &str, entry: &'a VaultEntry) -> Self {
        let behind_store = entry.store.as_ref().and_then(|it| store.get::<SecretStore>(&it.within(namespace)));
        Self {
            own: behind_store.map_or(&entry.vault, |it| &it.facts.vault),
            alias: entry.store.as_ref().map_or("", |it| &it.name),
        }
    }

    fn names(self) -> impl Iterator<Item = &'a str> {
        [self.own, self.alias].into_iter().filter(|name| !name.is_empty())
    }

    /// Stores of one name in two namespaces often lead to different vaults, so their own names decide if both are known.
    fn may_be(self, other: Self) -> bool {
        match self.own.is_empty() || other.own.is_empty() {
            true => self.names().any(|ours| other.names().any(|theirs| ours.eq_ignore_ascii_case(theirs))),
            false => self.own.eq_ignore_ascii_case(other.own),
        }
    }
}

impl Wanted {
    /// Whether `entry` is this one, provided that it is in the same vault.
    fn may_be(&self, entry: &VaultEntry) -> bool {
        // External Secrets accepts this prefix on the name of a Key Vault secret.
        let [ours, theirs] = [&self.object, &entry.object].map(|name| name.strip_prefix("secret/").unwrap_or(name));
        (theirs.is_empty() || theirs.eq_ignore_ascii_case(ours))
            && (self.property.is_empty() || entry.property.is_empty() || entry.property == self.property)
    }
}

pub fn original_of<'a>(object: View<'a, ConfigObject>) -> Option<&'a Id> {
    match object.facts.provenance.as_deref()? {
        Provenance::Copy { source, .. } => Some(source),
        Provenance::UnknownOwner(_) => None,
    }
}

/// `VAULT/OBJECT` for each entry that a provider reads.
pub fn known_entries(store: &Store) -> BTreeSet<String> {
    let entries = all_providers(store).flat_map(|it| it.facts.entries.iter().map(move |entry| (it.namespace(), entry)));
    let path = |(namespace, entry): (&str, &VaultEntry)| {
        Some(format!("{}/{}", Vault::of(store, namespace, entry).names().next()?, entry.object))
    };
    entries.filter(|(_, entry)| !entry.object.is_empty()).filter_map(path).collect()
}

fn all_providers(store: &Store) -> impl Iterator<Item = View<'_, SecretProvider>> {
    Kind::watched().filter(|kind| kind.is_provider()).flat_map(|kind| store.all(kind)).filter_map(Object::view)
}

/// Whether `provider` may write one of `keys` of `object`.
fn writes(provider: View<SecretProvider>, object: &Id, keys: &Keys) -> bool {
    let outputs = provider.facts.outputs.iter().filter(|output| output.target == object.local());
    outputs.map(|output| output.keys.names()).any(|written| {
        keys.is_empty()
            || provider.may_write_other_keys
            || written.is_empty()
            || written.iter().any(|it| keys.contains(it))
    })
}

/// Whether `entry` may go into one of `keys` of `object`.
fn fills(entry: &VaultEntry, object: &Id, keys: &Keys) -> bool {
    let is_wanted = |key: &Name| keys.is_empty() || keys.contains(key);
    entry.keys.as_ref().is_none_or(|filled| filled.iter().any(|(to, key)| *to == object.local() && is_wanted(key)))
}
