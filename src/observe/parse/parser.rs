//! What parsing needs besides the object: the HMAC key and the settings.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::client::json::Json;
use crate::config::Settings;
use crate::model::{Pool, Store};
use crate::observe::key::HmacKey;

pub struct Parser {
    pub key: HmacKey,
    pub settings: Arc<Settings>,
    /// Images and field managers.
    texts: Mutex<Pool<str>>,
}

impl Parser {
    pub fn new(key: HmacKey, settings: Arc<Settings>) -> Self {
        Self { key, settings, texts: Mutex::default() }
    }

    pub fn shared(&self, text: &Json) -> Arc<str> {
        self.texts.lock().share(text.str())
    }

    /// A model for this parser's digests.
    pub fn empty_store(&self) -> Store {
        Store::new(&self.key.id())
    }
}
