//! A file that holds a GraphDef, a MetaGraph or a SavedModel, in binary or text.

use std::path::Path;
use std::sync::Arc;

use graphfrost_base::{InputFile, Result, byte_size, err, foreign, limits};
use graphfrost_ir::Module;
use graphfrost_ir::container::{Container, Kind, MetaGraphParts, Part};
use graphfrost_proto::spine::{meta_graph, saved_model};
use graphfrost_proto::text::{self, Root};

use crate::locate::checkpoint_as_model;
use crate::window::{Source, Span, Window};
use crate::{MetaGraph, graph, identify};

/// Enough to tell text from a binary graph that opens with a long name.
const HEAD_BYTES: u64 = 4 << 10;

/// How a checkpoint's index, or a whole V1 checkpoint, ends.
const TABLE_MAGIC: [u8; 8] = 0xdb47_7524_8b80_fb57_u64.to_le_bytes();

/// Which of a library's functions to import. Every node of the graph always is.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    All,
    /// Those that these nodes and their ancestors reach. Names of no node are ignored.
    ReachableFrom(&'a [&'a str]),
}

#[derive(Debug)]
pub struct Imported {
    pub module: Module,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct ModelFile {
    path: Arc<Path>,
    input: Option<Arc<InputFile>>,
    source: Source,
    kind: Kind,
    is_text: bool,
    meta_graphs: Vec<MetaGraph>,
}

impl ModelFile {
    pub fn open(file: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(InputFile::open(file.as_ref())?)
    }

    pub fn from_input(input: Arc<InputFile>) -> Result<Self> {
        let file = Self::from_source(input.path(), Source::File(input.clone()))?;
        Ok(Self { input: Some(input), ..file })
    }

    /// `path` names the bytes in messages.
    pub fn from_bytes(path: impl AsRef<Path>, bytes: Vec<u8>) -> Result<Self> {
        Self::from_source(path.as_ref(), Source::Memory(bytes.into()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The open file, unless this was made from bytes.
    pub fn input(&self) -> Option<&Arc<InputFile>> {
        self.input.as_ref()
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn is_text(&self) -> bool {
        self.is_text
    }

    /// At least one.
    pub fn meta_graphs(&self) -> &[MetaGraph] {
        &self.meta_graphs
    }

    /// Imports the graph of the MetaGraph at `index`. The module is not verified.
    pub fn import(&self, index: usize, scope: Scope<'_>) -> Result<Imported> {
        graph::import(Window::new(&self.source), &self.meta_graphs[index], scope)
            .map_err(|error| self.blame(error))
    }

    /// Imports the whole file, and returns the warnings too.
    pub fn import_container(&self) -> Result<(Container, Vec<String>)> {
        let mut warnings = Vec::new();
        let container = self.container(&mut warnings).map_err(|error| self.blame(error))?;
        Ok((container, warnings))
    }

    /// A file that is being written looks damaged.
    fn blame(&self, error: graphfrost_base::Error) -> graphfrost_base::Error {
        let changed = self.input.as_ref().and_then(|input| input.check_unchanged().err());
        changed.unwrap_or(error).in_file(&self.path)
    }

    fn container(&self, warnings: &mut Vec<String>) -> Result<Container> {
        let mut module = |index| {
            let imported = self.import(index, Scope::All)?;
            warnings.extend(imported.warnings);
            Ok(Box::new(imported.module))
        };
        let mut window = Window::new(&self.source);
        match self.kind {
            Kind::GraphDef => module(0).map(Container::GraphDef),
            Kind::MetaGraph => {
                self.meta_graph_parts(&mut window, 0, module).map(Container::MetaGraph)
            }
            Kind::SavedModel => {
                let (mut parts, mut index) = (Vec::new(), 0);
                for span in window.spans(self.source.whole())? {
                    if span.delimited() == Some(saved_model::META_GRAPH) {
                        parts.push(Part::Held(self.meta_graph_parts(
                            &mut window,
                            index,
                            &mut module,
                        )?));
                        index += 1;
                    } else {
                        parts.push(carried(&mut window, span, Root::SavedModel)?);
                    }
                }
                Ok(Container::SavedModel(parts))
            }
        }
    }

    fn meta_graph_parts(
        &self,
        window: &mut Window,
        index: usize,
        module: impl FnOnce(usize) -> Result<Box<Module>>,
    ) -> Result<MetaGraphParts> {
        let (mut parts, mut module) = (Vec::new(), Some(module));
        for &span in &self.meta_graphs[index].fields {
            if span.delimited() != Some(meta_graph::GRAPH) {
                parts.push(carried(window, span, Root::MetaGraphDef)?);
            } else if let Some(module) = module.take() {
                parts.push(Part::Held(module(index)?));
            }
        }
        Ok(parts)
    }

    fn from_source(path: &Path, source: Source) -> Result<Self> {
        Self::scan(path.into(), source).map_err(|error| error.in_file(path))
    }

    fn scan(path: Arc<Path>, source: Source) -> Result<Self> {
        let (mut window, len) = (Window::new(&source), source.whole().end);
        let head = window.bytes(0..len.min(HEAD_BYTES))?;
        let is_text = text::looks_like_text(head);
        if let Some(error) = foreign::identify(&head[..len.min(foreign::HEAD_BYTES) as usize]) {
            return Err(error);
        }
        if window.bytes(len.saturating_sub(TABLE_MAGIC.len() as u64)..len)? == TABLE_MAGIC
            && window.spans(0..len).is_err()
        {
            return Err(checkpoint_as_model(&path));
        }
        let (source, kind) =
            if is_text { transcode(&path, &source)? } else { (source, binary_kind(&mut window)?) };
        let window = &mut Window::new(&source);
        let meta_graphs = match kind {
            Kind::GraphDef => vec![MetaGraph::bare(&source, &path)],
            Kind::MetaGraph => vec![MetaGraph::scan(window, &path, source.whole())?],
            Kind::SavedModel => (window.spans(source.whole())?.into_iter())
                .filter(|span| span.delimited() == Some(saved_model::META_GRAPH))
                .map(|span| MetaGraph::scan(window, &path, span.payload()))
                .collect::<Result<_>>()?,
        };
        if meta_graphs.is_empty() {
            return Err(identify::no_model());
        }
        Ok(Self { path, input: None, source, kind, is_text, meta_graphs })
    }
}

fn binary_kind(window: &mut Window) -> Result<Kind> {
    let len = window.source().whole().end;
    if len > limits::MESSAGE_BYTES {
        let (size, most) = (byte_size(len), byte_size(limits::MESSAGE_BYTES));
        return Err(err!(
            Limit,
            "the file is too large: it takes {size}, and protobuf ends at {most}"
        ));
    }
    identify::kind(window)
}

fn transcode(path: &Path, source: &Source) -> Result<(Source, Kind)> {
    let text = text::decode_source(match source {
        Source::File(file) => file.read_all()?,
        Source::Memory(bytes) => bytes.to_vec(),
    })?;
    let root = text::guess_root(&text);
    if root.is_none()
        && text::parse(&text, Root::CheckpointState).is_ok_and(|wire| !wire.is_empty())
    {
        return Err(checkpoint_as_model(path));
    }
    let kind =
        [Kind::MetaGraph, Kind::SavedModel].into_iter().find(|kind| Some(kind.root()) == root);
    let kind = kind.unwrap_or(Kind::GraphDef);
    let wire = text::parse(&text, kind.root()).map_err(|error| match root {
        Some(_) => error,
        None => error.note("this text is no GraphDef, MetaGraph or SavedModel"),
    })?;
    if root.is_none() {
        return Err(err!(Damaged, "the file is empty, but for spaces and comments"));
    }
    Ok((Source::Memory(wire.into()), kind))
}

/// A field of a `root` message that is written back as it is, once it is known to be sound.
fn carried<T>(window: &mut Window, span: Span, root: Root) -> Result<Part<T>> {
    text::check(window.reader(span.whole())?, root)?;
    Ok(Part::Fields(window.bytes(span.whole())?.to_vec()))
}
