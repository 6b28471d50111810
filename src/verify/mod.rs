//! `verify`: whether models and checkpoints are whole.
//!
//! A *fault* is damage, or something that would keep TensorFlow from loading or running the model.
//! A *warning* is something that could not be checked, or that may be as its author meant.

mod deny;
mod discover;
mod files;
mod graph;
mod init;
mod nodes;
mod objects;
mod references;
mod shapes;
mod weights;

use std::path::Path;

use deny::Subject;
use discover::Discovered;
use graphfrost_base as base;
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::{Request, Signatures};
use serde::Serialize;
use weights::Checkpoints;

use crate::files::{Model, OpenedModel};
use crate::{Error, FileKind};

pub use deny::Risk;

/// How to [`verify_with`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct VerifyOptions {
    trust_links: bool,
    denied: Vec<Risk>,
}

impl VerifyOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether an asset may be a link to any file, and not only to one that lies with the model.
    pub fn trust_links(mut self, trust: bool) -> Self {
        self.trust_links = trust;
        self
    }

    /// Makes a fault, of [`ErrorKind::Denied`](crate::ErrorKind::Denied), of each tensor or node
    /// that has one of these risks.
    ///
    /// ```
    /// use graphfrost::{Risk, VerifyOptions, verify_with};
    ///
    /// // This model reads a file, but that is one of its own assets.
    /// let options = VerifyOptions::new().deny([Risk::NonFinite, Risk::FileReads]);
    /// assert!(verify_with("fixtures/vocabulary/model", &options)?.all(|model| model.is_sound()));
    /// # Ok::<(), graphfrost::Error>(())
    /// ```
    pub fn deny(mut self, risks: impl IntoIterator<Item = Risk>) -> Self {
        self.denied = risks.into_iter().collect();
        self
    }
}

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
    /// The denied risks that it has. Each place that has one is among the faults.
    pub denied: Vec<Risk>,
    /// What could not be checked, or is odd.
    pub warnings: Vec<String>,
}

/// Checks a model or a checkpoint, or all that lie under a folder: that TensorFlow would load
/// each, as far as that can be told without running it, every checksum, and `fingerprint.pb`.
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
    verify_with(path, &VerifyOptions::new())
}

/// Like [`verify`], with options.
pub fn verify_with<P: AsRef<Path>>(
    path: P,
    options: &VerifyOptions,
) -> crate::Result<impl Iterator<Item = Verification> + use<P>> {
    let mut checkpoints = Checkpoints::new(options.denied.contains(&Risk::NonFinite));
    let options = options.clone();
    let targets = discover::targets(path.as_ref())?.into_iter();
    Ok(targets.filter_map(move |target| check(target, &options, &mut checkpoints)))
}

fn check(
    target: Discovered,
    options: &VerifyOptions,
    checkpoints: &mut Checkpoints,
) -> Option<Verification> {
    let mut report = Verification::of(target.path());
    let outcome = match target {
        Discovered::Checkpoint(prefix) if checkpoints.has_checked(&prefix) => return None,
        Discovered::Checkpoint(prefix) => Checkpoint::open(&prefix).map(|checkpoint| {
            report.kind = Some(FileKind::Checkpoint);
            checkpoints.check_contents(&checkpoint, &mut report);
        }),
        Discovered::Model { path, file, base } => crate::files::open(&file).and_then(|opened| {
            let mut opened = opened.trusting_links(options.trust_links);
            opened.access.base = base.or(opened.access.base);
            report.kind = Some(opened.model.kind());
            report.add_faults(files::check_name(&opened, path != file).err());
            check_model(&opened, &options.denied, checkpoints, &mut report)
        }),
        Discovered::Unreadable(_, error) => Err(error),
    };
    report.add_faults(outcome.err());
    Some(report)
}

fn check_model(
    file: &OpenedModel,
    denied: &[Risk],
    checkpoints: &mut Checkpoints,
    report: &mut Verification,
) -> base::Result<()> {
    let path = file.input.path();
    if let Model::Mlir(source) = &file.model {
        for module in source.modules()? {
            graph::check_text(&module, path, report);
            files::check_assets(file, module.assets.values(), report);
            report.add_faults(files::check_external_weights(file, &module));
            let subject =
                Subject { module: &module, loaded: None, objects: None, restore_op: None };
            check_denied(file, subject, denied, report);
        }
        return Ok(());
    }
    let request =
        Request { signatures: Signatures::All, every_function: true, ..Request::default() };
    let (mut values, mut object_graph) = (Vec::new(), None);
    file.for_each_graph(&request, |mut model, meta| {
        report.warnings.append(&mut model.warnings);
        let is_sound = graph::check(&model, path, report);
        let mut faults = references::check(&model, meta);
        let mut objects = None;
        if let Some(meta) = meta {
            match meta.object_graph().and_then(|found| Ok((found, meta.asset_files()?.len()))) {
                Ok((Some(found), assets)) => {
                    faults.extend(objects::check(&found, &model.module, assets));
                    objects = Some(&*object_graph.insert(found));
                }
                Ok((None, _)) => {}
                Err(error) => faults.push(error),
            }
        }
        if is_sound {
            faults.extend(init::check(&model));
        }
        report.add_faults(faults.into_iter().map(|fault| fault.in_file(path)));
        files::check_assets(file, model.assets.iter().map(|asset| &asset.file), report);
        report.add_faults(files::check_external_weights(file, &model.module));
        let saver = meta.and_then(|meta| meta.saver().ok().flatten());
        let restore_op = saver.as_ref().map(|saver| saver.restore_op_name.as_str());
        let subject = Subject { module: &model.module, loaded: Some(&model), objects, restore_op };
        check_denied(file, subject, denied, report);
        values.extend(weights::restored_values(&model));
    })?;
    if file.model.kind() == FileKind::SavedModel {
        report.add_faults(
            files::check_debug_info(file.home().folder(), object_graph.is_some()).err(),
        );
    }
    checkpoints.check_with(file, values, object_graph.as_ref(), report);
    Ok(())
}

fn check_denied(file: &OpenedModel, subject: Subject, denied: &[Risk], report: &mut Verification) {
    if denied.contains(&Risk::NonFinite) {
        for fault in deny::check_constants(file, subject.module) {
            report.add_denied(Risk::NonFinite, fault);
        }
    }
    if denied.iter().any(|&risk| risk != Risk::NonFinite) {
        for (risk, fault) in deny::check_ops(subject, denied) {
            report.add_denied(risk, fault.in_file(file.input.path()));
        }
    }
}

impl Verification {
    /// Whether it has no fault.
    pub fn is_sound(&self) -> bool {
        self.faults.is_empty()
    }

    fn of(path: &Path) -> Self {
        Self {
            path: path.to_string_lossy().into_owned(),
            kind: None,
            nodes: 0,
            tensors: 0,
            faults: Vec::new(),
            denied: Vec::new(),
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

    fn add_denied(&mut self, risk: Risk, fault: base::Error) {
        self.faults.push(fault.into());
        if !self.denied.contains(&risk) {
            self.denied.push(risk);
        }
    }

    fn add_faults(&mut self, faults: impl IntoIterator<Item = base::Error>) {
        self.faults.extend(faults.into_iter().map(Error::from));
    }
}
