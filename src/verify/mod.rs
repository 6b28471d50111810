//! `verify`: whether models and checkpoints are whole.
//!
//! A *fault* is damage, or something that would keep TensorFlow from loading or running the model.
//! A *warning* is something that could not be checked, or that may be as its author meant.

mod discover;
mod graph;
mod weights;

use std::path::Path;

use graphfrost_base::{self as base, ErrorKind};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::{Request, Signatures};
use serde::Serialize;

use crate::files::{self, Model, Opened};
use crate::{Error, FileKind};
use discover::Target;
use weights::Checkpoints;

/// The verdict on one model or checkpoint.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// The SavedModel's folder, the graph's file or the checkpoint's prefix.
    pub path: String,
    /// What it is; `None` if it could not be opened.
    pub kind: Option<FileKind>,
    /// How many nodes were checked.
    pub nodes: usize,
    /// How many of a checkpoint's tensors were checked.
    pub tensors: usize,
    /// What is wrong with it. A sound model has no faults.
    pub faults: Vec<Error>,
    /// What could not be checked, or is odd.
    pub warnings: Vec<String>,
}

/// Checks a model or a checkpoint, or all that lie under a folder: each graph's structure, every
/// checksum, that variables fit the checkpoint, the assets, and `fingerprint.pb`.
///
/// Each is checked as the iterator reaches it, in the order of their paths. Damage is reported
/// there; the only error is a path that does not exist or holds nothing to check.
///
/// ```
/// for model in graphfrost::verify("fixtures")? {
///     assert!(model.faults.is_empty(), "{}: {}", model.path, model.faults[0]);
/// }
/// # Ok::<(), graphfrost::Error>(())
/// ```
pub fn verify<P: AsRef<Path>>(
    path: P,
) -> crate::Result<impl Iterator<Item = Verification> + use<P>> {
    let mut checkpoints = Checkpoints::default();
    let targets = discover::targets(path.as_ref())?.into_iter();
    Ok(targets.filter_map(move |target| check(target, &mut checkpoints)))
}

fn check(target: Target, checkpoints: &mut Checkpoints) -> Option<Verification> {
    let mut report = Verification::of(target.path());
    let outcome = match target {
        Target::Checkpoint(prefix) if checkpoints.has_checked(&prefix) => return None,
        Target::Checkpoint(prefix) => Checkpoint::open(&prefix).map(|checkpoint| {
            report.kind = Some(FileKind::Checkpoint);
            checkpoints.check_sums(&checkpoint, &mut report);
        }),
        Target::Model { file, .. } => check_model(&file, checkpoints, &mut report),
        Target::Unreadable(_, error) => Err(error),
    };
    report.add_faults(outcome.err());
    Some(report)
}

fn check_model(
    path: &Path,
    checkpoints: &mut Checkpoints,
    report: &mut Verification,
) -> base::Result<()> {
    let file = files::open(path)?;
    report.kind = Some(file.model.kind());
    // A sound module need not be one that a GraphDef could hold.
    if let Model::Mlir(source) = &file.model {
        for module in source.modules()? {
            graph::check_module(&module, path, report);
            check_assets(&file, module.assets.values(), report);
        }
        return Ok(());
    }
    let request =
        Request { signatures: Signatures::All, every_function: true, ..Request::default() };
    let mut values = Vec::new();
    file.for_each_graph(&request, |mut model, meta| {
        report.warnings.append(&mut model.warnings);
        report.add_faults(meta.and_then(|meta| meta.object_graph().err()));
        graph::check(&model, path, report);
        check_assets(&file, model.assets.iter().map(|asset| &asset.file), report);
        values.extend(weights::restored_values(&model));
    })?;
    checkpoints.check_with(&file, values, report);
    Ok(())
}

/// Only a SavedModel is meant to carry its assets with it.
fn check_assets<'a>(
    model: &Opened,
    files: impl Iterator<Item = &'a String>,
    report: &mut Verification,
) {
    let (home, is_saved_model) = (model.home(), model.model.kind() == FileKind::SavedModel);
    let read = |file: &String| home.open_asset(file)?.read_all();
    for error in base::IndexSet::from_iter(files).into_iter().filter_map(|file| read(file).err()) {
        let is_fault = is_saved_model || error.kind() != ErrorKind::NotFound;
        report.add(error, is_fault);
    }
}

impl Verification {
    fn of(path: &Path) -> Self {
        Self {
            path: path.to_string_lossy().into_owned(),
            kind: None,
            nodes: 0,
            tensors: 0,
            faults: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn add(&mut self, error: base::Error, is_fault: bool) {
        if is_fault {
            self.faults.push(error.into())
        } else {
            self.warnings.push(error.to_string())
        }
    }

    fn add_faults(&mut self, faults: impl IntoIterator<Item = base::Error>) {
        self.faults.extend(faults.into_iter().map(Error::from));
    }
}
