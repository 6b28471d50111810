//! What some encoded bytes were lately found to mean.

use std::hash::BuildHasher;

use graphfrost_base::RandomState;

/// Few enough to stay in the processor's cache. What is common soon comes back.
const SLOTS: usize = 1 << 10;

/// Longer bytes are weights, which seldom repeat.
pub(super) const LONGEST_KEY: usize = 1 << 10;

/// Each key has one slot, and evicts whatever was there. So a miss, which a node with a value of its
/// own always is, allocates nothing.
pub(super) struct Memo<T> {
    slots: Vec<(Vec<u8>, Option<T>)>,
    hasher: RandomState,
}

impl<T: Clone> Default for Memo<T> {
    fn default() -> Self {
        Self { slots: vec![(Vec::new(), None); SLOTS], hasher: RandomState::default() }
    }
}

impl<T: Clone> Memo<T> {
    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<T> {
        let (held, value) = &self.slots[self.slot(key)?];
        if held == key { value.clone() } else { None }
    }

    pub fn insert(&mut self, key: &[u8], value: &T) {
        if let Some(slot) = self.slot(key) {
            key.clone_into(&mut self.slots[slot].0);
            self.slots[slot].1 = Some(value.clone());
        }
    }

    fn slot(&self, key: &[u8]) -> Option<usize> {
        (key.len() <= LONGEST_KEY).then(|| self.hasher.hash_one(key) as usize % SLOTS)
    }
}
