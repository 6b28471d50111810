//! `verify`: whether models and checkpoints are whole.
//!
//! A *fault* is damage, or something that would keep TensorFlow from loading or running the model.
//! A *warning* is something that could not be checked, or that may be as its author meant.

mod discover;
mod graph;

use std::path::{Path, PathBuf};

use graphfrost_base::{self as base, ErrorKind, HashMap, InputFile, err, foreign, quoted};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::{Request, Signatures, declared_variables};
use graphfrost_ir::loaded::Loaded;
use graphfrost_proto::{Message, tf};
use serde::Serialize;

use crate::files::{self, Model, Opened};
use crate::{Error, FileKind};
use discover::Target;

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
    let mut checked = Checked::default();
    let targets = discover::targets(path.as_ref())?.into_iter();
    Ok(targets.filter_map(move |target| checked.verify(target)))
}

/// The damage of each checkpoint that has been read, since several graphs may share one.
#[derive(Default)]
struct Checked(HashMap<PathBuf, Vec<base::Error>>);

impl Checked {
    fn verify(&mut self, target: Target) -> Option<Verification> {
        let mut report = Verification::of(target.path());
        let outcome = match target {
            Target::Checkpoint(prefix) if self.0.contains_key(&prefix) => return None,
            Target::Checkpoint(prefix) => Checkpoint::open(&prefix).map(|checkpoint| {
                report.kind = Some(FileKind::Checkpoint);
                self.checksums(&checkpoint, &mut report);
            }),
            Target::Model { file, .. } => {
                files::open(&file).and_then(|file| self.model(&file, &mut report))
            }
            Target::Unreadable(_, error) => Err(error),
        };
        report.add_faults(outcome.err());
        Some(report)
    }

    fn model(&mut self, file: &Opened, report: &mut Verification) -> base::Result<()> {
        report.kind = Some(file.model.kind());
        // A sound module need not be one that a GraphDef could hold.
        if let Model::Mlir(source) = &file.model {
            for module in source.modules()? {
                graph::check_module(&module, file.input.path(), report);
            }
            return Ok(());
        }
        let request =
            Request { signatures: Signatures::All, every_function: true, ..Request::default() };
        let mut models = Vec::new();
        file.for_each_graph(&request, |mut model, _| {
            report.warnings.append(&mut model.warnings);
            graph::check(&model, file.input.path(), report);
            check_assets(&model, file.model.kind() == FileKind::SavedModel, report);
            models.push(model);
        })?;
        self.weights(file, &models, report);
        Ok(())
    }

    fn weights(&mut self, file: &Opened, models: &[Loaded], report: &mut Verification) {
        let (home, is_saved_model) = (file.home(), file.model.kind() == FileKind::SavedModel);
        let restored = |model: &Loaded| {
            let variables = declared_variables(&model.module).into_keys();
            variables.filter(|variable| model.saved.restores(variable)).collect::<Vec<_>>()
        };
        let variables: Vec<_> = models.iter().map(restored).collect();
        let is_needed = variables.iter().any(|of_one| !of_one.is_empty());
        let has_files = || {
            home.folder().join("variables").read_dir().is_ok_and(|mut files| files.next().is_some())
        };
        if !(is_needed || is_saved_model && has_files()) {
            return;
        }
        let checkpoint = match home.open_checkpoint(None) {
            Ok(checkpoint) => checkpoint,
            Err(error) if error.kind() == ErrorKind::NotFound && !is_needed => return,
            Err(error) => {
                let is_absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Usage);
                return report.add(error, is_saved_model || !is_absent);
            }
        };
        self.checksums(&checkpoint, report);
        if is_saved_model {
            check_fingerprint(&home.folder().join("fingerprint.pb"), &checkpoint, report);
        }
        // A checkpoint that merely lies beside a graph may be meant for another.
        let is_own = is_saved_model || file.input.path().with_extension("") == checkpoint.prefix();
        for (model, variables) in models.iter().zip(variables) {
            for error in
                variables.iter().filter_map(|variable| model.saved.variable(variable).err())
            {
                match error.kind() {
                    ErrorKind::Invalid => report.add(error, is_own),
                    ErrorKind::Unsupported | ErrorKind::Refused | ErrorKind::Limit => {
                        report.add(error, false)
                    }
                    // The checksums have shown it.
                    _ => {}
                }
            }
        }
    }

    fn checksums(&mut self, checkpoint: &Checkpoint, report: &mut Verification) {
        let damage =
            self.0.entry(checkpoint.prefix().to_owned()).or_insert_with(|| checkpoint.verify());
        report.tensors = checkpoint.keys().len();
        report.add_faults(damage.iter().cloned());
    }
}

/// Only a SavedModel is meant to carry its assets with it.
fn check_assets(model: &Loaded, is_saved_model: bool, report: &mut Verification) {
    let files: base::IndexSet<_> = model.assets.iter().map(|asset| &asset.file).collect();
    for error in files.into_iter().filter_map(|file| model.saved.asset(file).err()) {
        let is_fault = is_saved_model || error.kind() != ErrorKind::NotFound;
        report.add(error, is_fault);
    }
}

fn check_fingerprint(path: &Path, checkpoint: &Checkpoint, report: &mut Verification) {
    let compare = || {
        let file = InputFile::open(path)?;
        foreign::check_not_pointer(&file)?;
        let expected = tf::FingerprintDef::decode(&file.read_all()?[..]).map_err(|_| {
            err!(Damaged, "the file is truncated or damaged")
                .in_file(path)
                .help("copy or download it again")
        })?;
        match (expected.checkpoint_hash, checkpoint.index_fingerprint()?) {
            (0, _) | (_, None) => Ok(false),
            (expected, Some(found)) if expected == found => Ok(true),
            _ => Err(err!(Invalid, "this checkpoint is from another run than the graph")
                .in_file(checkpoint.files().swap_remove(0))
                .note(format!("{} records a different one", quoted(&path.to_string_lossy())))
                .help("restore the original variables; if they were replaced on purpose, delete fingerprint.pb")),
        }
    };
    match path.is_file().then(compare) {
        Some(Ok(false)) => {
            report.warnings.push("fingerprint.pb says nothing of the checkpoint".into())
        }
        Some(Err(error)) => report.add(error, true),
        Some(Ok(true)) | None => {}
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
