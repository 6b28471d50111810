//! Changing a model's encoding, by way of the IR.

use std::path::Path;

use graphfrost_base::err;
use graphfrost_export::Outputs;
use graphfrost_import::{ModelFile, Scope, tagged};
use graphfrost_ir::container::Container;

use crate::files::{self, Model};
use crate::{Result, text};

/// How to [`convert`]. By default the message stays of its kind.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ConvertOptions {
    graph_only: bool,
    tags: Option<Vec<String>>,
}

impl ConvertOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to write only the GraphDef of a MetaGraph or SavedModel.
    pub fn graph_only(mut self, graph_only: bool) -> Self {
        self.graph_only = graph_only;
        self
    }

    /// The tags of the MetaGraph that [`Self::graph_only`] takes: by default the only one, or else `serve`.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tags = Some(tags.into_iter().map(Into::into).collect());
        self
    }
}

/// What [`convert`] has to say.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConvertReport {
    /// What was chosen on the caller's behalf, such as a version under a Serving base path.
    pub notes: Vec<String>,
    /// What the output lacks that the input had.
    pub warnings: Vec<String>,
}

/// Writes `model` to `out`: as text if the name ends in `.pbtxt`, as MLIR text if it ends in
/// `.mlir`, and otherwise as binary. MLIR text holds only the graph, and gives a GraphDef.
///
/// Every node is rebuilt, but nothing is changed: a binary file comes back byte for byte.
/// If this fails, an existing `out` stays as it was.
///
/// ```
/// use graphfrost::{ConvertOptions, convert};
///
/// let folder = tempfile::tempdir()?;
/// let (text, binary) = (folder.path().join("graph.pbtxt"), folder.path().join("graph.pb"));
/// std::fs::write(&text, r#"node { name: "a" op: "NoOp" }"#)?;
/// convert(&text, &binary, &ConvertOptions::new())?;
/// assert_eq!(std::fs::read(&binary)?, b"\n\t\n\x01a\x12\x04NoOp");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn convert(
    model: impl AsRef<Path>,
    out: impl AsRef<Path>,
    options: &ConvertOptions,
) -> Result<ConvertReport> {
    let to_mlir = text::is_asked_for(out.as_ref());
    if options.tags.is_some() && !options.graph_only && !to_mlir {
        let error = err!(Usage, "tags choose a graph, but the whole file is being converted");
        return Err(error.help("add --to graphdef, or leave out --tags").into());
    }
    let opened = files::open(model.as_ref())?;
    let (container, mut warnings) = match opened.model {
        Model::Protobuf(file) => read(&file, options, to_mlir)?,
        Model::Mlir(source) => {
            let mut module = source.module()?;
            let flags = [("--tags", options.tags.is_some())];
            let mut warnings = Vec::from_iter(files::without_effect(&flags, text::ON_TEXT));
            if !to_mlir {
                let lowered = text::lower(&mut module);
                warnings.extend(lowered.map_err(|error| error.in_file(opened.input.path()))?.1);
            }
            (module.into(), warnings)
        }
    };
    let mut outputs = Outputs::new();
    outputs.made_from(&opened.input);
    let saved = files::save(&mut outputs, out.as_ref(), &container, &|_, _| {});
    warnings.extend(saved.map_err(|error| error.in_file(opened.input.path()))?);
    outputs.commit()?;
    Ok(ConvertReport { notes: opened.notes, warnings })
}

fn read(
    file: &ModelFile,
    options: &ConvertOptions,
    to_mlir: bool,
) -> graphfrost_base::Result<(Container, Vec<String>)> {
    if !options.graph_only && !to_mlir {
        return file.import_container();
    }
    let index = tagged(file, options.tags.as_deref())?;
    let mut imported = file.import(index, Scope::All)?;
    if to_mlir {
        graphfrost_import::attach_locations(file, &mut imported.module);
    }
    Ok((imported.module.into(), imported.warnings))
}
