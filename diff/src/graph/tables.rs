//! The constants that hold a lookup table's keys or values. They are weights of any size and dtype:
//! a vocabulary that has grown is no change of structure.

use graphfrost_ir::{Attrs, Function, NodeId, key};
use graphfrost_ops::{Literal, NodeView, Trait, row, through_identities};

use super::VertexWeight;

/// Each constant that does nothing but fill a table by way of one of `nodes`, and its tensor under
/// the table's name.
pub fn contents(func: &Function, nodes: &[NodeId]) -> impl Iterator<Item = (NodeId, VertexWeight)> {
    let fillers = nodes.iter().copied().filter(|&node| row(func.op(node)).is(Trait::FillsTable));
    let fillers = fillers.filter_map(|node| NodeView::new(&func[node], func.operands(node)));
    let halves = fillers.filter(|filler| filler.has_operand("keys")).flat_map(|filler| {
        ["keys", "values"].map(|half| (filler["table_handle"], half, filler[half]))
    });
    halves.filter_map(|(handle, half, value)| {
        let Literal { node, tensor, .. } =
            Literal::behind(func, value).filter(|it| it.is_exclusive)?;
        let table = &func[func.producer(through_identities(func, handle))].name;
        let saved_as = Some(format!("{table}/{half}").into());
        Some((node, VertexWeight { tensor, key: "value".into(), saved_as }))
    })
}

/// The attributes of such a constant that do not tell its size.
pub fn sizeless(attrs: &Attrs) -> Attrs {
    let mut attrs = attrs.clone();
    attrs.retain(|key| key != "value" && key != key::OUTPUT_SHAPES);
    attrs
}
