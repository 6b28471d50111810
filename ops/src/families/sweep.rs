//! Runs all that a row holds on each of its ops, with random attributes and operands. A view panics
//! at a name that its op lacks, and nothing else may panic on operands that do not fit.

use fastrand::Rng;
use graphfrost_ir::{Attr, BodyKind, DType, Function, Node, Shape, Tensor, Type, signature};
use graphfrost_proto::ops;
use graphfrost_proto::tf::OpDef;
use graphfrost_proto::tf::op_def::AttrDef;

use crate::infer::{self, Fact, Results};
use crate::{NodeView, Row, all_rows, eval, row};

const DRAWS: usize = 300;

fn tensor(rng: &mut Rng, dtype: DType) -> Tensor {
    let rank = [0, 0, 1, 1, 1, 2, 2, 3, 4][rng.usize(..9)];
    let dims: Vec<_> = (0..rank).map(|_| [0, 1, 1, 2, 2, 2, 3][rng.usize(..7)]).collect();
    let values: Vec<i32> = (0..dims.iter().product()).map(|_| rng.i32(-1..3)).collect();
    let made = match dtype {
        DType::BOOL => Tensor::from_values(&dims, &Vec::from_iter(values.iter().map(|&it| it > 0))),
        DType::FLOAT => {
            Tensor::from_values(&dims, &Vec::from_iter(values.iter().map(|&it| it as f32)))
        }
        _ => Tensor::from_values(&dims, &values),
    };
    made.unwrap()
}

fn attr(rng: &mut Rng, def: &AttrDef) -> Option<Attr> {
    let allowed = def.allowed_values.as_ref().map(Attr::from);
    Some(match def.r#type.as_str() {
        "int" => Attr::int(rng.i64(0..3).max(def.minimum)),
        "bool" => Attr::bool(rng.bool()),
        "float" => Attr::float(rng.f32()),
        "list(int)" => Attr::ints((0..rng.usize(..6)).map(|_| rng.i64(0..3))),
        "shape" => Attr::shape(&tensor(rng, DType::INT32).shape()),
        "tensor" => Attr::Tensor(tensor(rng, DType::INT32)),
        "string" => {
            let choices = allowed.and_then(|allowed| allowed.as_strings()).unwrap_or_default();
            Attr::string(rng.choice(choices).unwrap_or_default())
        }
        "list(type)" => Attr::dtypes([DType::INT32]),
        "type" => {
            let mut dtypes = vec![DType::INT32, DType::FLOAT, DType::BOOL];
            if let Some(allowed) = allowed.and_then(|allowed| allowed.as_dtypes()) {
                dtypes.retain(|dtype| allowed.contains(dtype));
            }
            Attr::dtype(rng.choice(dtypes).unwrap_or(DType::INT32))
        }
        _ => return None,
    })
}

/// Says whether the op's kernel gave a result.
fn try_once(rng: &mut Rng, def: &OpDef) -> bool {
    let mut node = Node::new(def.name.as_str());
    for each in &def.attr {
        let is_stated = each.default_value.is_none() || each.r#type == "type" || rng.u8(..4) == 0;
        if let Some(value) = attr(rng, each)
            && is_stated
        {
            node.attrs.set(&each.name, value);
        }
    }
    let types = signature::declared_types(def, &def.input_arg, &node.attrs).unwrap_or_default();
    let operands = Vec::from_iter(types.iter().map(|ty| tensor(rng, ty.dtype.unwrap())));
    let Some(gives) = signature::declared_types(def, &def.output_arg, &node.attrs) else {
        return false;
    };

    let fact = |tensor: &Tensor| match rng.u8(..6) {
        0 => Fact::UNKNOWN,
        1 => Fact::shaped(Shape::of(tensor.dims().iter().map(|_| -1))),
        2 => Fact::shaped(tensor.shape()),
        _ => Fact::of(tensor.clone()),
    };
    let facts = Vec::from_iter(operands.iter().map(fact));
    let results =
        Results { count: gives.len(), first_dtype: gives.first().and_then(|it| it.dtype) };
    let inferred = infer::facts(&node, &Vec::from_iter(&facts), results, 2000);

    infer::multiply_adds(&node, &Vec::from_iter(&facts), 2000);

    let mut func = Function::new("f", BodyKind::Graph);
    let param = func.push_param("x", Type::UNKNOWN);
    let values = vec![func.result(param, 0); operands.len()];
    if let Some(view) = NodeView::new(&node, &values) {
        let row = view.row();
        let _ = (row.may_lend(&view, 0), row.leaves_intact(&view, 0), row.weight_layout(&view));
    }

    let Ok(computed) = eval::approximate(&node, &operands) else { return false };
    for (fact, tensor) in inferred.unwrap_or_default().iter().zip(computed) {
        assert!(fact.shape.is_compatible_with(&tensor.shape()), "{node:?} on {operands:?}");
    }
    true
}

#[test]
fn each_rule_and_kernel_fits_its_ops_and_they_agree_on_shapes() {
    let mut rng = Rng::with_seed(0);
    let has_code =
        |row: &&Row| row.has_shape_rule() || row.has_kernel() || row.counts_multiply_adds();
    let (mut kernels, mut used) = (0, 0);
    for def in all_rows().filter(has_code).flat_map(Row::names).filter_map(ops::builtin) {
        let results: usize = (0..DRAWS).map(|_| usize::from(try_once(&mut rng, def))).sum();
        if row(&def.name).has_kernel() {
            kernels += 1;
            used += usize::from(results > 0);
        }
    }
    // Random operands seldom suit a few ops, such as `ScatterNd`.
    assert!(used * 10 > kernels * 8, "only {used} of {kernels} kernels gave a result");
}
