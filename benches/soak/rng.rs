//! A seeded random number generator, so that a run's choices can be repeated.

use std::hash::{DefaultHasher, Hash, Hasher};

pub struct Rng(pub u64);

impl Rng {
    pub fn below(&mut self, bound: usize) -> usize {
        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        self.0 = hasher.finish();
        (self.0 % bound as u64) as usize
    }

    /// The numbers below `count`, in random order.
    pub fn shuffled(&mut self, count: usize) -> Vec<usize> {
        let mut left: Vec<usize> = (0..count).collect();
        (0..count).map(|_| left.swap_remove(self.below(left.len()))).collect()
    }
}
