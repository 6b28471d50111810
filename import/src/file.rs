//! A file that holds a GraphDef, a MetaGraph or a SavedModel, in binary or text.

use std::path::Path;
use std::sync::Arc;

use graphfrost_base::{Error, InputFile, Result, byte_size, decode_text, err, foreign, limits};
use graphfrost_ir::Module;
use graphfrost_ir::container::{Container, ContainerKind, MetaGraphParts, Part};
use graphfrost_proto::spine::{meta_graph, saved_model};
use graphfrost_proto::text::{self, Root};

use crate::locate::checkpoint_as_model;
use crate::window::{Span, Window};
use crate::{MetaGraph, graph, identify};

/// Enough to tell text from a binary graph that opens with a long name.
const HEAD_BYTES: u64 = 4 << 10;

/// Which of a library's functions to import. Every node of the graph always is.
#[derive(Clone, Copy, Debug)]
pub enum ImportScope<'a> {
    All,
    /// The functions that these nodes and their ancestors reach. Names of no node are ignored.
    ReachableFrom(&'a [&'a str]),
}

#[derive(Debug)]
pub struct Imported {
    pub module: Module,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct ModelFile {
    input: Arc<InputFile>,
    /// The encoded message: `input`, or what its text stands for.
    wire: Arc<InputFile>,
    kind: ContainerKind,
    meta_graphs: Vec<MetaGraph>,
}

impl ModelFile {
    pub fn open(file: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(InputFile::open(file.as_ref())?)
    }

    pub fn from_input(input: Arc<InputFile>) -> Result<Self> {
        Self::scan(input.clone()).map_err(|error| blame(&input, error))
    }

    /// `path` names the bytes in messages.
    pub fn from_bytes(path: impl AsRef<Path>, bytes: Vec<u8>) -> Result<Self> {
        Self::from_input(InputFile::from_bytes(path.as_ref(), bytes))
    }

    pub fn path(&self) -> &Path {
        self.input.path()
    }

    pub fn kind(&self) -> ContainerKind {
        self.kind
    }

    pub fn is_text(&self) -> bool {
        !Arc::ptr_eq(&self.input, &self.wire)
    }

    /// The file's MetaGraphs, of which there is at least one. A bare graph counts as one.
    pub fn meta_graphs(&self) -> &[MetaGraph] {
        &self.meta_graphs
    }

    /// Imports the graph of the MetaGraph at `index`. The module is not verified.
    pub fn import(&self, index: usize, scope: ImportScope<'_>) -> Result<Imported> {
        graph::import(Window::new(&self.wire), &self.meta_graphs[index], scope)
            .map_err(|error| blame(&self.input, error))
    }

    /// Imports the whole file, and returns the warnings too.
    pub fn import_container(&self) -> Result<(Container, Vec<String>)> {
        let mut warnings = Vec::new();
        let container = self.container(&mut warnings).map_err(|error| blame(&self.input, error))?;
        Ok((container, warnings))
    }

    fn container(&self, warnings: &mut Vec<String>) -> Result<Container> {
        let mut module = |index| {
            let imported = self.import(index, ImportScope::All)?;
            warnings.extend(imported.warnings);
            Ok(Box::new(imported.module))
        };
        let mut window = Window::new(&self.wire);
        match self.kind {
            ContainerKind::GraphDef => module(0).map(Container::GraphDef),
            ContainerKind::MetaGraph => {
                self.meta_graph_parts(&mut window, 0, module).map(Container::MetaGraph)
            }
            ContainerKind::SavedModel => {
                let (mut parts, mut index) = (Vec::new(), 0);
                for span in window.spans(window.whole())? {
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

    fn scan(input: Arc<InputFile>) -> Result<Self> {
        foreign::check(&input)?;
        let (wire, kind) =
            if text::looks_like_text(&input.read_range(0, input.len().min(HEAD_BYTES))?) {
                transcode(&input)?
            } else {
                (input.clone(), binary_kind(&input)?)
            };
        let window = &mut Window::new(&wire);
        let meta_graphs = match kind {
            ContainerKind::GraphDef => vec![MetaGraph::bare(&wire)],
            ContainerKind::MetaGraph => vec![MetaGraph::scan(window, window.whole())?],
            ContainerKind::SavedModel => (window.spans(window.whole())?.into_iter())
                .filter(|span| span.delimited() == Some(saved_model::META_GRAPH))
                .map(|span| MetaGraph::scan(window, span.payload()))
                .collect::<Result<_>>()?,
        };
        if meta_graphs.is_empty() {
            return Err(identify::no_model());
        }
        Ok(Self { input, wire, kind, meta_graphs })
    }
}

/// The kind of model that a file looks like, told without reading it all.
pub fn kind_of(input: &Arc<InputFile>) -> Option<ContainerKind> {
    /// Text may open with a licence or other comments.
    const TEXT_HEAD_BYTES: u64 = 1 << 18;
    let head = |bytes| input.read_range(0, input.len().min(bytes)).ok();
    if !text::looks_like_text(&head(HEAD_BYTES)?) {
        return identify::kind(&mut Window::new(input)).ok();
    }
    text::guess_root(&decode_text(&head(TEXT_HEAD_BYTES)?)).map(kind_with)
}

fn kind_with(root: Root) -> ContainerKind {
    let kinds = [ContainerKind::MetaGraph, ContainerKind::SavedModel];
    kinds.into_iter().find(|kind| kind.root() == root).unwrap_or(ContainerKind::GraphDef)
}

/// A file that is being written looks damaged.
fn blame(input: &InputFile, error: Error) -> Error {
    input.check_unchanged().err().unwrap_or(error).in_file(input.path())
}

fn binary_kind(input: &Arc<InputFile>) -> Result<ContainerKind> {
    let (mut window, len) = (Window::new(input), input.len());
    if graphfrost_checkpoint::is_table(input) && window.spans(0..len).is_err() {
        return Err(checkpoint_as_model(input.path()));
    }
    if len > limits::MESSAGE_BYTES {
        let (size, most) = (byte_size(len), byte_size(limits::MESSAGE_BYTES));
        return Err(err!(
            Limit,
            "the file is too large: it takes {size}, and protobuf ends at {most}"
        ));
    }
    identify::kind(&mut window)
}

fn transcode(input: &InputFile) -> Result<(Arc<InputFile>, ContainerKind)> {
    let (path, text) = (input.path(), input.read_text()?);
    let root = text::guess_root(&text);
    if root.is_none()
        && text::parse(&text, Root::CheckpointState).is_ok_and(|wire| !wire.is_empty())
    {
        return Err(checkpoint_as_model(path));
    }
    let kind = root.map_or(ContainerKind::GraphDef, kind_with);
    let wire = text::parse(&text, kind.root()).map_err(|error| match root {
        Some(_) => error,
        None => error.note("this text is no GraphDef, MetaGraph or SavedModel"),
    })?;
    if root.is_none() {
        return Err(err!(Damaged, "the file is empty, but for spaces and comments"));
    }
    Ok((InputFile::from_bytes(path, wire), kind))
}

/// A field of a `root` message that is written back as it is, once it is known to be sound.
fn carried<T>(window: &mut Window, span: Span, root: Root) -> Result<Part<T>> {
    text::check(window.reader(span.whole())?, root)?;
    Ok(Part::Fields(window.bytes(span.whole())?.to_vec()))
}
