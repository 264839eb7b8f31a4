//! The `Parser`, which holds the HMAC key and the settings that parsing needs.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::client::json::Json;
use crate::config::Settings;
use crate::model::{Pool, Reference, Store};
use crate::observe::key::HmacKey;

pub struct Parser {
    pub key: HmacKey,
    pub settings: Arc<Settings>,
    /// Interned image and field manager names.
    texts: Mutex<Pool<str>>,
    /// Interned references of pods, which are the same for all replicas.
    pub(super) references: Mutex<Pool<[Reference]>>,
}

impl Parser {
    pub fn new(key: HmacKey, settings: Arc<Settings>) -> Self {
        Self { key, settings, texts: Mutex::default(), references: Mutex::default() }
    }

    pub fn shared(&self, text: &Json) -> Arc<str> {
        self.texts.lock().share(text.str())
    }

    /// An empty store, labelled with the ID of this parser's key.
    pub fn empty_store(&self) -> Store {
        let mut store = Store::new(&self.key.id());
        store.cache_status.has_hub = self.settings.has_hub();
        store
    }
}
