//! One MetaGraph of a file. Its parts stay there until they are asked for.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use graphfrost_base::{HashMap, InputFile, Result};
use graphfrost_ir::Name;
use graphfrost_proto::outline::ObjectGraphOutline;
use graphfrost_proto::spine::{entry, meta_graph as field, meta_info, op_def};
use graphfrost_proto::{Message, ops, tf};

use crate::window::{Span, Window};

/// A bare GraphDef counts as a MetaGraph that has nothing but its graph.
#[derive(Clone, Debug)]
pub struct MetaGraph {
    wire: Arc<InputFile>,
    pub(crate) fields: Vec<Span>,
    /// The parts of the GraphDef, which merge. Nearly always one.
    pub(crate) graph: Vec<Range<u64>>,
    op_lists: Vec<Span>,
    tags: Vec<String>,
    tensorflow_version: String,
}

impl MetaGraph {
    pub(crate) fn bare(wire: &Arc<InputFile>) -> Self {
        Self {
            wire: wire.clone(),
            fields: Vec::new(),
            graph: vec![Window::new(wire).whole()],
            op_lists: Vec::new(),
            tags: Vec::new(),
            tensorflow_version: String::new(),
        }
    }

    pub(crate) fn scan(window: &mut Window, message: Range<u64>) -> Result<Self> {
        let mut meta = Self { fields: window.spans(message)?, ..Self::bare(window.file()) };
        meta.graph = meta.all(field::GRAPH).map(Span::payload).collect();
        for info in meta.all(field::INFO).collect::<Vec<_>>() {
            for span in window.spans(info.payload())? {
                match span.delimited() {
                    Some(meta_info::OP_LIST) => meta.op_lists.push(span),
                    Some(meta_info::TAG) => meta.tags.push(window.field(span)?.str()?.to_owned()),
                    Some(meta_info::TENSORFLOW_VERSION) => {
                        window.field(span)?.str()?.clone_into(&mut meta.tensorflow_version);
                    }
                    _ => {}
                }
            }
        }
        Ok(meta)
    }

    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// The release that wrote it; empty if it does not say.
    pub fn tensorflow_version(&self) -> &str {
        &self.tensorflow_version
    }

    pub fn signatures(&self) -> Result<BTreeMap<String, tf::SignatureDef>> {
        self.map(field::SIGNATURE, |_| true)
    }

    pub fn saver(&self) -> Result<Option<tf::SaverDef>> {
        self.single(field::SAVER)
    }

    pub fn collection(&self, name: &str) -> Result<Option<tf::CollectionDef>> {
        Ok(self.map(field::COLLECTION, |key| key == name)?.remove(name))
    }

    pub fn collections(&self) -> Result<BTreeMap<String, tf::CollectionDef>> {
        self.map(field::COLLECTION, |_| true)
    }

    /// `asset_file_def`. Older models list their assets in a collection instead.
    pub fn asset_files(&self) -> Result<Vec<tf::AssetFileDef>> {
        self.read(|window| self.all(field::ASSET_FILE).map(|span| merged(window, [span])).collect())
    }

    pub fn has_object_graph(&self) -> bool {
        self.all(field::OBJECT_GRAPH).next().is_some()
    }

    pub fn object_graph(&self) -> Result<Option<tf::SavedObjectGraph>> {
        self.single(field::OBJECT_GRAPH)
    }

    /// The parts of [`Self::object_graph`] that tie objects together, which are quicker to decode.
    pub fn object_graph_outline(&self) -> Result<Option<ObjectGraphOutline>> {
        self.single(field::OBJECT_GRAPH)
    }

    /// The ops of `stripped_op_list` that the built-in table lacks.
    pub(crate) fn declared_ops(
        &self,
        window: &mut Window,
    ) -> Result<HashMap<Name, Arc<tf::OpDef>>> {
        let mut declared = HashMap::default();
        for list in &self.op_lists {
            for op in
                window.spans(list.payload())?.into_iter().filter(|op| op.delimited() == Some(1))
            {
                let Some(name) = window.find(op.payload(), op_def::NAME)? else { continue };
                let name = window.field(name)?.str()?;
                if ops::builtin(name).is_none() {
                    let def: tf::OpDef = merged(window, [op])?;
                    declared.insert(def.name.as_str().into(), Arc::new(def));
                }
            }
        }
        Ok(declared)
    }

    fn all(&self, number: u32) -> impl Iterator<Item = Span> {
        self.fields.iter().copied().filter(move |span| span.delimited() == Some(number))
    }

    fn read<T>(&self, read: impl FnOnce(&mut Window) -> Result<T>) -> Result<T> {
        read(&mut Window::new(&self.wire)).map_err(|error| error.in_file(self.wire.path()))
    }

    fn single<M: Message + Default>(&self, number: u32) -> Result<Option<M>> {
        let present = self.all(number).next();
        present.map(|_| self.read(|window| merged(window, self.all(number)))).transpose()
    }

    fn map<M: Message + Default>(
        &self,
        number: u32,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, M>> {
        self.read(|window| {
            let mut map = BTreeMap::new();
            for entry in self.all(number) {
                let spans = window.spans(entry.payload())?;
                let key = match spans.iter().rfind(|span| span.delimited() == Some(entry::KEY)) {
                    Some(&key) => window.field(key)?.str()?.to_owned(),
                    None => String::new(),
                };
                if wanted(&key) {
                    let parts =
                        spans.into_iter().filter(|span| span.delimited() == Some(entry::VALUE));
                    map.insert(key, merged(window, parts)?);
                }
            }
            Ok(map)
        })
    }
}

pub(crate) fn merged<M: Message + Default>(
    window: &mut Window,
    parts: impl IntoIterator<Item = Span>,
) -> Result<M> {
    let mut message = M::default();
    parts.into_iter().try_for_each(|part| window.merge(part, &mut message))?;
    Ok(message)
}
