//! Gathers, scatters, slice assignments and the shape of a variable.

use graphfrost_ir::{Attr, DType, Tensor};
use graphfrost_ops::NodeView;

use super::Decomposition;
use super::expansion::{Op, Term};

pub(super) fn rule(op: &NodeView) -> Option<Decomposition> {
    Some(match op.op() {
        "VariableShape" => shape,
        "ResourceGather" if op.int("batch_dims")? >= 0 => gather,
        "ResourceGatherNd" => gather_nd,
        "ResourceStridedSliceAssign" => assign_slice,
        "ResourceScatterMul" | "ResourceScatterDiv" => scale_rows,
        op => match op.strip_prefix("ResourceScatter")? {
            "Update" | "Add" | "Sub" | "Min" | "Max" => scatter,
            "NdUpdate" | "NdAdd" | "NdSub" | "NdMin" | "NdMax" => scatter_nd,
            _ => return None,
        },
    })
}

fn variable(op: Op) -> Term {
    op.read(op.handle())
}

fn shape(op: Op) {
    let is_wide = op.view().dtype("out_type") == Some(DType::INT64);
    let stored = op.handle().ty().stored().unwrap_or_default().shape;
    let known = stored.static_dims().and_then(|dims| {
        if is_wide {
            return Some(Tensor::vector(dims));
        }
        let narrow: Option<Vec<i32>> = dims.iter().map(|&size| size.try_into().ok()).collect();
        Some(Tensor::vector(&narrow?))
    });
    op.give(match known {
        Some(dims) => op.constant(dims),
        None => op.apply("Shape", &[variable(op)], &op.attrs(&["out_type"])),
    });
}

fn gather(op: Op) {
    let axis = op.constant(Tensor::scalar(op.view().int("batch_dims").unwrap_or_default()));
    let operands = [variable(op), op.input("indices"), axis];
    op.give(op.apply("GatherV2", &operands, &op.attrs(&["batch_dims"])));
}

fn gather_nd(op: Op) {
    op.give(op.apply("GatherNd", &[variable(op), op.input("indices")], &[]));
}

/// The indices as a vector, and one row of updates for each. A scalar update serves for every row.
fn rows_and_updates(op: Op) -> (Term, Term) {
    let (indices, updates) = (op.input("indices"), op.input("updates"));
    if indices.ty().shape.rank() == Some(1) && updates.ty().shape.rank() > Some(0) {
        return (indices, updates);
    }
    let flat = op.constant(Tensor::vector(&[-1i32]));
    let indices = indices.reshape(flat);
    let rows = variable(op).rows(indices);
    let size = op.apply("Size", &[rows], &[]).reshape(flat);
    let updates = op.apply("BroadcastTo", &[updates.reshape(flat), size], &[]);
    (indices, updates.reshape(rows.shape()))
}

fn pure_twin(op: Op) -> String {
    op.view().op().replace("ResourceScatterNd", "TensorScatter").replace("Resource", "Tensor")
}

fn scatter(op: Op) {
    let (indices, updates) = rows_and_updates(op);
    op.write(op.handle(), variable(op).scatter(&pure_twin(op), indices, updates));
}

/// No `TensorScatter` op multiplies, so each row gets the product of all its updates at once.
fn scale_rows(op: Op) {
    let (old, (indices, updates)) = (variable(op), rows_and_updates(op));
    let factors = op.apply("UnsortedSegmentProd", &[updates, indices, old.shape().row(0)], &[]);
    let combine = if op.view().op() == "ResourceScatterMul" { "Mul" } else { "Div" };
    // Going by way of the rows keeps the kernel's error for a negative index.
    let rows = old.rows(indices).zip(combine, factors.rows(indices));
    op.write(op.handle(), old.scatter("TensorScatterUpdate", indices, rows));
}

fn scatter_nd(op: Op) {
    let mut attrs = op.attrs(&["bad_indices_policy"]);
    // Releases that lack the attribute refuse even its default.
    attrs.retain(|(_, policy)| *policy != Attr::string(""));
    rewrite(op, &pure_twin(op), &["indices", "updates"], &attrs);
}

fn assign_slice(op: Op) {
    let masks = ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"];
    let inputs = ["begin", "end", "strides", "value"];
    rewrite(op, "TensorStridedSliceUpdate", &inputs, &op.attrs(&masks));
}

/// Replaces the variable by what a pure op makes of it and of `inputs`.
fn rewrite(op: Op, pure: &str, inputs: &[&str], attrs: &[(&str, Attr)]) {
    let mut operands = vec![variable(op)];
    operands.extend(inputs.iter().map(|name| op.input(name)));
    op.write(op.handle(), op.apply(pure, &operands, attrs).shaped(variable(op).ty().shape));
}
