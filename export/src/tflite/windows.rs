//! Products and windows, each with the bias and the activation that it can take in.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::{Activation, Binary, Node, Padding, Sampling, Value, Window};

use super::flat::Field;
use super::model::{Operator, Options, Slot};
use super::schema::{self as lite, Builtin};
use super::writer::Writer;

/// The kernel's padding for the gradient of a convolution, if one cuts off what `window` does.
pub fn transposed_padding(window: &Window) -> Option<i8> {
    let same = |axis: usize| {
        let excess = window.reach(axis) - window.strides[axis];
        [excess / 2, excess - excess / 2]
    };
    if window.is_unpadded() {
        Some(lite::PADDING_VALID)
    } else if window.padding == Padding::Fixed((0..window.lens.len()).map(same).collect()) {
        Some(lite::PADDING_SAME)
    } else {
        None
    }
}

/// An option for each spatial axis. `names` end with those of the height and the width.
fn by_axis(names: &[&'static str], numbers: &[i64]) -> Options {
    let pairs = names.iter().rev().zip(numbers.iter().rev());
    pairs.map(|(&name, &number)| (name, Field::Int(number as i32))).collect()
}

fn sliding(window: &Window, padding: i8) -> Options {
    let mut options = by_axis(&["stride_d", "stride_h", "stride_w"], &window.strides);
    options.push(("padding", Field::Byte(padding)));
    options
}

fn padding_of(window: &Window) -> i8 {
    if window.is_unpadded() { lite::PADDING_VALID } else { lite::PADDING_SAME }
}

fn dilations(window: &Window) -> Options {
    by_axis(&["dilation_d_factor", "dilation_h_factor", "dilation_w_factor"], &window.dilations)
}

impl Writer<'_, '_> {
    /// The option for the activation that `result` only goes into, whose result it then becomes.
    pub fn fused_activation(&mut self, result: &mut Value) -> (&'static str, Field) {
        let mut code = lite::ACTIVATION_NONE;
        if let Some((activation, activated)) = self.shared.uses.activation(*result) {
            self.skip(std::mem::replace(result, activated));
            code = match activation {
                Activation::Relu => lite::ACTIVATION_RELU,
                Activation::Relu6 => lite::ACTIVATION_RELU6,
            };
        }
        ("fused_activation_function", Field::Byte(code))
    }

    /// The vector that is only added to the channels of `result`, which then becomes the sum.
    fn fused_bias(&mut self, result: &mut Value) -> Result<Option<Slot>> {
        let last = self.graph.rank(*result) - 1;
        match self.shared.uses.by_channel(*result, Binary::Add, last) {
            Some((bias, sum)) if self.graph.rank(bias) == 1 => {
                self.skip(std::mem::replace(result, sum));
                self.slot(bias).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub fn matmul(&mut self, node: &Node) -> Result<()> {
        let (x, y, mut result) = (self.slot(node.operands[0])?, node.operands[1], node.results[0]);
        if self.graph.rank(y) > 2 || self.graph.tensor(y).is_none_or(Tensor::is_empty) {
            let inputs = [x, self.slot(y)?];
            self.define(lite::BATCH_MATMUL, &inputs, Vec::new(), result);
            return Ok(());
        }
        let inputs =
            vec![Some(x), Some(self.transposed(y, &[1, 0])?), self.fused_bias(&mut result)?];
        let keeps_axes = Field::flag(self.graph.rank(result) > 2);
        let options = vec![self.fused_activation(&mut result), ("keep_num_dims", keeps_axes)];
        let outputs = vec![self.declare(result)];
        self.subgraph.operators.push(Operator {
            builtin: lite::FULLY_CONNECTED,
            inputs,
            outputs,
            options,
        });
        Ok(())
    }

    pub fn conv(&mut self, node: &Node, window: &Window, groups: i64) -> Result<()> {
        let (x, filter, mut result) =
            (self.slot(node.operands[0])?, node.operands[1], node.results[0]);
        let (dims, mut options) = (self.dims(filter), sliding(window, padding_of(window)));
        let outputs = dims[dims.len() - 1];
        let (builtin, order): (_, &[usize]) = match dims[..] {
            [_, _, _, _, _] => (lite::CONV_3D, &[0, 1, 2, 3, 4]),
            [_, _, 1, _] if groups > 1 => {
                options.push(("depth_multiplier", Field::Int((outputs / groups) as i32)));
                (lite::DEPTHWISE_CONV_2D, &[2, 0, 1, 3])
            }
            _ => (lite::CONV_2D, &[3, 0, 1, 2]),
        };
        let bias = match self.fused_bias(&mut result)? {
            Some(bias) => bias,
            None => self.constant(Tensor::splat(DType::FLOAT, &[outputs], [0; 4])?),
        };
        options.extend(dilations(window));
        options.push(self.fused_activation(&mut result));
        let inputs = [x, self.transposed(filter, order)?, bias];
        self.define(builtin, &inputs, options, result);
        Ok(())
    }

    pub fn conv_transpose(&mut self, node: &Node, window: &Window) -> Result<()> {
        let (&[x, filter, sizes], mut result) = (&node.operands[..], node.results[0]) else {
            unreachable!("the op has three operands")
        };
        let mut options = sliding(window, transposed_padding(window).expect("the profile has it"));
        let is_flat = window.lens.len() == 2;
        let order: &[usize] = if is_flat { &[2, 0, 1, 3] } else { &[0, 1, 2, 3, 4] };
        let mut inputs = vec![self.narrow(sizes)?, self.transposed(filter, order)?, self.slot(x)?];
        inputs.extend(self.fused_bias(&mut result)?);
        options.push(self.fused_activation(&mut result));
        let builtin = if is_flat { lite::TRANSPOSE_CONV } else { lite::CONV_3D_TRANSPOSE };
        self.define(builtin, &inputs, options, result);
        Ok(())
    }

    pub fn pool(&mut self, node: &Node, builtin: Builtin, window: &Window) -> Result<()> {
        let (inputs, mut options) =
            (self.slots(&node.operands)?, sliding(window, padding_of(window)));
        options.extend(by_axis(&["filter_height", "filter_width"], &window.lens));
        self.define(builtin, &inputs, options, node.results[0]);
        Ok(())
    }

    pub fn resize(&mut self, node: &Node, sampling: Sampling) -> Result<()> {
        let to =
            self.graph.listed(node.operands[1]).and_then(|sizes| self.size_vector(&sizes[1..3]))?;
        let options = vec![
            ("align_corners", Field::flag(sampling == Sampling::AlignedCorners)),
            ("half_pixel_centers", Field::flag(sampling == Sampling::HalfPixel)),
        ];
        let inputs = [self.slot(node.operands[0])?, to];
        self.define(lite::RESIZE_BILINEAR, &inputs, options, node.results[0]);
        Ok(())
    }
}
