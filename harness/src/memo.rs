//! Work that many cases need, done once for each key.

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Result, anyhow};
use rustc_hash::FxHashMap;

type Slot<V> = Arc<OnceLock<Result<V, String>>>;

/// A thread waits only for the key that it asked for. A failure is kept as well.
#[derive(Debug)]
pub struct Memo<K, V>(Mutex<FxHashMap<K, Slot<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    /// `make` must not use rayon, which could give its thread a case that waits for the same key.
    pub fn get(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<V> {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = Arc::clone(slots.entry(key).or_default());
        drop(slots);
        let made = slot.get_or_init(|| make().map_err(|error| format!("{error:#}")));
        made.clone().map_err(|message| anyhow!(message))
    }
}
