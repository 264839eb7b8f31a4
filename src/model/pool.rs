//! An interning pool, which keeps one shared copy of a value that many objects have in common.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

pub struct Pool<T: ?Sized> {
    known: HashSet<Arc<T>>,
    prune_at: usize,
}

impl<T: ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self { known: HashSet::new(), prune_at: 0 }
    }
}

impl<T: ?Sized + Eq + Hash> Pool<T> {
    pub fn share<'a>(&mut self, value: &'a T) -> Arc<T>
    where
        Arc<T>: From<&'a T>,
    {
        if let Some(known) = self.known.get(value) {
            return known.clone();
        }
        if self.known.len() >= self.prune_at {
            self.known.retain(|known| Arc::strong_count(known) > 1);
            self.prune_at = self.known.len() * 2 + 16;
        }
        let shared = Arc::from(value);
        self.known.insert(shared.clone());
        shared
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_are_shared_and_unused_values_are_dropped() {
        let mut pool = Pool::<str>::default();
        let first = pool.share("first");
        (0..1000).for_each(|number| drop(pool.share(&number.to_string())));
        assert!(Arc::ptr_eq(&first, &pool.share("first")));
        assert!(pool.known.len() < 20);
    }
}
