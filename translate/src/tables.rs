//! What the init op puts in each table. An op that writes one anywhere else has no rule.

use graphfrost_base::{IndexMap, Result, err};
use graphfrost_ir::{DType, FuncId, NodeId, Tensor};
use graphfrost_ops::{Trait, row};
use graphfrost_portable::{Builder, Value};

use crate::node::require;
use crate::walk::{Translated, Translator};

impl Translator<'_> {
    /// Whether a node of the init op is one that [`Self::fill_table`] takes.
    pub(crate) fn fills_table(&self, op: &str) -> bool {
        self.is_in_init_op
            && (row(op).is(Trait::ImportsTable) || op.trim_end_matches("V2") == "InitializeTable")
    }

    pub(crate) fn fill_table(
        &mut self,
        id: FuncId,
        node: NodeId,
        values: &Translated,
    ) -> Result<()> {
        let func = &self.module[id];
        let opener = func.producer(graphfrost_ops::through_identities(func, func.operand(node, 0)));
        let table = self.interface.tables.get(&(id, opener));
        let table = table.ok_or_else(|| err!(Unsupported, "its table cannot be traced"))?;
        require(!func.op(opener).contains("Dense"), "its table is saved as a dense one's buckets")?;
        require(self.depth == 0, "a function of the init op fills its table")?;
        // A static table keeps what it is first given.
        if self.tables.contains_key(table) && row(func.op(opener)).is(Trait::MakesStaticTable) {
            return Ok(());
        }
        if let [Some(keys), Some(rows)] = [1, 2].map(|index| values[func.operand(node, index)]) {
            let contents = distinct(&mut self.builder, keys, rows)?;
            self.tables.insert(*table, contents);
        }
        Ok(())
    }

    /// The handle that a node opens. The init op needs none, and a table that it leaves alone is empty.
    pub(crate) fn open_table(&mut self, id: FuncId, node: NodeId) -> Result<Value> {
        let (attrs, b) = (&self.module[id][node].attrs, &mut self.builder);
        let filled = self.interface.tables.get(&(id, node)).and_then(|it| self.tables.get(it));
        if let Some(&[keys, values]) = filled {
            return Ok(b.table(keys, values));
        }
        let row = attrs.get("value_shape").and_then(|it| it.as_shape()).unwrap_or_default();
        let mut none = |key, dims: &[i64]| match attrs.get(key).and_then(|it| it.as_dtype()) {
            Some(DType::STRING) => b.constant(Tensor::from_strings(dims, Vec::new())?),
            Some(dtype) => b.constant(Tensor::from_bytes(dtype, dims, Vec::new())?),
            None => Err(err!(Invalid, "it lacks the attribute {key}")),
        };
        let keys = none("key_dtype", &[0])?;
        let values = none("value_dtype", &[&[0], row.dims().unwrap_or_default()].concat())?;
        Ok(b.table(keys, values))
    }
}

/// Each key once, with the last row that it is given.
fn distinct(b: &mut Builder, keys: Value, rows: Value) -> Result<[Value; 2]> {
    let tensor = b.tensor(keys).cloned().filter(|keys| keys.dims().len() == 1 && b.rank(rows) > 0);
    let tensor = tensor.ok_or_else(|| err!(Unsupported, "its keys are no constant vector"))?;
    let (dtype, count) = (tensor.dtype(), b.sizes(keys)[0]);
    b.agreed(count, b.sizes(rows)[0])?;
    let listed: Vec<Vec<u8>> = match dtype.width() {
        Some(width) => tensor.bytes()?.chunks(width).map(Vec::from).collect(),
        None => tensor.strings()?.into_owned(),
    };
    let last = IndexMap::<_, i64>::from_iter(listed.into_iter().zip(0..));
    if last.len() as u64 == tensor.len() {
        return Ok([keys, rows]);
    }
    let (dims, (listed, places)): (_, (Vec<_>, Vec<_>)) =
        ([last.len() as i64], last.into_iter().unzip());
    let keys = match dtype {
        DType::STRING => Tensor::from_strings(&dims, listed)?,
        _ => Tensor::from_bytes(dtype, &dims, listed.concat())?,
    };
    let places = b.constant(Tensor::vector(&places))?;
    Ok([b.constant(keys)?, b.gather(rows, places, 0)?])
}
