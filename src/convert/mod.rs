//! Changing a model's encoding, by way of the IR.

mod in_place;

use std::path::Path;

use graphfrost_base::err;
use graphfrost_import::{Home, ImportScope, ModelFile, tagged};
use graphfrost_ir::Module;
use graphfrost_ir::container::{Container, Part};

use crate::files::{self, Model};
use crate::guard::{Destination, OutputGuard};
use crate::{Result, mlir};

/// How to [`convert`]. By default the message stays of its kind.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ConvertOptions {
    graph_only: bool,
    tags: Option<Vec<String>>,
    force: bool,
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

    /// Whether the output may replace an input, a checkpoint, a MetaGraph or a trained SavedModel.
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }
}

/// What [`convert`] has to say.
#[derive(Clone, Debug, serde::Serialize)]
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
/// If this fails, an existing `out` stays as it was. It may be `model` itself, if nothing is lost.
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
    let to_mlir = mlir::is_asked_for(out.as_ref());
    if options.tags.is_some() && !options.graph_only && !to_mlir {
        let error = err!(Usage, "tags choose a graph, but the whole file is being converted");
        return Err(error.help("add --to graphdef, or leave out --tags").into());
    }
    let opened = files::open(model.as_ref())?;
    let (container, mut warnings) = match &opened.model {
        Model::Protobuf(file) => read(file, &opened.home(), options, to_mlir)?,
        Model::Mlir(source) => {
            let mut module = source.module()?;
            let flags = [("--tags", options.tags.is_some())];
            let mut warnings = Vec::from_iter(files::without_effect(&flags, mlir::ON_TEXT));
            if !to_mlir {
                let lowered = mlir::lower(&mut module);
                warnings.extend(lowered.map_err(|error| error.in_file(opened.input.path()))?.1);
            }
            (module.into(), warnings)
        }
    };
    let destination = Destination::file(out.as_ref());
    let strict = OutputGuard::new(options.force)
        .reading(&opened.access.reads)
        .needing(modules(&container).flat_map(files::needed_by));
    let replaceable = in_place::replaceable(&opened, &container, destination.out, options)?;
    let mut guard = strict.clone();
    if let Some(input) = replaceable {
        guard = guard.rewriting(input);
    }
    guard.write(destination, |outputs| {
        outputs.made_from(&opened.input);
        let saved = files::save(outputs, destination.out, &container, &|_, _| {});
        warnings.extend(saved.map_err(|error| error.in_file(opened.input.path()))?);
        // Each warning tells of something that the output lacks.
        match warnings.first() {
            Some(loss) => strict.check(destination).map(drop).map_err(|error| error.note(loss)),
            None => Ok(()),
        }
    })?;
    Ok(ConvertReport { notes: opened.notes, warnings })
}

fn read(
    file: &ModelFile,
    home: &Home,
    options: &ConvertOptions,
    to_mlir: bool,
) -> graphfrost_base::Result<(Container, Vec<String>)> {
    if !options.graph_only && !to_mlir {
        return file.import_container();
    }
    let index = tagged(file, options.tags.as_deref())?;
    let mut imported = file.import(index, ImportScope::All)?;
    if to_mlir {
        graphfrost_import::attach_locations(home, &mut imported.module);
    }
    Ok((imported.module.into(), imported.warnings))
}

fn modules(container: &Container) -> impl Iterator<Item = &Module> {
    fn held<T>(parts: &[Part<T>]) -> impl Iterator<Item = &T> {
        parts.iter().filter_map(|part| if let Part::Held(held) = part { Some(held) } else { None })
    }
    let modules: Vec<_> = match container {
        Container::GraphDef(module) => vec![module],
        Container::MetaGraph(parts) => held(parts).collect(),
        Container::SavedModel(parts) => held(parts).flat_map(|parts| held(parts)).collect(),
    };
    modules.into_iter().map(|module| &**module)
}
