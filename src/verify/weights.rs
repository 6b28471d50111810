//! Checks a checkpoint: its checksums, that it fits its graphs, and its fingerprint.

use std::path::{Path, PathBuf};

use graphfrost_base::{Error, ErrorKind, HashMap, InputFile, Result, err, foreign, quoted};
use graphfrost_checkpoint::{Checkpoint, with_suffix};
use graphfrost_import::declared_variables;
use graphfrost_ir::loaded::Loaded;
use graphfrost_ops::{Trait, row};
use graphfrost_proto::{Message, tf};

use super::{Risk, Verification, deny, objects};
use crate::FileKind;
use crate::files::OpenedModel;

/// The faults of each checkpoint that has been read, since several graphs may share one.
pub struct Checkpoints {
    denies_non_finite: bool,
    checked: HashMap<PathBuf, Faults>,
}

struct Faults {
    damage: Vec<Error>,
    non_finite: Vec<Error>,
}

impl Checkpoints {
    pub fn new(denies_non_finite: bool) -> Self {
        Self { denies_non_finite, checked: HashMap::default() }
    }

    pub fn has_checked(&self, prefix: &Path) -> bool {
        self.checked.contains_key(prefix)
    }

    /// Returns whether every checksum holds.
    pub fn check_contents(&mut self, checkpoint: &Checkpoint, report: &mut Verification) -> bool {
        let read = || Faults {
            damage: checkpoint.verify(),
            non_finite: if self.denies_non_finite {
                deny::check_checkpoint(checkpoint)
            } else {
                Vec::new()
            },
        };
        let Faults { damage, non_finite } =
            self.checked.entry(checkpoint.prefix().to_owned()).or_insert_with(read);
        report.tensors = checkpoint.keys().len();
        report.add_faults(damage.iter().cloned());
        for fault in non_finite.iter() {
            report.add_denied(Risk::NonFinite, fault.clone());
        }
        damage.is_empty()
    }

    /// Checks the checkpoint of `file`, whose graphs have restored `values`.
    pub fn check_with(
        &mut self,
        file: &OpenedModel,
        values: Vec<Result<()>>,
        object_graph: Option<&tf::SavedObjectGraph>,
        report: &mut Verification,
    ) {
        let (home, is_saved_model) = (file.home(), file.model.kind() == FileKind::SavedModel);
        if values.is_empty() && !is_saved_model {
            return;
        }
        // `tf.saved_model.load` opens the checkpoint even of a model that has no variables.
        let object_graph = if is_saved_model { object_graph } else { None };
        let is_needed = !values.is_empty() || object_graph.is_some();
        let checkpoint = match home.open_checkpoint(None) {
            Ok(checkpoint) => checkpoint,
            Err(error) if error.kind() == ErrorKind::NotFound && !is_needed => return,
            Err(error) => {
                // A graph may have no checkpoint, or leave the choice of one to its user.
                let is_absent = matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::Usage | ErrorKind::Refused
                ) && !matches!(Checkpoint::beside(file.input.path()), Ok(Some(_)));
                if self.denies_non_finite && is_absent && error.kind() != ErrorKind::NotFound {
                    // A gate must not pass weights that it has not read.
                    let error =
                        error.note("so its weights cannot be checked for non-finite values");
                    return report
                        .add(error.help_instead("verify the checkpoint that you mean"), true);
                }
                return report.add(error, is_saved_model || !is_absent);
            }
        };
        let mut has_shown_damage = !self.check_contents(&checkpoint, report);
        if is_saved_model {
            check_fingerprint(&home.folder().join("fingerprint.pb"), &checkpoint, report);
        }
        // A checkpoint that merely lies beside a graph may be meant for another.
        let is_own = is_saved_model
            || file.input.path().with_extension("") == checkpoint.prefix()
            || file.input.path() == with_suffix(checkpoint.prefix(), ".meta");
        for error in values.into_iter().filter_map(Result::err) {
            match error.kind() {
                ErrorKind::Invalid => report.add(error, is_own),
                ErrorKind::Unsupported | ErrorKind::Refused | ErrorKind::Limit => {
                    report.add(error, false)
                }
                _ if std::mem::replace(&mut has_shown_damage, true) => {}
                _ => report.add(error, true),
            }
        }
        // This would only repeat a fault that the graph's own variables have shown.
        if let Some(graph) = object_graph
            && report.faults.iter().all(|fault| fault.kind() == ErrorKind::Denied)
        {
            report.add_faults(objects::check_checkpoint(graph, &checkpoint).err());
        }
    }
}

/// What comes of asking for each variable and table that the model restores.
pub fn restored_values(model: &Loaded) -> impl Iterator<Item = Result<()>> {
    let variables = declared_variables(&model.module).into_keys();
    let variables = variables.filter(|variable| model.saved.restores(variable));
    let nodes = model.module.nodes();
    let tables = nodes.filter(|node| row(&node.op).is(Trait::MakesTable));
    let tables = tables.filter_map(|node| model.saved.table(node).transpose());
    variables
        .map(|variable| model.saved.variable(&variable).map(drop))
        .chain(tables.map(|table| table.map(drop)))
}

fn check_fingerprint(path: &Path, checkpoint: &Checkpoint, report: &mut Verification) {
    const ADVICE: &str =
        "restore the original variables, or delete fingerprint.pb if this is meant";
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
                .help(ADVICE)),
        }
    };
    if !path.is_file() {
        return;
    }
    match compare() {
        Ok(false) => report.warnings.push("fingerprint.pb says nothing of the checkpoint".into()),
        Err(error) => report.add(error, true),
        Ok(true) => {}
    }
}
