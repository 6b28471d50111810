//! Typed 32-bit ids, and side tables indexed by them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Id: Copy {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(std::num::NonZeroU32);

        impl Id for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                let number = u32::try_from(index + 1).ok().and_then(std::num::NonZeroU32::new);
                Self(number.expect("the size limits keep ids within 32 bits"))
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    )*};
}

ids! {
    /// A function of a module. Ids are never reused.
    FuncId,
    /// A node of one function. Ids are never reused.
    NodeId,
    /// A result of a node of one function.
    ValueId,
    /// The body of a function, or a region inside it.
    BlockId
}

/// A fact for every id. Ids that were never written to have the default.
#[derive(Clone, Debug)]
pub struct Table<K, V> {
    entries: Vec<V>,
    default: V,
    key: PhantomData<K>,
}

impl<K, V: Default> Default for Table<K, V> {
    fn default() -> Self {
        Self { entries: Vec::new(), default: V::default(), key: PhantomData }
    }
}

impl<K: Id, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, id: K) -> &V {
        self.entries.get(id.index()).unwrap_or(&self.default)
    }
}

impl<K: Id, V: Default> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, id: K) -> &mut V {
        if id.index() >= self.entries.len() {
            self.entries.resize_with(id.index() + 1, V::default);
        }
        &mut self.entries[id.index()]
    }
}

impl<K: Id> Table<K, bool> {
    /// Marks `id`, and says whether it was unmarked.
    #[inline]
    pub fn insert(&mut self, id: K) -> bool {
        !std::mem::replace(&mut self[id], true)
    }
}

/// A map from some ids to others. It is made of pages, so that it is small for a few ids of a large
/// function, and stays in the cache when it is filled in order.
#[derive(Debug)]
pub struct IdMap<K> {
    pages: Vec<Option<Box<[Option<K>; PAGE]>>>,
}

const PAGE: usize = 128;

impl<K> Default for IdMap<K> {
    fn default() -> Self {
        Self { pages: Vec::new() }
    }
}

impl<K: Id> IdMap<K> {
    pub fn get(&self, id: &K) -> Option<&K> {
        self.pages.get(id.index() / PAGE)?.as_ref()?[id.index() % PAGE].as_ref()
    }

    pub fn contains_key(&self, id: &K) -> bool {
        self.get(id).is_some()
    }

    pub fn insert(&mut self, id: K, image: K) {
        let page = id.index() / PAGE;
        self.pages.resize(self.pages.len().max(page + 1), None);
        self.pages[page].get_or_insert_with(|| Box::new([None; PAGE]))[id.index() % PAGE] =
            Some(image);
    }
}

impl<K: Id> Index<&K> for IdMap<K> {
    type Output = K;

    fn index(&self, id: &K) -> &K {
        self.get(id).expect("the id is mapped")
    }
}

impl<K: Id> Extend<(K, K)> for IdMap<K> {
    fn extend<I: IntoIterator<Item = (K, K)>>(&mut self, pairs: I) {
        for (id, image) in pairs {
            self.insert(id, image);
        }
    }
}
