//! Telling a binary GraphDef, MetaGraph and SavedModel apart.
//!
//! None has a magic number, and each can parse as another. But each holds the one before in
//! field 2, so the kind is how far down the first node lies.

use std::ops::Range;

use graphfrost_base::{Error, Position, Result, err};
use graphfrost_ir::container::ContainerKind;
use graphfrost_proto::spine::{graph, meta_graph, node, saved_model};
use graphfrost_proto::wire;

use crate::window::Window;

pub(crate) fn kind(window: &mut Window) -> Result<ContainerKind> {
    let whole = window.whole();
    if holds_node(window, whole.clone()) {
        return Ok(ContainerKind::GraphDef);
    }
    let spans = window.spans(whole).map_err(|error| match error.position() {
        Some(Position::Byte(0)) => no_model().note(
            "it is no binary protobuf, nor text in UTF-8 or in UTF-16 with a byte order mark",
        ),
        _ => error,
    })?;
    if spans.iter().any(|s| (s.number, s.wire_type) == (saved_model::SCHEMA_VERSION, wire::VARINT))
    {
        return Ok(ContainerKind::SavedModel);
    }
    let has = |number| spans.iter().any(|span| span.delimited() == Some(number));
    for held in spans.iter().filter(|span| span.delimited() == Some(meta_graph::GRAPH)) {
        if holds_node(window, held.payload()) {
            return Ok(ContainerKind::MetaGraph);
        }
        let inner = window.find(held.payload(), meta_graph::GRAPH).ok().flatten();
        if inner.is_some_and(|inner| holds_node(window, inner.payload())) {
            return Ok(ContainerKind::SavedModel);
        }
        // A library has no such field, and a GraphDef's field 1 would have been a node.
        if has(meta_graph::INFO)
            || matches!(window.find(held.payload(), graph::VERSIONS), Ok(Some(_)))
        {
            return Ok(ContainerKind::MetaGraph);
        }
    }
    if has(graph::NODE) || !(has(graph::LIBRARY) || has(graph::VERSIONS)) {
        return Err(no_model());
    }
    Ok(ContainerKind::GraphDef)
}

pub(crate) fn no_model() -> Error {
    err!(Unsupported, "the file holds no TensorFlow graph")
        .help("give a SavedModel folder, a MetaGraph (.meta) or a GraphDef (.pb or .pbtxt)")
}

/// Whether field 1 has a name in its field 2, as a node has its op. A `MetaInfoDef` has a message
/// there, which starts with a control character, and a function has nothing.
fn holds_node(window: &mut Window, message: Range<u64>) -> bool {
    let first_of_op = |window: &mut Window| {
        let node = window.find(message, graph::NODE).ok()??;
        let op = window.find(node.payload(), node::OP).ok()??.payload();
        window.bytes(op.start..op.end.min(op.start + 1)).ok()?.first().copied()
    };
    first_of_op(window).is_some_and(|byte| !byte.is_ascii_control())
}
