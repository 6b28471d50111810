//! Turns TensorFlow 1's `TensorArray`s into tensor lists.
//!
//! Takes graphs whose loops have been raised, and the `V3` ops. An array is a mutable resource, and
//! its *flow* a scalar that only orders its ops. A list is a value, so the list takes the flow's path,
//! through conds, loops and calls, and the handle becomes a constant that nothing reads.
//!
//! It converts every array or refuses: see [`trace`] and [`staleness`]. What made an array's op
//! fail, such as a second write to an index, may give a result afterwards.

mod staleness;
mod trace;

use graphfrost_base::{Error, Result, err};
use graphfrost_ir::{Attr, Builder, DType, Function, Module, NodeId, Shape, Tensor, Type, ValueId};
use graphfrost_ops::{NodeView, through_identities};
use trace::{Array, Arrays, Role};

use crate::{Bodies, Changed, Pass, edit, state};

pub const PASS: Pass = Pass {
    name: "tensor-arrays-to-lists",
    tensorflow_name: None,
    summary: "Turn each TensorFlow 1 TensorArray into a tensor list",
    takes: Bodies::Graphs,
    options: &[],
    apply: |module, _, _| {
        if !module.has_op(|op| op == MAKER) {
            return Ok(Changed::No);
        }
        state::atomically(module, run).map_err(|error| error.help(ADVICE))
    },
};

const ADVICE: &str = "cut the node off with --inputs or --outputs, \
                      or export the model with tf.compat.v1.enable_control_flow_v2()";

const MAKER: &str = "TensorArrayV3";

/// The ops that take an array's handle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ArrayOp {
    Write,
    Scatter,
    Split,
    Read,
    Gather,
    Concat,
    Size,
    Close,
}

impl ArrayOp {
    fn named(op: &str) -> Option<Self> {
        Some(match op {
            "TensorArrayWriteV3" => Self::Write,
            "TensorArrayScatterV3" => Self::Scatter,
            "TensorArraySplitV3" => Self::Split,
            "TensorArrayReadV3" => Self::Read,
            "TensorArrayGatherV3" => Self::Gather,
            "TensorArrayConcatV3" => Self::Concat,
            "TensorArraySizeV3" => Self::Size,
            "TensorArrayCloseV3" => Self::Close,
            _ => return None,
        })
    }
}

fn refusal(func: &Function, node: NodeId, fault: &str) -> Error {
    let error = err!(Unsupported, "a TensorArray cannot become a list")
        .note(format!("{} {fault}", func.describe(node)));
    func.blame(node, error)
}

fn run(module: &mut Module) -> Result<Changed> {
    let arrays = Arrays::of(module)?;
    staleness::check(module, &arrays)?;
    for (&(id, value), &(_, role)) in &arrays.values {
        let dtype = if role == Role::Flow { DType::VARIANT } else { DType::BOOL };
        module[id].set_type(value, Type::new(dtype, Shape::scalar()));
    }
    for &(site, op, index) in &arrays.accesses {
        convert_access(&mut module[site.func], site.node, op, &arrays.arrays[index])?;
    }
    for array in &arrays.arrays {
        convert_maker(&mut module[array.maker.func], array)?;
    }
    for site in &arrays.carriers {
        let func = &mut module[site.func];
        if site.node == func.ret() {
            let types = Vec::from_iter(func.returned().iter().map(|&it| func.ty(it).clone()));
            for (output, ty) in func.outputs_mut().iter_mut().zip(types) {
                if output.ty.dtype != ty.dtype {
                    output.ty = ty;
                }
            }
        } else {
            edit::refresh_attrs(func, site.node);
            func[site.node].attrs.remove("output_shapes");
        }
        edit::forget_input_shapes(func);
    }
    Ok(Changed::Yes)
}

/// A shape as list ops take it: a vector with -1 for each unknown size, or -1 for an unknown rank.
fn shape_operand(b: &mut Builder, shape: &Shape) -> Result<ValueId> {
    let tensor = match shape.dims() {
        Some(dims) => Tensor::from_values(
            &[dims.len() as i64],
            &Vec::from_iter(dims.iter().map(|&size| i32::try_from(size).unwrap_or(-1))),
        )?,
        None => Tensor::scalar(-1i32),
    };
    Ok(b.constant(tensor))
}

fn convert_maker(func: &mut Function, array: &Array) -> Result<()> {
    let maker = array.maker.node;
    let (size, model) =
        (NodeView::of(func, maker)["size"], func[maker].recast("TensorListReserve"));
    let mut b = Builder::before(func, maker);
    let shape = shape_operand(&mut b, &array.item_shape)?;
    let list = b.add(model.with_attr("element_dtype", Attr::dtype(array.dtype)), &[shape, size]);
    let handle = b.constant(Tensor::scalar(false));
    // In a cond, the handle must stay in the array's branch.
    func.add_control(func.producer(handle), list);
    func.copy_controls(maker, list);
    func.redirect_control_users(maker, &[list]);
    func.replace_all_uses(func.result(maker, 0), handle);
    func.replace_all_uses(func.result(maker, 1), func.result(list, 0));
    func.remove_node(maker);
    Ok(())
}

fn convert_access(func: &mut Function, node: NodeId, op: ArrayOp, array: &Array) -> Result<()> {
    let (old, operands) = (func[node].clone(), func.operands(node).to_vec());
    let old = NodeView::new(&old, &operands).expect("the trace has viewed the node");
    let mut b = Builder::before(func, node);
    let (list_op, operands) = match op {
        ArrayOp::Write => ("TensorListSetItem", vec![old["flow_in"], old["index"], old["value"]]),
        ArrayOp::Scatter => match fixed_size_if_empty(b.func, old["flow_in"], array) {
            // Unlike a scatter into an existing list, this op says that the list does not grow.
            Some(size) => {
                let shape = shape_operand(&mut b, &array.item_shape)?;
                ("TensorListScatterV2", vec![old["value"], old["indices"], shape, size])
            }
            None => {
                let mut list = old["flow_in"];
                if array.grows {
                    list = make_room(&mut b, list, old["indices"]);
                }
                ("TensorListScatterIntoExistingList", vec![list, old["value"], old["indices"]])
            }
        },
        // A split writes every item, so the array can have held none.
        ArrayOp::Split => {
            let shape = shape_operand(&mut b, &Shape::UNKNOWN)?;
            ("TensorListSplit", vec![old["value"], shape, old["lengths"]])
        }
        ArrayOp::Read => {
            let shape = shape_operand(&mut b, &array.item_shape)?;
            ("TensorListGetItem", vec![old["flow_in"], old["index"], shape])
        }
        ArrayOp::Gather => {
            let asked = old.shape("element_shape").unwrap_or_default();
            let shape = shape_operand(&mut b, &array.item_shape.refine(&asked).unwrap_or(asked))?;
            ("TensorListGather", vec![old["flow_in"], old["indices"], shape])
        }
        ArrayOp::Concat => {
            let rest = old.shape("element_shape_except0").unwrap_or_default();
            let asked =
                rest.dims().map_or(Shape::UNKNOWN, |dims| Shape::of([&[-1], dims].concat()));
            let shape = shape_operand(&mut b, &asked)?;
            let leading_dims = b.constant(Tensor::from_values::<i64>(&[0], &[])?);
            ("TensorListConcatV2", vec![old["flow_in"], shape, leading_dims])
        }
        ArrayOp::Size => ("TensorListLength", vec![old["flow_in"]]),
        ArrayOp::Close => {
            let before = edit::anchor(func, old["handle"]);
            func.add_control(node, before);
            ("NoOp", Vec::new())
        }
    };
    func.make_op(node, list_op, &operands);
    if op == ArrayOp::Write && array.grows {
        func[node].attrs.set("resize_if_index_out_of_bounds", Attr::bool(true));
    }
    Ok(())
}

/// Grows a list to hold `indices`. If TensorFlow's scatter did, the items that it skips would be
/// empty tensors, and not zeros.
fn make_room(b: &mut Builder, list: ValueId, indices: ValueId) -> ValueId {
    let [axis, one] = [0i32, 1].map(|number| b.constant(Tensor::scalar(number)));
    let last = b.op("Max", &[indices, axis], &[]);
    let (needed, len) = (b.op("AddV2", &[last, one], &[]), b.op("TensorListLength", &[list], &[]));
    let len = b.op("Maximum", &[len, needed], &[]);
    b.op("TensorListResize", &[list, len], &[])
}

/// The size of an array that cannot grow, if `flow` is the one with which it starts.
fn fixed_size_if_empty(func: &Function, flow: ValueId, array: &Array) -> Option<ValueId> {
    let source = func.producer(through_identities(func, flow));
    if array.grows || func.op(source) != MAKER {
        return None;
    }
    Some(NodeView::of(func, source)["size"])
}
