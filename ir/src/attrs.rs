//! Attribute lists.

use ecow::EcoVec;

use crate::{Attr, DType, Name, Shape};

/// Attributes in the order of their file. Clones share one list until either is edited.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attrs(EcoVec<(Name, Attr)>);

impl Attrs {
    pub fn as_slice(&self) -> &[(Name, Attr)] {
        &self.0
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Name, &Attr)> + Clone {
        self.as_slice().iter().map(|(key, value)| (key, value))
    }

    pub fn is_empty(&self) -> bool {
        self.as_slice().is_empty()
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Attr> {
        Some(&self.0[self.position(key)?].1)
    }

    pub fn contains(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Replaces a value where it stands, or adds it in sorted position.
    pub fn set(&mut self, key: &str, value: Attr) {
        match self.position(key) {
            Some(position) if self.0[position].1 == value => {}
            Some(position) => self.0.make_mut()[position].1 = value,
            None => {
                let position = self.0.iter().position(|(found, _)| found.as_str() > key);
                self.0.insert(position.unwrap_or(self.0.len()), (key.into(), value));
            }
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Attr> {
        Some(self.0.remove(self.position(key)?).1)
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        if !self.0.iter().all(|(key, _)| keep(key)) {
            self.0 = self.0.iter().filter(|(key, _)| keep(key)).cloned().collect();
        }
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        self.0.iter().position(|(found, _)| found == key)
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

    /// A string that need not be UTF-8. Empty if the attribute is absent or anything else.
    pub fn bytes(&self, key: &str) -> &[u8] {
        self.get(key).and_then(Attr::as_bytes).unwrap_or_default()
    }

    /// A list of strings. Empty if the attribute is absent or anything else.
    pub fn strings(&self, key: &str) -> Vec<String> {
        self.get(key).and_then(Attr::as_strings).unwrap_or_default()
    }

    /// A list of integers. Empty if the attribute is absent or anything else.
    pub fn ints(&self, key: &str) -> Vec<i64> {
        self.get(key).and_then(Attr::as_ints).unwrap_or_default()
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
        Self(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }
}
