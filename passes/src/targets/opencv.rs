//! The nodes that OpenCV 4's TensorFlow importer reads right, once the target's passes have run.
//!
//! It ignores many attributes and assumes many shapes, and then computes something else without a
//! word. So each op is allowed only in the forms that `oracle/recipes.py` has seen it get right.

use graphfrost_ir::{Attr, DType, Function, NodeId, ValueId};

use super::channel_ops::is_vector;
use super::gaps::Gap;
use super::pin_layouts::is_absorbed;
use crate::optimize::body::Source;
use crate::shapes::{Facts, geometry};

const UNARY: &str = "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Floor Identity \
    LeakyRelu Log Reciprocal Relu Relu6 Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt \
    Square Tan Tanh";

type Verdict = Result<(), Gap>;

fn require(holds: bool, form: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(Gap::Form(form)) }
}

pub fn judge(func: &Function, facts: &Facts, node: NodeId) -> Option<Gap> {
    Layer { func, facts, node }.judge().err()
}

struct Layer<'a> {
    func: &'a Function,
    facts: &'a Facts,
    node: NodeId,
}

impl Layer<'_> {
    fn judge(&self) -> Verdict {
        let Self { func, node, .. } = *self;
        // The operand that is computed, with all the others constant, and what else must hold.
        let (input, form): (Option<usize>, fn(&Self) -> Verdict) = match func.op(node) {
            "Const" => return self.constant(),
            "Add" | "AddN" | "AddV2" | "BiasAdd" | "Mul" | "RealDiv" | "Sub" => {
                (None, Self::arithmetic)
            }
            "ConcatV2" => (None, Self::concat),
            "AvgPool" | "Conv2D" | "DepthwiseConv2dNative" | "MaxPool" => (Some(0), Self::window),
            "Conv2DBackpropInput" => (Some(2), Self::window),
            "AvgPool3D" | "Conv3D" | "MaxPool3D" => (Some(0), |_| Err(Gap::Doubt)),
            "BatchToSpaceND" | "SpaceToBatchND" => (Some(0), Self::dilation),
            "ClipByValue" => {
                (Some(0), |layer| require(!layer.has_vector(), "with bounds that are not scalars"))
            }
            "LRN" | "Pad" | "ResizeBilinear" | "ResizeNearestNeighbor" | "Slice" => {
                (Some(0), |_| Ok(()))
            }
            "MatMul" => (Some(0), |layer| {
                require(
                    !layer.flag("transpose_a") && !layer.flag("transpose_b"),
                    "with a transposed operand",
                )
            }),
            "Max" | "Mean" | "Sum" => (Some(0), Self::reduction),
            "MirrorPad" => (Some(0), |layer| {
                require(layer.text("mode") == Some("REFLECT"), "that is symmetric")
            }),
            "Reshape" => (Some(0), Self::reshape),
            "Softmax" => {
                (Some(0), |layer| if layer.dims(0)?.len() < 4 { Ok(()) } else { Err(Gap::Shape) })
            }
            "Split" => (Some(1), |layer| layer.axis(0, layer.dims(1)?.len())),
            "Transpose" => (Some(0), |layer| require(layer.dims(0)?.len() != 4, "of an image")),
            op if UNARY.split(' ').any(|listed| listed == op) => (Some(0), |_| Ok(())),
            _ => return Err(Gap::Op),
        };
        require(
            func.ty(func.result(node, 0)).dtype == Some(DType::FLOAT),
            "on other types than float32",
        )?;
        require(func.controls(node).len() == 0, "with a control input")?;
        require(
            self.text("data_format").is_none_or(|format| format.ends_with('C')),
            "with channels first",
        )?;
        for (index, &operand) in func.operands(node).iter().enumerate() {
            let is_expected =
                input.is_none_or(|input| self.is_constant(operand) != (index == input));
            require(is_expected, "with computed weights or parameters")?;
        }
        form(self)
    }

    fn flag(&self, key: &str) -> bool {
        self.func[self.node].attrs.flag(key)
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.func[self.node].attrs.str(key)
    }

    fn is_constant(&self, value: ValueId) -> bool {
        Source::of(self.func, value).is_some()
    }

    fn has_vector(&self) -> bool {
        self.func.operands(self.node).iter().any(|&operand| is_vector(self.func, operand))
    }

    fn dims_of(&self, value: ValueId) -> Result<&[i64], Gap> {
        self.facts[value].shape.dims().ok_or(Gap::Shape)
    }

    fn dims(&self, operand: usize) -> Result<&[i64], Gap> {
        self.dims_of(self.func.operand(self.node, operand))
    }

    fn integers(&self, operand: usize) -> Vec<i64> {
        let tensor = self.facts[self.func.operand(self.node, operand)].constant();
        tensor.and_then(|tensor| tensor.integers().ok()).unwrap_or_default()
    }

    fn constant(&self) -> Verdict {
        let value = self.func.result(self.node, 0);
        let tensor = self.func.constant(value).ok_or(Gap::Op)?;
        let is_output = self.func.uses(value).iter().any(|site| site.node == self.func.ret());
        require(
            matches!(tensor.dtype(), DType::FLOAT | DType::INT32),
            "of other types than float32 and int32",
        )?;
        require(
            !tensor.is_splat() || tensor.len() == 1,
            "that is large and stored as one element",
        )?;
        require(!is_output, "as an output")
    }

    fn arithmetic(&self) -> Verdict {
        let (func, node) = (self.func, self.node);
        let operands = func.operands(node);
        if operands.iter().any(|&operand| self.is_constant(operand)) {
            let is_scaling = operands.len() == 2 && !self.is_constant(operands[0]);
            let fits = is_scaling
                && match (self.dims(0)?.len(), self.dims(1)?, func.op(node)) {
                    (_, [], op) => op != "AddN",
                    (2 | 4, [_], "Mul") => true,
                    (2 | 4 | 5, [_], _) => is_absorbed(func, node),
                    _ => false,
                };
            return require(fits, "with a constant that is not one value, or one for each channel");
        }
        let result = self.dims_of(func.result(node, 0))?;
        for &operand in operands {
            let fits = match (self.dims_of(operand)?, result) {
                (&[batch, 1, 1, channels], &[n, _, _, c]) => (batch, channels) == (n, c),
                (dims, _) => dims == result,
            };
            require(fits && func.op(node) != "BiasAdd", "of tensors that differ in shape")?;
        }
        Ok(())
    }

    fn concat(&self) -> Verdict {
        let Some((&axis, parts)) = self.func.operands(self.node).split_last() else {
            return Err(Gap::Op);
        };
        require(self.is_constant(axis), "along a computed axis")?;
        self.axis(parts.len(), self.dims(0)?.len())?;
        if parts.iter().any(|&part| self.is_constant(part)) { Err(Gap::Doubt) } else { Ok(()) }
    }

    /// The importer may take any axis but the first for an image's, which only -1 of a matrix survives.
    fn axis(&self, operand: usize, rank: usize) -> Verdict {
        let fits = matches!((rank, &self.integers(operand)[..]), (4, _) | (2, [-1]) | (_, [0]));
        require(fits, "of what is neither an image nor a matrix")
    }

    fn window(&self) -> Verdict {
        let dilations = self.func[self.node].attrs.get("dilations").and_then(Attr::as_ints);
        require(
            dilations.unwrap_or_default().iter().all(|&rate| rate == 1),
            "with a dilations attribute",
        )
    }

    /// The importer turns the three nodes of a dilated convolution into one, which pads evenly.
    fn dilation(&self) -> Verdict {
        let func = self.func;
        let only_user = |node| {
            if let [site] = func.uses(func.result(node, 0)) { Some(site.node) } else { None }
        };
        let source = |node| func.operands(node).first().map(|&value| func.producer(value));
        let is_whole = || {
            let first = if func.op(self.node) == "SpaceToBatchND" {
                self.node
            } else {
                source(source(self.node)?)?
            };
            (func.op(first) == "SpaceToBatchND").then_some(())?;
            let middle = only_user(first)
                .filter(|&node| matches!(func.op(node), "Conv2D" | "DepthwiseConv2dNative"))?;
            let last = only_user(middle).filter(|&node| func.op(node) == "BatchToSpaceND")?;
            let [pads, crops] = [first, last].map(|node| Layer { node, ..*self }.integers(2));
            let is_even = |(pad, crop): (&[i64], &[i64])| {
                crop[0] == 0 && geometry::sum([pad[0], crop[1]]) == pad[1]
            };
            let is_image = pads.len() == 4
                && crops.len() == 4
                && func[middle].attrs.str("padding") == Some("VALID");
            Some(is_image && pads.chunks(2).zip(crops.chunks(2)).all(is_even))
        };
        require(is_whole() == Some(true), "outside an evenly padded, dilated 2-D convolution")
    }

    fn reduction(&self) -> Verdict {
        let fits =
            self.dims(0)?.len() == 4 && matches!(self.integers(1)[..], [1, 2] | [1..=3 | -1]);
        require(fits, "over other axes than an image's height, width or channels")
    }

    fn reshape(&self) -> Verdict {
        let from = self.dims(0)?.len();
        match *self.dims_of(self.func.result(self.node, 0))? {
            [_, height, width, channels] if [height, width, channels].contains(&-1) => {
                Err(Gap::Shape)
            }
            [_, 1, width, _] => require(width == 1, "to an image one pixel high"),
            ref to => require(from <= 4 && to.len() <= 4, "of more than four dimensions"),
        }
    }
}
