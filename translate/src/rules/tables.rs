//! Lookups in tables that only the model's init op fills.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Op, Value};

use super::Translation::{self, One};
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("LookupTableFind LookupTableFindV2", find),
    One("LookupTableSize LookupTableSizeV2", |b, op| {
        let len = b.sizes(contents(b, op)?[0])[0];
        b.size_tensor(DType::INT64, true, &[len])
    }),
];

fn contents(b: &Builder, op: &TfNode) -> Result<[Value; 2]> {
    match b.producer(op["table_handle"]) {
        table if table.op == Op::Table => Ok([table.operands[0], table.operands[1]]),
        _ => Err(err!(Unsupported, "its table is chosen as the model runs")),
    }
}

/// One more row holds the default, or any value if each key has a default of its own.
fn find(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let ([keys, values], default) = (contents(b, op)?, op["default_value"]);
    let (places, sizes) = (b.lookup(op["keys"], keys)?, b.sizes(values));
    let row = [&[Known(1)], &sizes[1..]].concat();
    if b.product(&b.sizes(default)) == b.product(&row) {
        let all = b.reshape(default, &row).and_then(|last| b.concat(&[values, last], 0))?;
        return b.gather(all, places, 0);
    }
    require(b.dtype(values) != DType::STRING, "it has a default for each key")?;
    let found =
        b.pad_axis(values, 0, [Known(0), Known(1)], 0.0).and_then(|it| b.gather(it, places, 0))?;
    let is_missing = b.equal(places, sizes[0]).and_then(|it| b.append_axes(it, b.rank(found)))?;
    b.select(is_missing, default, found)
}
