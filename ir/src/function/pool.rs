//! Many short lists in one allocation, so that a node or a value owns none of its own.

use std::ops::{Index, IndexMut, Range};

/// A stretch of a [`Pool`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PoolList {
    start: u32,
    len: u32,
    capacity: u32,
}

impl PoolList {
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Keeps its room.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len as u32);
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len()
    }
}

/// A list that is full moves to the end, with twice the room. What it leaves is not used again, and
/// is less than what it takes.
#[derive(Clone, Debug)]
pub(super) struct Pool<T>(Vec<T>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> Pool<T> {
    #[inline]
    pub fn push(&mut self, list: &mut PoolList, item: T) {
        if list.len == list.capacity {
            self.grow(list, item);
        }
        self.0[list.range().end] = item;
        list.len += 1;
    }

    fn grow(&mut self, list: &mut PoolList, filler: T) {
        let old = list.range();
        // Most lists are filled while they are the last, and so take no more than they need.
        if old.end == self.0.len() {
            list.capacity += 1;
        } else {
            (list.start, list.capacity) = (self.0.len() as u32, (2 * list.len).max(1));
            self.0.extend_from_within(old);
        }
        let end = list.start.checked_add(list.capacity);
        self.0.resize(end.expect("the size limits keep pools within 32 bits") as usize, filler);
    }

    pub fn reserve(&mut self, items: usize) {
        self.0.reserve(items);
    }

    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }
}

impl<T> Index<PoolList> for Pool<T> {
    type Output = [T];

    #[inline]
    fn index(&self, list: PoolList) -> &[T] {
        &self.0[list.range()]
    }
}

impl<T> IndexMut<PoolList> for Pool<T> {
    #[inline]
    fn index_mut(&mut self, list: PoolList) -> &mut [T] {
        &mut self.0[list.range()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_that_grow_in_turn_keep_their_items_in_linear_room() {
        let (mut pool, mut lists) = (Pool::default(), [PoolList::default(); 3]);
        let mut expected = [const { Vec::new() }; 3];
        for item in 0..3000 {
            let index = item % 3;
            pool.push(&mut lists[index], item);
            expected[index].push(item);
            if item % 7 == 0 {
                expected[index].pop();
                lists[index].truncate(expected[index].len());
            }
        }
        assert_eq!(lists.map(|list| pool[list].to_vec()), expected);
        assert!(pool.0.len() <= 4 * 3000);
    }
}
