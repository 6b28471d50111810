//! Attribute lists.

use std::sync::Arc;

use crate::{Attr, DType, Name, Shape};

/// Attributes in the order of their file. Clones share one list until either is edited.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attrs(Option<Arc<Vec<(Name, Attr)>>>);

impl Attrs {
    pub fn as_slice(&self) -> &[(Name, Attr)] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Name, &Attr)> + Clone {
        self.as_slice().iter().map(|(key, value)| (key, value))
    }

    pub fn is_empty(&self) -> bool {
        self.as_slice().is_empty()
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Attr> {
        self.as_slice().iter().find(|(found, _)| found == key).map(|(_, value)| value)
    }

    pub fn contains(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Replaces a value where it stands, or adds it in sorted position.
    pub fn set(&mut self, key: &str, value: Attr) {
        if self.get(key) == Some(&value) {
            return;
        }
        let list = Arc::make_mut(self.0.get_or_insert_default());
        match list.iter_mut().find(|(found, _)| found == key) {
            Some((_, old)) => *old = value,
            None => {
                let position = list.iter().position(|(found, _)| found.as_str() > key);
                list.insert(position.unwrap_or(list.len()), (key.into(), value));
            }
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Attr> {
        let position = self.as_slice().iter().position(|(found, _)| found == key)?;
        Some(Arc::make_mut(self.0.as_mut()?).remove(position).1)
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        if let Some(list) = &mut self.0
            && !list.iter().all(|(key, _)| keep(key))
        {
            Arc::make_mut(list).retain(|(key, _)| keep(key));
        }
    }

    pub fn int(&self, key: &str) -> Option<i64> {
        self.get(key)?.as_int()
    }

    pub fn float(&self, key: &str) -> Option<f32> {
        self.get(key)?.as_float()
    }

    pub fn bool(&self, key: &str) -> Option<bool> {
        self.get(key)?.as_bool()
    }

    /// Whether a boolean is present and true.
    pub fn flag(&self, key: &str) -> bool {
        self.bool(key) == Some(true)
    }

    pub fn str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn dtype(&self, key: &str) -> Option<DType> {
        self.get(key)?.as_dtype()
    }

    pub fn shape(&self, key: &str) -> Option<Shape> {
        self.get(key)?.as_shape()
    }

    pub fn func(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_func()
    }
}

/// Keeps the given order. Keys must be distinct.
impl<K: Into<Name>> FromIterator<(K, Attr)> for Attrs {
    fn from_iter<I: IntoIterator<Item = (K, Attr)>>(entries: I) -> Self {
        let list: Vec<_> = entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Self((!list.is_empty()).then(|| Arc::new(list)))
    }
}
