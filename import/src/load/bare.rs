//! The values for a bare graph, which has no loader and no saver to call its own.
//!
//! As in `freeze_graph.py`, a variable takes the tensor of its name. The restore ops that stand in
//! the graph may be any saver's, a warm start's included, so they count only where the name finds
//! nothing, and never to give one variable another's value.

use graphfrost_base::{HashSet, Result, err, listing, quoted};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{FuncId, Module, Name, Node, order};
use graphfrost_ops::{Trait, having, row};

use super::resource::ResourceId;
use super::restore::{Read, Restored, Restores};

pub struct Bare {
    pub restores: Restores,
    /// The names of the nodes that open variables.
    variables: HashSet<Name>,
    /// The keys that a restore op reads.
    restored_keys: HashSet<Name>,
    /// The names of the nodes that open mutable tables.
    tables: HashSet<Name>,
    /// The tables whose contents the init ops replace, whatever a checkpoint holds.
    initialized: HashSet<ResourceId>,
}

impl Bare {
    pub fn of(module: &Module, graph: FuncId, init_ops: &[String]) -> Result<Self> {
        let (restores, func) = (Restores::by_any_op(module, graph)?, &module[graph]);
        let names = |is_wanted: fn(&str) -> bool| {
            func.nodes_where(is_wanted).into_iter().map(|node| func[node].name.clone()).collect()
        };
        let mut imports = func.nodes_where(having(Trait::ImportsTable));
        if !imports.is_empty() {
            let roots =
                func.nodes().filter(|&node| init_ops.iter().any(|it| func[node].name == *it));
            let is_run = order::ancestors(func, roots);
            imports.retain(|&import| is_run[import]);
        }
        let tables = imports.into_iter().filter_map(|import| func.operands(import).first());
        let opened = |&table| ResourceId::opened_by(&func[func.producer(table)], true);
        Ok(Self {
            variables: names(variable::is_variable_op),
            restored_keys: restores.reads().map(|read| read.key.clone()).collect(),
            tables: names(is_mutable_table),
            initialized: tables.map(opened).collect(),
            restores,
        })
    }

    /// How a restore op of the graph reads the tensor `key` into a variable, if one does.
    pub fn read_from(&self, variable: &VariableId, key: &str) -> Option<&Read> {
        self.reads_into(variable).find(|read| read.key == key)
    }

    pub fn has_variable_node(&self, name: &str) -> bool {
        self.variables.contains(name)
    }

    /// Fails if the graph's savers could have written the whole checkpoint, and would not have put
    /// the variable under `name`: then the names were probably shuffled.
    pub fn check_name(&self, variable: &VariableId, name: &str, of: &Checkpoint) -> Result<()> {
        let other = self.reads_into(variable).find(|read| of.entry(&read.key).is_some());
        match other {
            Some(other) if of.keys().all(|key| self.restored_keys.contains(key)) => {
                let (name, other) = (quoted(name), quoted(&other.key));
                Err(err!(Refused, "variable {name} could be the tensor of its name, or {other}")
                    .note("a saver in the graph restores it from the latter")
                    .help(USE_META))
            }
            _ => Ok(()),
        }
    }

    /// The tensor that the graph's restore ops give a variable, if the checkpoint holds it.
    pub fn by_restore_op(
        &self,
        variable: &VariableId,
        name: &str,
        checkpoint: &Checkpoint,
    ) -> Result<Option<Read>> {
        let is_free = |read: &&Read| !self.variables.contains(&read.key);
        let reads = self.reads_into(variable).filter(is_free);
        match &reads.filter(|read| checkpoint.entry(&read.key).is_some()).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            &[only] => Ok(Some(only.clone())),
            held => Err(err!(Refused, "the graph's savers disagree on variable {}", quoted(name))
                .note(format!("they restore it from {}", listing(held.iter().map(|it| &it.key))))
                .help(USE_META)),
        }
    }

    /// Whether `node` opens a table that a checkpoint could fill under its name.
    pub fn may_be_saved(&self, node: &Node) -> bool {
        is_mutable_table(&node.op) && !self.initialized.contains(&ResourceId::opened_by(node, true))
    }

    /// The ways in which the checkpoint could fill the table that `node` opens.
    pub fn ways_into(
        &self,
        node: &Node,
        checkpoint: &Checkpoint,
    ) -> Result<Vec<Restored<[Read; 2]>>> {
        let is_held = |[keys, _]: &[Read; 2]| checkpoint.entry(&keys.key).is_some();
        let by_ops = self.restores.resources.get(&ResourceId::opened_by(node, true));
        let mut ways = by_ops.cloned().unwrap_or_default();
        let by_name = ["keys", "values"].map(|half| Read::whole(&format!("{}-{half}", node.name)));
        if is_held(&by_name) && !self.restored_keys.contains(&by_name[0].key) {
            ways.push(Ok(by_name));
        }
        if ways.iter().flatten().any(is_held) {
            ways.retain(|way| way.as_ref().is_ok_and(is_held));
        }
        if ways.is_empty() {
            self.check_not_saved(node, checkpoint)?;
        }
        Ok(ways)
    }

    /// A saver names a table without its scope, and an object-based checkpoint by an attribute.
    /// Such an entry, if no other table claims it, may or may not be this table's.
    fn check_not_saved(&self, node: &Node, checkpoint: &Checkpoint) -> Result<()> {
        let unscoped = node.name.rsplit('/').next().unwrap_or_default();
        let may_be_ours = |key: &&str| {
            key.strip_suffix("-keys").is_some_and(|table| {
                (table == unscoped || table.ends_with("/.ATTRIBUTES/table"))
                    && !self.tables.contains(table)
                    && !self.restored_keys.contains(*key)
            })
        };
        match checkpoint.keys().find(may_be_ours) {
            None => Ok(()),
            Some(key) => {
                let (table, key) = (quoted(&node.name), quoted(key));
                Err(err!(
                    Refused,
                    "cannot tell whether the checkpoint's {key} belongs to table {table}"
                )
                .help(USE_META))
            }
        }
    }

    fn reads_into(&self, variable: &VariableId) -> impl Iterator<Item = &Read> {
        self.restores.variables.get(variable).into_iter().flatten().flatten()
    }
}

const USE_META: &str = "use the .meta file or the SavedModel that was saved with the checkpoint";

fn is_mutable_table(op: &str) -> bool {
    let row = row(op);
    row.is(Trait::MakesTable)
        && !row.is(Trait::MakesStaticTable)
        && !row.is(Trait::MakesNewResource)
}
